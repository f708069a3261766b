"""The cache folder that all builds share, and the keys of what is in it."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from selective.core.configs import CONFIGS
from selective.core.errors import ToolError
from selective.system.inventory import INVENTORY, files_in, matches_inventory, write_inventory
from selective.system.reporter import Reporter

SCRATCH_PREFIX = "selective-"

_recordings: dict[object, set[Path]] = {}


def cache_folder(*parts: str) -> Path:
    """A new kind of entry must be described in `pruning.py`, or it stays for ever."""
    root = os.environ.get("SELECTIVE_CACHE") or user_cache_path("selective")
    folder = Path(os.path.realpath(os.path.expanduser(root)), *parts)  # noqa: PTH111
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest(*parts: str | bytes) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        data = os.fsencode(part)
        hashed.update(b"%d:" % len(data))
        hashed.update(data)
    return hashed.hexdigest()[:32]


def file_digest(path: Path) -> str:
    hashed = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            hashed.update(block)
    return hashed.hexdigest()


def package_digest() -> str:
    """Of every file of this program, so that none can drop out of a key by being moved."""
    return digest(folder_digest(Path(__file__).parents[1]), folder_digest(CONFIGS))


def folder_digest(folder: Path) -> str:
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    kept = (name for name in names if "__pycache__" not in name.parts)
    return digest(*(digest(name.as_posix(), (folder / name).read_bytes()) for name in kept))


def mark_used(path: Path) -> bool:
    """Whether the entry exists. If so, it is now the last that `prune` would remove."""
    for recording in list(_recordings.values()):
        recording.add(path)
    try:
        os.utime(path)
    except OSError:
        return path.exists()
    return True


@contextmanager
def recording_use() -> Iterator[set[Path]]:
    """Collects all that is marked as used meanwhile, by any thread."""
    token = object()
    try:
        yield _recordings.setdefault(token, set())
    finally:
        del _recordings[token]


def entry_names(paths: Iterable[Path]) -> list[str]:
    """Such as `objects/KEY.o`: the cache's entries that the paths are, or are in."""
    root = cache_folder()
    inside = (path.relative_to(root).parts for path in paths if path.is_relative_to(root))
    return sorted({"/".join(parts[:2]) for parts in inside})


def is_complete(folder: Path) -> bool:
    """Whether the folder was finished, and has lost nothing since. It counts as used."""
    return mark_used(folder / INVENTORY) and matches_inventory(folder, package_digest)


def mark_complete(
    folder: Path, names: Iterable[str] | None = None, *, is_trimmed: bool = False
) -> None:
    """`names` are the files that it must keep, by default all."""
    trimmed_by = package_digest() if is_trimmed else None
    write_inventory(folder, files_in(folder) if names is None else names, trimmed_by)


def mark_incomplete(folder: Path) -> None:
    (folder / INVENTORY).unlink(missing_ok=True)


def made_once(folder: Path, make: Callable[[], None], reporter: Reporter) -> Path:
    """The folder, filled by `make` unless an earlier run did, and all of that is still there."""
    if is_complete(folder):
        return folder
    lock = FileLock(f"{folder}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        reporter.step(f"Waiting for another build to prepare {folder}")
        lock.acquire()
    try:
        if not is_complete(folder):
            mark_incomplete(folder)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            make()
            mark_complete(folder)
    finally:
        lock.release()
    return folder


def read_index(path: Path) -> Any:
    """A JSON file in a folder of `made_once`, which a power cut or a disk cleaner may have hit."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError) as error:
        mark_incomplete(path.parent)
        hint = "Run the command again, and it is made afresh."
        raise ToolError("is damaged in the cache", where=str(path), hint=hint) from error


def local_prefix(folder: Path, witness: Path) -> str:
    """A start for the names of subfolders that do not survive a move or a restore of the cache.

    Either gives the `witness` file a new status, and so a new prefix. Earlier ones' folders go.
    """
    status = witness.stat()
    stamp = digest(str(witness), f"{status.st_mtime_ns} {status.st_ctime_ns}")
    prefix = f"local-{stamp[:12]}-"
    for each in folder.glob("local-*"):
        if not each.name.startswith(prefix):
            shutil.rmtree(each, ignore_errors=True)
    return prefix


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """In the cache rather than /tmp, which is often small or forbids running programs."""
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=cache_folder("scratch")) as name:
        yield Path(name)
