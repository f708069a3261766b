"""A narrow weight's bytes, as our operators take them. own_operators.yaml describes the formats."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

import numpy as np

from selective.compiler.passes.narrow_weights import INT4_BLOCK, Narrow
from selective.graph.arrays import Computed, computed_weight
from selective.graph.ir import Weight

# No kernel has panels of more rows, needs more alignment, or reads longer runs of a row.
_PANEL, _ALIGNMENT, _RUN = 64, 64, 8
# The integer kernels keep a sum, a scale and a bias with each row.
_BESIDE_A_ROW = 12
# For a smaller one, a second copy while it is packed does not matter.
_LEAST_BYTES_IN_PLACE = 1 << 18


@dataclass(frozen=True, eq=False)
class Described(Computed):
    """With what `audit` says of it."""

    format: str
    count: int
    way: str


class Stored(NamedTuple):
    weight: Weight
    format: str
    shape: tuple[int, int, int]
    factors: np.ndarray | None


def described(weight: Weight, narrow: Narrow, way: str) -> Weight:
    storage = weight.storage
    assert isinstance(storage, Computed)
    about = Described(storage.size, storage.make, narrow.format, prod(narrow.shape), way)
    return replace(weight, storage=about)


def stored_scales(numbers: np.ndarray, name: str) -> Weight:
    """`audit` does not take them for a weight that could be narrower."""
    weight = computed_weight("Float", numbers.shape, lambda: numbers, name and f"{name}, scales")
    return replace(weight, storage=Described(numbers.nbytes, lambda: numbers, "float32", 0, ""))


def stored(narrow: Narrow, way: str) -> Stored:
    """`way` is `integers`, `floats` or `lookup`."""
    outputs, depth, name = narrow.shape[0], narrow.depth, str(narrow.format)
    factors = narrow.scales[:, 0] if narrow.scales is not None and narrow.block_count == 1 else None
    block, scales = 0, np.empty((outputs, 0), np.uint8)
    if name == "int4" and depth % INT4_BLOCK:
        name = "int8"
    elif name == "int4":
        assert narrow.scales is not None
        block = depth // narrow.block_count
        exact = narrow.scales if factors is None else np.ones((outputs, 1), np.float32)
        # The integer kernels take no wider scales.
        if way == "integers" or not (exact.view(np.uint32) & 0xFFFF).any():
            scales = _as_bfloat16(exact).view(np.uint8)
        else:
            name, scales = "int4_float32", exact.view(np.uint8)
    row = (depth // 2 if block else depth if name == "int8" else 2 * depth) + scales.shape[1]
    room = 0
    if way != "lookup" and outputs * row >= _LEAST_BYTES_IN_PLACE:
        packed_row = row + (_BESIDE_A_ROW + -depth % _RUN) * (way == "integers")
        room = (outputs + -outputs % _PANEL) * packed_row - outputs * row
        room += -room % _ALIGNMENT

    def make() -> np.ndarray:
        values = nibbles(narrow.rows()) if block else np.ascontiguousarray(narrow.rows())
        data = np.zeros(room + outputs * row, np.uint8)
        np.concatenate([values.view(np.uint8), scales], 1, out=data[room:].reshape(outputs, row))
        return data

    weight = computed_weight("Byte", (room + outputs * row,), make, narrow.values.name)
    return Stored(described(weight, narrow, way), name, (outputs, depth, block), factors)


def nibbles(rows: np.ndarray) -> np.ndarray:
    """Two values to a byte, each plus 8, with the first in the low half."""
    unsigned = (rows + np.int8(8)).view(np.uint8)
    return np.ascontiguousarray(unsigned[:, 0::2] | unsigned[:, 1::2] << 4)


def _as_bfloat16(numbers: np.ndarray) -> np.ndarray:
    """The nearest, with ties to even."""
    bits = numbers.view(np.uint32)
    return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) >> 16, np.uint16, order="C")
