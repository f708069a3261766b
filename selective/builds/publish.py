"""Putting files into an output folder without harming what was there."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path, PurePosixPath

from selective.builds.names import MANIFEST_NAME, PACKAGING, SIZES_NAME
from selective.core.errors import InputError
from selective.system import kinds
from selective.system.files import Content, has_content, write_together
from selective.system.ownership import Kind, require_replaceable, unwritable

_KINDS = {
    MANIFEST_NAME: kinds.MANIFEST,
    SIZES_NAME: kinds.SIZES,
    "selected_*.h": kinds.HEADER,
    "selected_operators.yaml": kinds.SELECTION,
    "selective_kernels.json": kinds.KERNELS_MANIFEST,
    f"{PACKAGING}/parts.json": kinds.PACKAGING_PARTS,
    "*.ptl": kinds.COMPILED_MODEL,
    "*.lines.json": kinds.SOURCE_LINES,
    "*/contents.json": kinds.PACKAGE_CONTENTS,
    "*selective[-_]*": kinds.RUNTIME | kinds.GENERATED,
}


def _kind_of(name: str) -> Kind:
    matching = (kind for glob, kind in _KINDS.items() if PurePosixPath(name).match(glob))
    return next(matching, kinds.GENERATED)


def require_writable(folder: Path) -> None:
    """Better to learn this now than after the compile."""
    try:
        existing = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    except OSError as error:
        raise unwritable(folder, error) from error
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        problem = "may not be written to" if existing.is_dir() else "is not a folder"
        raise InputError(f"{existing} {problem}", hint="Choose another output folder.")


def require_ours(folder: Path, names: Iterable[str], listed: Collection[str] = ()) -> None:
    """Raises `InputError` if a file of the user's has one of these names in the folder.

    `listed` are those that a record of ours in the folder says that we wrote.
    """
    for name in names:
        is_listed = name in listed and (folder / name).is_file()
        if not is_listed:
            require_replaceable(folder / name, _kind_of(name))


def require_publishable(
    files: Mapping[str, Content], folder: Path, listed: Collection[str] = ()
) -> None:
    """For a command with several folders, which must know of each before it writes any."""
    changed = (name for name, content in files.items() if not has_content(folder / name, content))
    require_ours(folder, changed, listed)


def publish(
    files: Mapping[str, Content],
    folder: Path,
    *,
    sweep: Iterable[str] = (),
    listed: Collection[str] = (),
    executable: tuple[str, ...] = (),
) -> None:
    """Writes all the files or none, and none if one would replace a file of the user's.

    `sweep` names files that an earlier run may have written: any that is ours, and is not among
    `files`, is removed. `listed` is as for `require_ours`. `executable` are the starts of names.
    """
    require_publishable(files, folder, listed)
    stale = [
        folder / name
        for name in sorted(set(sweep) - files.keys())
        if not (folder / name).is_symlink()
        and ((folder / name).is_file() if name in listed else _kind_of(name).holds(folder / name))
    ]
    programs = {folder / name for name in files if name.startswith(executable)}
    write_together({folder / name: content for name, content in files.items()}, programs)
    for path in stale:
        path.unlink(missing_ok=True)
