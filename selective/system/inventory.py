"""The list of a cached folder's files, by which one that was only partly restored is found out.

It holds no date and no absolute path, so it stays true when the cache is moved.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

INVENTORY = ".inventory"


class _Inventory(msgspec.Struct):
    sizes: dict[str, int]
    trimmed_by: str | None
    """The digest of the program that cut the folder down. Another may need the rest."""


def files_in(folder: Path) -> list[str]:
    """Without Git's own, which it rewrites as it sees fit."""
    names: list[str] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        above = Path(parent).relative_to(folder).as_posix()
        names += (f"{above}/{name}".removeprefix("./") for name in files)
    return sorted(name for name in names if name != INVENTORY)


def write_inventory(folder: Path, names: Iterable[str], trimmed_by: str | None = None) -> None:
    sizes = {name: os.lstat(f"{folder}/{name}").st_size for name in names}
    listed = json.dumps({"sizes": sizes, "trimmed_by": trimmed_by})
    # It need not be atomic: one that is cut short does not parse.
    (folder / INVENTORY).write_bytes(listed.encode())


def matches_inventory(folder: Path, this_program: Callable[[], str]) -> bool:
    try:
        listed = msgspec.convert(json.loads((folder / INVENTORY).read_bytes()), _Inventory)
        if listed.trimmed_by and listed.trimmed_by != this_program():
            return False
        return all(os.lstat(f"{folder}/{n}").st_size == size for n, size in listed.sizes.items())
    except (OSError, ValueError, msgspec.ValidationError):
        return False
