"""A compiled model's file of lines, which leads from its calls to the user's code."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from selective.core.compiled import FORMAT_VERSION, LINES_FOLDER, MODELS_FOLDER, Place, lines_beside
from selective.core.errors import InputError
from selective.read.ptl.archive import Archive, BoundedFile

_HANDLES = "mobile_debug_handles.pkl"
_FAILED_AT = re.compile(r"\(at place (\d{1,9}) of the compiled model\)")


class _Lines(msgspec.Struct):
    format_version: int
    lines_of: str
    """Checksums of the model's code, so that the file is never taken for another model's."""
    places: list[Place]


def render_places(model: Path, places: Sequence[Place]) -> bytes:
    return msgspec.json.encode(_Lines(FORMAT_VERSION, _code_checksum(model), list(places))) + b"\n"


def read_places(model: Path) -> list[Place]:
    """Empty unless the model's own file is beside it, or in the `debug` of its build folder."""
    beside = lines_beside(model.absolute())
    folders = (each for each in beside.parents if each.name == MODELS_FOLDER)
    in_builds = (each.with_name(LINES_FOLDER) / beside.relative_to(each) for each in folders)
    for path in (beside, *in_builds):
        try:
            lines = msgspec.json.decode(path.read_bytes(), type=_Lines)
            if (lines.format_version, lines.lines_of) == (FORMAT_VERSION, _code_checksum(model)):
                return lines.places
        except (OSError, ValueError, KeyError, InputError):
            continue
    return []


def with_source_line(message: str, model: Path) -> str:
    """A runtime's error, with the user's line for the number of the place that failed."""

    def line(match: re.Match[str]) -> str:
        found = read_places(model)[int(match[1]) :][:1]
        return next((f"(at {each.file}:{each.line})" for each in found), match[0])

    return _FAILED_AT.sub(line, message)


def _code_checksum(model: Path) -> str:
    with BoundedFile(io.FileIO(model)) as file:
        entries = Archive(file, str(model)).entries
    return "".join(f"{entries[name].CRC:08x}" for name in ("bytecode.pkl", _HANDLES))
