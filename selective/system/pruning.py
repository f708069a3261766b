"""Measuring and pruning the cache, in a folder that may also hold other people's files."""

from __future__ import annotations

import re
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from selective.system.cache import SCRATCH_PREFIX, cache_folder, mark_incomplete
from selective.system.inventory import INVENTORY
from selective.system.ownership import starting_with

_KEY = "[0-9a-f]{32}"
_FILES = {
    "catalogs": rf"{_KEY}\.json\.gz",
    "logs": rf"{_KEY}\.log",
    "objects": rf"{_KEY}\.o",
    "origins": rf"{_KEY}{_KEY}\.json",
    "trees": rf"{_KEY}\.json",
}
# `made_once` fills these, and leaves a lock beside each.
_MADE_ONCE = {
    "builds": _KEY,
    "libraries": "torchvision-[0-9a-f]{12}",
    "registries": _KEY,
    "sources": "(debian|excerpt|git)-[0-9a-f]{12}",
    "workspaces": "[0-9a-f]{16}",
}
_FOLDERS = sorted((*_FILES, *_MADE_ONCE, "downloads", "placeholders", "scratch"))
_LOG = starting_with("a log", rb"\$ ")


def cache_sizes(downloads: Collection[str], root: Path | None = None) -> dict[str, int]:
    """The bytes of ours in each of the cache's folders. `downloads` are the pinned files' names."""
    folders = ((root or cache_folder()) / name for name in _FOLDERS)
    return {
        each.name: sum(map(_size, _entries(each, downloads))) for each in folders if each.is_dir()
    }


def our_entries(downloads: Collection[str]) -> list[Path]:
    """A folder comes before its lock."""
    return sorted(each for name in _FOLDERS for each in _entries(cache_folder() / name, downloads))


def prune(days: float, downloads: Collection[str]) -> None:
    """Removes the entries that nothing has used for so long."""
    deadline = time.time() - days * 86400
    for entry in our_entries(downloads):
        with suppress(FileNotFoundError):
            dated = entry / INVENTORY if (entry / INVENTORY).exists() else entry
            # Catalogs are small, and slow to make.
            if entry.parent.name != "catalogs" and dated.stat().st_mtime <= deadline:
                remove_entry(entry)


def remove_entry(entry: Path) -> None:
    """A lock stays for as long as its folder does."""
    if entry.is_dir():
        # First, so that a half-removed folder is never taken for a whole one.
        mark_incomplete(entry)
        shutil.rmtree(entry)
    elif entry.suffix != ".lock" or not entry.with_suffix("").exists():
        entry.unlink()


def _entries(folder: Path, downloads: Collection[str]) -> Iterator[Path]:
    for entry in folder.glob("*"):
        with suppress(FileNotFoundError):
            if not entry.is_symlink() and _is_ours(entry, downloads):
                yield entry


def _is_ours(entry: Path, downloads: Collection[str]) -> bool:
    folder, name = entry.parent.name, entry.name
    if folder == "downloads":
        return name in downloads and entry.is_file()
    if folder in _FILES:
        is_named = re.fullmatch(_FILES[folder], name)
        return bool(is_named) and (_LOG.holds(entry) if folder == "logs" else entry.is_file())
    if folder in _MADE_ONCE:
        if not re.fullmatch(_MADE_ONCE[folder], name.removesuffix(".lock")):
            return False
        if entry.suffix == ".lock":
            return entry.is_file() and not entry.stat().st_size
        return entry.is_dir() and ((entry / INVENTORY).exists() or Path(f"{entry}.lock").exists())
    if folder == "placeholders":
        return bool(re.fullmatch(_KEY, name)) and (entry / "placeholders.cpp").is_file()
    return entry.is_dir() and bool(re.fullmatch(rf"{SCRATCH_PREFIX}\w{{8}}", name))


def _size(entry: Path) -> int:
    total = 0
    for path in (entry, *entry.rglob("*")):
        # A build may be running.
        with suppress(FileNotFoundError):
            total += path.lstat().st_size if path.is_file() else 0
    return total
