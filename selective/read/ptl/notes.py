"""What the compiler says of a model, in an entry of its archive."""

from __future__ import annotations

from typing import IO

import msgspec

from selective.core.bytecode import WeightNote
from selective.core.compiled import FORMAT_VERSION, OPERATORS_VERSION
from selective.core.dtypes import parse_dtype
from selective.core.errors import InputError
from selective.core.profile import Pairs
from selective.read.ptl.contents import BLOCK_BYTES


class Notes(msgspec.Struct):
    format_version: int
    input_dtypes: dict[str, list[str]] = {}
    """Those that each argument may have, by `METHOD.N` for the Nth."""
    operators_version: int = 0
    """Of our own operators, if it calls any. The runtime reads this too."""
    weights: dict[str, WeightNote] = {}
    """The larger ones, by their entries in the archive."""

    @property
    def dtype_pairs(self) -> Pairs:
        pairs = ((key, name) for key, names in self.input_dtypes.items() for name in names)
        return frozenset((key, parse_dtype(name).name) for key, name in pairs)


def read_notes(stream: IO[bytes]) -> Notes:
    """Raises `ValueError` if they are damaged."""
    data = msgspec.json.decode(stream.read(BLOCK_BYTES), type=dict[str, object])
    if (version := data.get("format_version")) != FORMAT_VERSION:
        raise InputError(
            f"the model was compiled to format {version!r:.20}, and this release of selective"
            f" knows only {FORMAT_VERSION}",
            hint="Upgrade selective, or compile the model again with this release.",
        )
    notes = msgspec.convert(data, Notes)
    if notes.operators_version > OPERATORS_VERSION:
        raise InputError(
            f"the model uses version {notes.operators_version} of selective's operators, and this"
            f" release has version {OPERATORS_VERSION}",
            hint="Upgrade selective, or compile the model again with this release.",
        )
    return notes
