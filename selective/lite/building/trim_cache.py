"""Cutting the cache down to what some builds need, in place or as a copy."""

from __future__ import annotations

import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from selective.builds.folder import open_builds
from selective.builds.provenance import recall, record_of
from selective.catalog.release import load_release
from selective.core.errors import InputError
from selective.lite.building.objects.variants import CPP
from selective.lite.building.source.compiled_part import compiled_part
from selective.lite.building.source.pinned import excerpt_folder, write_excerpt
from selective.lite.building.source.tree import open_tree
from selective.lite.building.source.workspace import UNITS, read_units
from selective.system.cache import cache_folder, is_complete, mark_complete
from selective.system.inventory import files_in
from selective.system.pruning import our_entries, remove_entry
from selective.toolchain.linker import LINK_MAP


def keep_only(builds: Sequence[str | Path], downloads: Collection[str]) -> None:
    """Removes all else of ours. `downloads` are the pinned files' names."""
    kept = _put_needed(builds, downloads, cache_folder())
    for entry in our_entries(downloads):
        if entry not in kept:
            remove_entry(entry)


def export(builds: Sequence[str | Path], downloads: Collection[str], folder: Path) -> None:
    """Makes a new cache of the folder, and leaves ours as it is."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        hint = "Name a new or empty folder. Nothing was changed."
        raise InputError("is not an empty folder", where=str(folder), hint=hint)
    if folder.resolve().is_relative_to(cache_folder()):
        raise InputError("is in the cache", where=str(folder), hint="Name a folder outside it.")
    _put_needed(builds, downloads, folder)


def _put_needed(builds: Sequence[str | Path], downloads: Collection[str], root: Path) -> set[Path]:
    """Gives the entries that `root`, which may be the cache itself, then has for the builds."""
    used, put = _used_by(builds), set()
    for entry in our_entries(downloads):
        kind = entry.parent.name
        # Catalogs are small, and slow to make.
        if (entry not in used and kind != "catalogs") or (
            entry.is_dir() and not is_complete(entry)
        ):
            continue
        place = root / kind / entry.name
        if entry.is_file():
            _copy(entry, place)
        elif kind == "sources" and place != (excerpt := excerpt_folder(place)):
            write_excerpt(open_tree(entry), place := excerpt)
        else:
            _put_folder(entry, place)
        put.add(place)
    return put


def _used_by(builds: Sequence[str | Path]) -> set[Path]:
    used = set()
    for build in (each for folder in builds for each in open_builds([folder])):
        if not (origin := recall(build.manifest)) or not origin.entries:
            raise InputError(
                "the cache does not know this build",
                where=str(build.path),
                hint="Run the same `selective build` with this cache first. Nothing was changed.",
            )
        used |= {record_of(build.manifest), *map(cache_folder().joinpath, origin.entries)}
    # An earlier trim may have put an excerpt in the place of a build's sources.
    return used | {excerpt_folder(each) for each in used if each.parent.name == "sources"}


def _put_folder(entry: Path, place: Path) -> None:
    if is_workspace := entry.parent.name == "workspaces":
        units = read_units(entry, load_release().recipe).values()
        names = {UNITS, *compiled_part(entry, units, CPP)}
    else:
        names = {name for name in files_in(entry) if name != LINK_MAP}
    for name in names:
        _copy(entry / name, place / name)
    # First, so that a workspace is never taken for a whole one once it has lost a file.
    mark_complete(place, sorted(names), is_trimmed=is_workspace)
    for name in set(files_in(place)) - names:
        (place / name).unlink()
    for folder in sorted(filter(Path.is_dir, place.rglob("*")), reverse=True):
        if not any(folder.iterdir()):
            folder.rmdir()


def _copy(path: Path, to: Path) -> None:
    if path != to:
        to.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, to)
