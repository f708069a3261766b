"""Weights as NumPy arrays, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from selective.core.dtypes import parse_dtype
from selective.graph.ir import Type, Weight, all_numbers

_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True, eq=False)
class Computed:
    """A storage that is made when it is written, so that no two need be in memory at once."""

    size: int
    make: Callable[[], np.ndarray]

    def blocks(self) -> Iterator[bytes]:
        data = np.ascontiguousarray(self.make()).reshape(-1).view(np.uint8)
        assert data.size == self.size
        for start in range(0, self.size, _BLOCK_BYTES):
            yield data[start : start + _BLOCK_BYTES].tobytes()


def layout_of(weight: Weight) -> tuple[tuple[int, ...], tuple[int, ...], int]:
    """Its shape, strides and offset."""
    shape, strides = weight.type.fixed_shape, all_numbers(weight.type.strides)
    assert shape is not None and strides is not None and weight.type.offset is not None
    return shape, strides, weight.type.offset


def itemsize_of(weight: Weight) -> int:
    return parse_dtype(weight.type.dtype or "").itemsize


def contiguous_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(prod(max(size, 1) for size in shape[dim + 1 :]) for dim in range(len(shape)))


def array_of(weight: Weight) -> np.ndarray:
    """A dtype that NumPy lacks, such as bfloat16, is given as unsigned integers of its width."""
    dtype, (shape, strides, offset) = parse_dtype(weight.type.dtype or ""), layout_of(weight)
    kind = np.dtype(dtype.numpy or f"u{dtype.itemsize}")
    if 0 in shape:
        return np.empty(shape, kind)
    data = bytearray()
    for block in weight.storage.blocks():
        data += block
    steps = [each * dtype.itemsize for each in strides]
    return np.ndarray(shape, kind, data, offset * dtype.itemsize, steps)


def computed_weight(
    dtype: str, shape: tuple[int, ...], make: Callable[[], np.ndarray], name: str = ""
) -> Weight:
    """A contiguous one."""
    storage = Computed(prod(shape) * parse_dtype(dtype).itemsize, make)
    return Weight(Type("Tensor", dtype, shape, contiguous_strides(shape), 0), storage, name)
