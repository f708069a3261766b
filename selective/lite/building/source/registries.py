"""The trimmed registries: C++ that registers the selected operators' schemas and kernels."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from selective.lite.building.source.tree import SourceTree
from selective.lite.building.survey.calls import GeneratedKernel
from selective.system.cache import cache_folder, digest, made_once, read_index
from selective.system.process import run
from selective.system.reporter import Reporter

FOLDER = "registries"
_SCRIPT = Path(__file__).parent / "scripts/write_registries.py"


@dataclass(frozen=True)
class Registries:
    sources: Mapping[str, Path]
    """The registries and the call stubs of the same operators, by a path under `FOLDER`."""
    schemas: Mapping[str, str]
    kernels: tuple[GeneratedKernel, ...]

    @property
    def call_stubs(self) -> list[str]:
        return [name for name in self.sources if name.startswith(f"{FOLDER}/Operators_")]


def generate_registries(
    tree: SourceTree, operators: Iterable[str] | None, backends: Iterable[str], reporter: Reporter
) -> Registries:
    """Registries for those of `operators` that torchgen knows, or for all with None."""
    names = None if operators is None else sorted(operators)
    direct = [] if names is None else tree.release.recipe.called_directly
    request = json.dumps({"operators": names, "backends": sorted(backends), "direct": direct})
    folder = cache_folder(FOLDER) / digest(tree.shared_digest, request, _SCRIPT.read_bytes())

    def make() -> None:
        (folder / "request.json").write_text(request, "utf-8")
        command = (sys.executable, "-Xutf8", _SCRIPT, folder / "request.json", folder)
        run(command, doing="generating the registries", cwd=tree.path)

    index = read_index(made_once(folder, make, reporter) / "index.json")
    return Registries(
        sources={f"{FOLDER}/{path.name}": path for path in sorted(folder.glob("*.cpp"))},
        schemas=index["schemas"],
        kernels=tuple(
            GeneratedKernel(operator, key, f"{FOLDER}/{file}", function)
            for operator, key, file, function in index["kernels"]
        ),
    )
