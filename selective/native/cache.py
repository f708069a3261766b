"""The cache folder that all builds share, and the keys of what is in it."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from selective.native.reporter import Reporter

_COMPLETE = ".complete"


def cache_folder(*parts: str) -> Path:
    root = os.environ.get("SELECTIVE_CACHE") or user_cache_path("selective")
    folder = Path(root).expanduser().resolve().joinpath(*parts)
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


def made_once(folder: Path, make: Callable[[], None], reporter: Reporter) -> Path:
    """The folder, filled by `make` unless an earlier run got to the end of it."""
    if (folder / _COMPLETE).exists():
        return folder
    lock = FileLock(f"{folder}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        reporter.step(f"Waiting for another build to prepare {folder}")
        lock.acquire()
    try:
        if not (folder / _COMPLETE).exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            make()
            (folder / _COMPLETE).touch()
    finally:
        lock.release()
    return folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """In the cache rather than /tmp, which is often small or forbids running programs."""
    with tempfile.TemporaryDirectory(dir=cache_folder("scratch")) as name:
        yield Path(name)
