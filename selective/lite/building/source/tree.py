"""A PyTorch source tree, which is only ever read, and the digests that stand for its content."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import translate
from pathlib import Path

from selective.catalog.release import Release, load_release, shipped_versions
from selective.core.errors import InputError
from selective.lite.building.survey.source_facts import tree_version
from selective.system.cache import cache_folder, digest
from selective.system.files import write_if_changed

_OPTIONAL_SUBMODULES = ("third_party/pocketfft",)
# Not just its headers and a library.
_NEEDED_FILE = {"third_party/cpuinfo": "CMakeLists.txt"}
_COMPILED_ALONE = re.compile(r"(aten/src/ATen/(?!templates/)|c10/|torch/csrc/).*\.cpp")
_INCLUDED_SOURCE = re.compile(rb'#\s*include\s*[<"](?:[^>"\n]*/)?([\w.]+\.cpp)[>"]')


@dataclass(frozen=True)
class SourceTree:
    path: Path
    version: str
    release: Release
    """The shipped one of this version, or else the newest."""
    files: tuple[str, ...]
    """All that a build reads."""
    shared_digest: str
    """Of headers, templates, scripts: everything that more than one object may depend on."""
    own_digests: Mapping[str, str]
    """Of each C++ file that only its own object depends on, so a patch recompiles just that."""
    is_excerpt: bool = False
    """`path` holds only a few of `files`: see `pinned.py`."""

    @property
    def digest(self) -> str:
        return digest(self.shared_digest, json.dumps(self.own_digests))


def open_tree(path: Path) -> SourceTree:
    path = path.resolve()
    version = tree_version(path)
    release = load_release(version if version in shipped_versions() else None)
    stamps = dict(sorted(_stamps(path, release)))
    memo = cache_folder("trees") / f"{digest(str(path), repr(stamps))}.json"
    try:
        shared, own = json.loads(memo.read_bytes())
    except (OSError, ValueError, TypeError):
        shared, own = _digests(path, list(stamps))
        write_if_changed(memo, json.dumps([shared, own]))
    return SourceTree(path, version, release, tuple(stamps), shared, own)


def require_submodules(tree: SourceTree) -> None:
    missing = [
        name
        for name in tree.release.pins.submodules
        if name not in _OPTIONAL_SUBMODULES
        if not any(file.startswith(f"{name}/{_NEEDED_FILE.get(name, '')}") for file in tree.files)
    ]
    if missing:
        raise InputError(
            "this checkout lacks some of its submodules",
            where=str(tree.path),
            hint=f"In it, run: git submodule update --init --depth 1 {' '.join(missing)}",
        )


def _stamps(root: Path, release: Release) -> Iterator[tuple[str, tuple[int, ...]]]:
    ignored = re.compile("|".join(map(translate, release.recipe.ignored)))
    pending = ["", *(f"{name}/" for name in (*release.recipe.folders, *release.pins.submodules))]
    while pending:
        folder = pending.pop()
        if not (root / folder).is_dir():
            continue
        for entry in os.scandir(root / folder):
            name = folder + entry.name
            if ignored.match(name) or (not folder and entry.name.startswith(".")):
                continue
            if entry.is_file():
                status = entry.stat()
                yield name, (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            elif folder and entry.is_dir() and not _leads_back(root, name):
                pending.append(f"{name}/")


def _leads_back(root: Path, name: str) -> bool:
    """Whether this folder is a link to one that it was reached through."""
    if not (root / name).is_symlink():
        return False
    target = (root / name).resolve()
    return any((root / above).resolve().is_relative_to(target) for above in Path(name).parents)


def _digests(root: Path, names: list[str]) -> tuple[str, dict[str, str]]:
    each: dict[str, str] = {}
    included: set[str] = set()
    for name in names:
        content = (root / name).read_bytes()
        each[name] = digest(content)
        included.update(map(bytes.decode, _INCLUDED_SOURCE.findall(content)))
    own = {
        name: value
        for name, value in each.items()
        if _COMPILED_ALONE.fullmatch(name) and name.rpartition("/")[2] not in included
    }
    return digest(*(name + value for name, value in each.items() if name not in own)), own
