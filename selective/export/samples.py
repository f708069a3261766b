"""Writing a sample of one call, or of several."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from selective.read.sample_calls import METHOD, prefix_of
from selective.system.kinds import SAMPLE_MARK


@dataclass(frozen=True)
class Exchange:
    """One call, and what it must give."""

    method: str
    inputs: Mapping[str, np.ndarray] = field(default_factory=dict)
    """By their names in a sample."""
    outputs: Sequence[np.ndarray] = ()
    floats: Sequence[np.ndarray] = ()
    """The outputs with no activation rounded to an integer, if any is."""


def sample_file(run: Sequence[Exchange], method: str = "forward") -> bytes:
    """`method` is the one that the file's name stands for."""
    arrays: dict[str, Any] = {}
    for place, call in enumerate(run):
        own: dict[str, Any] = {METHOD: call.method} if place or call.method != method else {}
        own |= {**call.inputs, **{f"output_{n}": each for n, each in enumerate(call.outputs)}}
        own |= {f"float_{n}": each for n, each in enumerate(call.floats)}
        arrays |= {f"{prefix_of(place)}{name}": each for name, each in own.items()}
    with io.BytesIO() as buffer:
        np.savez(buffer, **arrays)
        with zipfile.ZipFile(buffer, "a") as archive:
            archive.comment = SAMPLE_MARK
        return buffer.getvalue()
