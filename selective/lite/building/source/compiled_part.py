"""The part of a workspace that any selection may compile, which a trimmed cache keeps."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from selective.lite.building.source.workspace import GENERATED, Unit
from selective.system.inventory import files_in

# Every header, since custom operators and packages may want any. Eigen's have no suffix.
_HEADER = re.compile(r"[^.]+|.*\.(h|hh|hpp|inc|inl)")
_NOTICE = re.compile(r"LICEN[CS]E|COPYING|NOTICE")
_INCLUDED = re.compile(rb'#\s*include\s*[<"](?:[^>"\n]*/)?([^>"/\n]+)[>"]')


def compiled_part(workspace: Path, units: Collection[Unit], ours: Path) -> set[str]:
    """The units' files, headers, notices, and whatever those or the C++ in `ours` include.

    It has none of CMake's files and no precompiled header, which is good for one place only.
    """
    by_name: defaultdict[str, list[str]] = defaultdict(list)
    for top in ("source", GENERATED):
        for name in files_in(workspace / top):
            by_name[name.rpartition("/")[2]].append(f"{top}/{name}")
    kept = {unit.path.relative_to(workspace).as_posix() for unit in units}
    kept |= _passed_through(workspace, units)
    for name in [name for name in by_name if _HEADER.fullmatch(name) or _NOTICE.match(name)]:
        kept.update(by_name.pop(name))
    pending = [*(workspace / name for name in kept), *(ours / name for name in files_in(ours))]
    while pending:
        for included in _INCLUDED.findall(pending.pop().read_bytes()):
            namesakes = by_name.pop(os.fsdecode(included), [])
            kept.update(namesakes)
            pending += (workspace / name for name in namesakes)
    return kept


def _passed_through(workspace: Path, units: Collection[Unit]) -> set[str]:
    """A file of each folder that a flag leaves by `..`, since archives may drop an empty one."""
    words = {word for command in {unit.command for unit in units} for word in command}
    paths = (word.partition(f"{workspace}/")[2] for word in words)
    folders = {path.partition("/..")[0] for path in paths if "/.." in path}
    return {f"{folder}/{name}" for folder in folders for name in files_in(workspace / folder)[:1]}
