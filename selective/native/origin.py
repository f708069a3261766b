"""Getting back from a build folder to the objects that it was linked from.

A manifest holds no path of the machine that made it, so the cache remembers those.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selective.catalog.facts import Catalog
from selective.core.errors import ToolError
from selective.emit.files import write_if_changed
from selective.native.cache import cache_folder, mark_used
from selective.native.catalogs import find_catalog
from selective.native.compiler import default_parallelism
from selective.native.config import Target, load_target
from selective.native.jobs import JobPlanner
from selective.native.manifest import read_manifest, resolution_of
from selective.native.objects import ObjectCompiler
from selective.native.reporter import Reporter
from selective.native.request import Request
from selective.native.sources import fetch_sources
from selective.native.toolchain import find_toolchain
from selective.native.tree import open_tree
from selective.native.workspace import prepare_workspace
from selective.resolve.resolution import Resolution


@dataclass(frozen=True)
class Reopened:
    manifest: dict[str, Any]
    target: Target
    catalog: Catalog
    resolution: Resolution
    compiler: ObjectCompiler
    """Compiling `resolution` with it gives the library's own objects."""


def _record(manifest: dict[str, Any]) -> Path:
    return cache_folder("origins") / f"{manifest['library']['sha256']}.json"


def remember_origin(manifest: dict[str, Any], request: Request, source: Path | None) -> None:
    origin = {
        "source": source and str(source.resolve()),
        "tree": request.tree.digest,
        "compiler": str(request.toolchain.cxx),
        "target": request.target.name,
        "custom_sources": [str(path.resolve()) for path in request.project.custom_sources],
    }
    write_if_changed(_record(manifest), json.dumps(origin))
    mark_used(_record(manifest))


def reopen_build(folder: Path, reporter: Reporter) -> Reopened:
    manifest = read_manifest(folder)
    hint = "Run the same `selective build` on this machine first."
    if not _record(manifest).exists():
        raise ToolError("the cache does not know this build", where=str(folder), hint=hint)
    origin = json.loads(_record(manifest).read_text())
    target = load_target(origin["target"])
    toolchain = find_toolchain(origin["compiler"])
    tree = open_tree(Path(origin["source"]) if origin["source"] else fetch_sources(reporter))
    if (tree.digest, toolchain.description) != (origin["tree"], manifest["compiler"]):
        raise ToolError(
            "the sources or the compiler have changed since this build",
            where=str(folder),
            hint=hint,
        )
    catalog = find_catalog(tree if origin["source"] else None)
    compiler = ObjectCompiler(
        JobPlanner(prepare_workspace(tree, toolchain, target, reporter)),
        catalog,
        custom_sources=[*map(Path, origin["custom_sources"])],
        parallelism=default_parallelism(),
        reporter=reporter,
    )
    return Reopened(manifest, target, catalog, resolution_of(manifest), compiler)
