"""Writing outputs so that a reader sees the old files or the new ones, never a part."""

from __future__ import annotations

import errno
import filecmp
import os
import shutil
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from selective.core.errors import ToolError
from selective.system.ownership import Kind, descriptor_of, require_replaceable, unwritable

_MACHINE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)

Content = bytes | Path
"""A path stands for what its file holds, which may be too large to read into memory."""


def write_output(path: Path, content: str | bytes, kind: Kind) -> bool:
    """`write_if_changed` for a path that the user chose, which may hold a file of theirs."""
    require_replaceable(path, kind)
    return write_if_changed(path, content)


def write_if_changed(path: Path, content: str | bytes) -> bool:
    """Replace the file atomically, making its folder. Returns whether anything was written.

    An unchanged file keeps its timestamp, so that build systems do not recompile.
    """
    return write_together({path: content})


def write_together(files: Mapping[Path, str | Content], executable: Collection[Path] = ()) -> bool:
    """Writes all the changed files aside first, so that a full disk leaves the old set whole."""
    pending: dict[Path, tuple[Path, Path]] = {}
    new_folders: list[Path] = []
    has_streamed = False
    try:
        for path, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            with writing(path):
                if _stream(path, data):
                    has_streamed = True
                    continue
                real = Path(os.path.realpath(path))
                mode = _mode_of(real)
                # An artifact that was downloaded has lost its permission to run.
                wanted = mode | (mode & 0o444) >> 2 if mode and path in executable else mode
                if wanted == mode and has_content(real, data):
                    continue
                new_folders += [each for each in real.parents if not each.exists()]
                real.parent.mkdir(parents=True, exist_ok=True)
                temporary = real.with_name(f".{os.urandom(8).hex()}.tmp")
                pending[path] = temporary, real
                temporary.touch(0o777 if path in executable else 0o666)
                if isinstance(data, Path):
                    shutil.copyfile(data, temporary)
                else:
                    temporary.write_bytes(data)
                if wanted is not None:
                    temporary.chmod(wanted)
        for path, (temporary, real) in pending.items():
            with writing(path):
                temporary.replace(real)
    except BaseException:
        for temporary, _ in pending.values():
            with suppress(OSError):
                temporary.unlink()
        for folder in sorted(new_folders, reverse=True):
            with suppress(OSError):
                folder.rmdir()
        raise
    return has_streamed or bool(pending)


def has_content(path: Path, data: Content) -> bool:
    try:
        if isinstance(data, Path):
            return filecmp.cmp(path, data, shallow=False)
        return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data
    except OSError:
        return False


def _mode_of(path: Path) -> int | None:
    try:
        return stat.S_IMODE(path.stat().st_mode)
    except FileNotFoundError:
        return None


def _stream(path: Path, data: Content) -> bool:
    """Whether it is a device or a pipe, which must be written to and not replaced."""
    if (descriptor := descriptor_of(path)) is not None:
        # Not by its name, which would empty the file that a shell appends to with `>>`.
        with os.fdopen(descriptor, "wb", closefd=False) as file:
            file.write(_bytes_of(data))
    elif path.exists() and not path.is_file():
        path.write_bytes(_bytes_of(data))
    else:
        return False
    return True


def _bytes_of(data: Content) -> bytes:
    return data.read_bytes() if isinstance(data, Path) else data


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Tells a full disk from a bad path."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.errno in _MACHINE_FAULTS:
            message = f"cannot be written: {error.strerror}"
            raise ToolError(message, where=str(path), hint="Free some disk space.") from error
        is_blocked = error.errno in (errno.EEXIST, errno.ENOTDIR)
        raise unwritable(path, "a part of its path is a file" if is_blocked else error) from error
