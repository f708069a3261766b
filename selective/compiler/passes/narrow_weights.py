"""A narrow weight stands in a graph as the float32 weight that it means, so every pass takes it."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import Literal, NamedTuple

import numpy as np

from selective.graph.arrays import Computed, array_of, contiguous_strides, layout_of
from selective.graph.ir import Argument, Type, Weight

Format = Literal["int4", "int8", "float16", "bfloat16"]
HALVES: dict[str | None, Format] = {"Half": "float16", "BFloat16": "bfloat16"}
ROUND = "selective::round_to_int8"
TWICE = "rows_twice"
LEAST_SCALE = float(np.finfo(np.float32).tiny)
INT4_BLOCK = 32
"""The kernels take blocks of any multiple of this."""


class Rounding(NamedTuple):
    """Of activations to int8. own_operators.yaml explains the fields."""

    name: str
    limits: tuple[float, float] = (LEAST_SCALE, 0.0)


@dataclass(frozen=True, eq=False)
class Narrow:
    """The storage of contiguous float32 in the shape of `values`."""

    format: Format
    values: Weight
    """Its first dimension is the outputs. Integers take a byte each here."""
    scales: np.ndarray | None = None
    """Float32, with a row for each output, and a column for each block of `rows`."""
    zero_points: np.ndarray | None = None
    rounding: Rounding | None = None
    """What a layer of ours does to the activations that it multiplies with this."""

    @property
    def shape(self) -> tuple[int, ...]:
        return layout_of(self.values)[0]

    @property
    def depth(self) -> int:
        return prod(self.shape[1:])

    @property
    def block_count(self) -> int:
        return 1 if self.scales is None else int(self.scales.shape[1])

    @property
    def size(self) -> int:
        return 4 * prod(self.shape)

    @property
    def key(self) -> Hashable:
        """The same for those that hold the same numbers."""
        numbers = (None if a is None else a.tobytes() for a in (self.scales, self.zero_points))
        return (self.format, self.values.storage, self.values.type, *numbers)

    @property
    def weight(self) -> Weight:
        of = Type("Tensor", "Float", self.shape, contiguous_strides(self.shape), 0)
        return Weight(of, self, self.values.name)

    def rows(self) -> np.ndarray:
        """The values of each output, with the input's channels last."""
        return np.moveaxis(array_of(self.values), 1, -1).reshape(self.shape[0], -1)

    def floats(self) -> np.ndarray:
        if self.scales is None:
            return floats_of(self.values)
        blocks = self.rows().reshape(*self.scales.shape, -1).astype(np.float32)
        if self.zero_points is not None:
            blocks -= self.zero_points[..., None]
        blocks *= self.scales[..., None]
        outputs, inputs, *kernel = self.shape
        return np.moveaxis(blocks.reshape(outputs, *kernel, inputs), -1, 1)

    def blocks(self) -> Iterator[bytes]:
        return Computed(self.size, self.floats).blocks()


def narrow_of(argument: Argument) -> Narrow | None:
    storage = argument.storage if isinstance(argument, Weight) else None
    return storage if isinstance(storage, Narrow) else None


def is_whole(weight: Weight) -> bool:
    """Whether it is its narrow storage, and no other view of that."""
    narrow, (shape, strides, offset) = narrow_of(weight), layout_of(weight)
    steps = zip(shape, strides, contiguous_strides(shape), strict=True)
    is_dense = all(size == 1 or own == step for size, own, step in steps)
    return narrow is not None and (shape, offset) == (narrow.shape, 0) and is_dense


def transposed(matrix: Weight) -> Weight:
    shape, strides, _ = layout_of(matrix)
    return replace(matrix, type=replace(matrix.type, shape=shape[::-1], strides=strides[::-1]))


def floats_of(weight: Weight) -> np.ndarray:
    array = array_of(weight)
    if weight.type.dtype == "BFloat16":
        return (array.astype(np.uint32) << 16).view(np.float32)
    return array.astype(np.float32, copy=False)
