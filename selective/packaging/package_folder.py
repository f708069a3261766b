"""Writing a package into a folder that may hold an earlier one, and other people's files."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

from selective.builds.publish import publish, require_publishable

CONTENTS = "share/selective/contents.json"
FORMAT_VERSION = 1


def write_package(
    files: Mapping[str, bytes],
    folder: Path,
    *,
    contents: str = CONTENTS,
    executable: tuple[str, ...] = (),
) -> None:
    """Only what an earlier package listed in `contents` as its own is ever replaced or removed."""
    listed = _listed(folder / contents)
    everything = _with_contents(files, contents)
    publish(everything, folder, sweep=listed, listed=listed, executable=executable)
    for name in listed - files.keys():
        with suppress(OSError):
            for emptied in PurePosixPath(name).parents[:-1]:
                (folder / emptied).rmdir()


def write_packages(packages: Mapping[Path, Mapping[str, bytes]]) -> None:
    """None is written if any would replace a file of the user's."""
    for folder, files in packages.items():
        require_publishable(_with_contents(files, CONTENTS), folder, _listed(folder / CONTENTS))
    for folder, files in packages.items():
        write_package(files, folder)


def _with_contents(files: Mapping[str, bytes], contents: str) -> dict[str, bytes]:
    listing = json.dumps({"format_version": FORMAT_VERSION, "files": sorted(files)}, indent=0)
    # First, so that a run that is killed leaves no file that the next would not know.
    return {contents: f"{listing}\n".encode(), **files}


def _listed(contents: Path) -> set[str]:
    try:
        paths = list(map(PurePosixPath, json.loads(contents.read_bytes())["files"]))
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return set()
    return {str(path) for path in paths if _stays_inside(PureWindowsPath(path))}


def _stays_inside(path: PureWindowsPath) -> bool:
    """As Windows reads it, which knows more ways out of a folder."""
    return not path.anchor and ".." not in path.parts
