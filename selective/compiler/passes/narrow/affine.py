"""Quantising, in PyTorch's plain operators: `integer = round(value / scale) + zero_point`."""

from __future__ import annotations

from typing import NamedTuple

from selective.core.dtypes import parse_dtype
from selective.graph.builder import Builder
from selective.graph.ir import Argument, Type, Value, type_of


class Grid(NamedTuple):
    block: tuple[int | None, ...] | None
    """How many values share a scale along each dimension. None is all of them."""
    scale: Argument
    zero_point: Argument
    low: int
    high: int


def chosen(
    builder: Builder, tensor: Argument, grid: Grid, mapping: str, least: float
) -> tuple[Value, Value]:
    """The scales and the zero points that cover it. They have its rank, and are floats."""
    blocks, _, dims = _in_blocks(builder, tensor, grid)
    low = builder.call("aten::clamp_max", builder.call("aten::amin", blocks, dims, True), 0)
    high = builder.call("aten::clamp_min", builder.call("aten::amax", blocks, dims, True), 0)
    if mapping == "ASYMMETRIC":
        scale = _apply(builder, "div", _apply(builder, "sub", high, low), grid.high - grid.low)
    else:
        half = (grid.high - grid.low) / 2
        below, above = (-half, half) if mapping == "SYMMETRIC" else (grid.low, grid.high)
        sides = _apply(builder, "div", low, below), _apply(builder, "div", high, above)
        scale = builder.call("aten::maximum", *sides)
    scale = builder.call("aten::clamp_min", scale, least)
    if mapping != "ASYMMETRIC":
        return scale, builder.call("aten::full_like", scale, int((grid.high + grid.low + 1) / 2))
    steps = builder.call("aten::round", _apply(builder, "div", low, scale))
    zero_point = builder.call("aten::rsub.Scalar", steps, grid.low)
    return scale, builder.call("aten::clamp", zero_point, grid.low, grid.high)


def quantized(builder: Builder, tensor: Argument, grid: Grid) -> Value:
    """Whole numbers, still as floats."""
    blocks, (scale, zero_point), _ = _in_blocks(builder, tensor, grid)
    inverse = 1 / scale if isinstance(scale, float) else builder.call("aten::reciprocal", scale)
    steps = builder.call("aten::round", _apply(builder, "mul", blocks, inverse))
    steps = steps if zero_point is None else _apply(builder, "add", steps, zero_point)
    steps = builder.call("aten::clamp", steps, grid.low, grid.high)
    return steps if blocks is tensor else builder.call("aten::reshape_as", steps, tensor)


def dequantized(builder: Builder, steps: Argument, grid: Grid) -> Value:
    """Of whole numbers that are already floats."""
    blocks, (scale, zero_point), _ = _in_blocks(builder, steps, grid)
    moved = blocks if zero_point is None else _apply(builder, "sub", blocks, zero_point)
    values = _apply(builder, "mul", moved, scale)
    return values if blocks is steps else builder.call("aten::reshape_as", values, steps)


def sizes_of(builder: Builder, tensor: Argument, rank: int) -> list[Argument]:
    known = (type_of(tensor).shape or (None,) * rank)[:rank]
    return [
        size if isinstance(size, int) else builder.call("aten::size.int", tensor, dim)
        for dim, size in enumerate(known)
    ]


def typed(builder: Builder, tensor: Argument, of: Type) -> Value:
    """Converted to that dtype, and known from then on to have that type."""
    return builder.call("aten::to.dtype", tensor, parse_dtype(of.dtype or "").number, of=of)


def _in_blocks(
    builder: Builder, tensor: Argument, grid: Grid
) -> tuple[Argument, list[Argument], tuple[int, ...]]:
    """The tensor with dimensions within blocks; its scale and zero point to match; and those."""
    split: list[Argument] = []
    counts: list[Argument] = []
    inner, block = [], grid.block or ()
    sizes = sizes_of(builder, tensor, len(block))
    for size, each in zip(sizes, block, strict=True):
        if each not in (None, 1):
            split.append(builder.call("aten::floordiv.int", size, each))
            counts.append(split[-1])
        split.append(size if each in (None, 1) else each)
        counts.append(size if each == 1 else 1)
        inner += [len(split) - 1] * (each != 1)
    if block and not inner:
        # With no dimensions named, a reduction would take them all.
        split, counts, inner = [*split, 1], [*counts, 1], [len(split)]
    if len(split) > len(block):
        tensor = builder.call("aten::reshape", tensor, tuple(split))
    parameters = [
        builder.call("aten::reshape", each, tuple(counts)) if type_of(each).is_tensor else each
        for each in (grid.scale, grid.zero_point)
    ]
    return tensor, parameters, tuple(inner)


def _apply(builder: Builder, name: str, tensor: Argument, other: Argument) -> Value:
    overload = "Tensor" if type_of(other).is_tensor else "Scalar"
    return builder.call(f"aten::{name}.{overload}", tensor, other)
