"""What torchao and PT2E leave in a program becomes narrow weights and roundings.

Every call is also written in plain operators, which are dropped later if nothing needs them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from selective.compiler.passes.narrow.affine import (
    Grid,
    chosen,
    dequantized,
    quantized,
    sizes_of,
    typed,
)
from selective.compiler.passes.narrow.decomposed_calls import DecomposedCalls
from selective.compiler.passes.narrow.quantizer_calls import Call, read_call
from selective.compiler.passes.narrow_weights import LEAST_SCALE, ROUND, Narrow, Rounding, floats_of
from selective.graph.arrays import array_of, computed_weight, layout_of
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, Type, Value, Weight, short_name, type_of
from selective.graph.schemas import Schemas

_INT8, _UINT8 = (-128, 127), (0, 255)


def lower_quantizers(graph: Graph, schemas: Schemas) -> Graph:
    return rewritten(graph, schemas, _Lowering())


class _Lowering:
    def __init__(self) -> None:
        self._makers: dict[Argument, Node] = {}
        self._decomposed = DecomposedCalls()
        self._choices: dict[Argument, tuple[Call, Argument]] = {}
        """For each scale since the last write: the call that chose it, and its zero point."""
        self._rounded: dict[Argument, tuple[Value, Grid, Rounding]] = {}
        """For each tensor of integers: the floats that it stands for."""

    def __call__(self, builder: Builder, node: Node) -> Sequence[Argument] | None:
        self._makers.update(dict.fromkeys(node.outputs, node))
        if node.blocks or short_name(node.operator).endswith("_"):
            self._choices.clear()
            self._decomposed.makers.clear()
        self._decomposed.makers.update(dict.fromkeys(node.outputs, node))
        if not (call := read_call(node) or self._recomposed(node)):
            return self._product(builder, node)
        of = node.outputs[0].type
        if call.action == "choose":
            found = chosen(builder, call.tensor, call.grid, call.mapping, call.least)
            scale, zero_point = (
                typed(builder, _shaped(builder, each, call, value.type), value.type)
                for each, value in zip(found, node.outputs, strict=True)
            )
            self._choices[scale] = call, zero_point
            return [scale, zero_point]
        if call.action == "quantize":
            return [self._quantized(builder, call, of)]
        rounded, grid, _ = self._rounded.get(call.tensor, (None, None, None))
        meant: Argument = rounded if grid == call.grid else _narrow_weight(call)
        if meant is None:
            return [typed(builder, dequantized(builder, *_as_floats(builder, call)), of)]
        # It becomes a copy if something writes to it.
        floats = builder.call("aten::lift_fresh_copy", meant, of=replace(of, dtype="Float"))
        return [builder.cast(floats, of.dtype or "Float")]

    def _recomposed(self, node: Node) -> Call | None:
        if calls := self._decomposed.quantizing(node):
            choice, call = calls
            self._choices[call.grid.scale] = choice, call.grid.zero_point
            return call
        if not (back := self._decomposed.dequantizing(node)):
            return None
        _, grid, _ = self._rounded.get(back.tensor, (None, None, None))
        if grid and grid[:3] == back.grid[:3]:
            return back._replace(grid=grid)
        is_stored = all(isinstance(each, Weight | None) for each in (back.tensor, *back.grid[1:3]))
        return back if is_stored else None

    def _quantized(self, builder: Builder, call: Call, of: Type) -> Value:
        floats, grid = _as_floats(builder, call)
        integers = typed(builder, quantized(builder, floats, grid), of)
        if rounding := self._rounding(call):
            rounded = builder.call(ROUND, floats, *rounding, of=replace(of, dtype="Float"))
            self._rounded[integers] = rounded, call.grid, rounding
        return integers

    def _rounding(self, call: Call) -> Rounding | None:
        block, scale, zero_point, low, high = call.grid
        if isinstance(scale, float) and isinstance(zero_point, int):
            is_usual = (low, high) in (_INT8, _UINT8) and low <= zero_point <= high
            limits = (scale, float(zero_point - low - 128))
            return Rounding("fixed", limits) if is_usual and LEAST_SCALE <= scale < 1e30 else None
        choice, its_zero_point = self._choices.get(scale, (None, None))
        if not choice or (choice.tensor, its_zero_point) != (call.tensor, zero_point):
            return None
        if choice.grid._replace(scale=scale, zero_point=zero_point) != call.grid:
            return None
        steps = {
            ("ASYMMETRIC", *_INT8): 0.0,
            ("ASYMMETRIC", *_UINT8): 0.0,
            ("SYMMETRIC", *_INT8): 127.5,
            ("SYMMETRIC", -127, 127): 127.0,
        }.get((choice.mapping, low, high))
        rank = len(block or ())
        name = {
            (1, *(None,) * (rank - 1)): "items",
            (*(1,) * (rank - 1), None): "rows",
            (None,) * rank: "all",
        }.get(block or ())
        least = max(choice.least, LEAST_SCALE)
        return Rounding(name, (least, steps)) if name and steps is not None else None

    def _product(self, builder: Builder, node: Node) -> Sequence[Argument] | None:
        """torchao's int8 layer multiplies integers, and then scales each row."""
        if node.operator == "aten::_int_mm" and type_of(node.arguments[0]).dtype == "Byte":
            # PyTorch 2.6 takes only signed ones.
            wide = (builder.cast(each, "Int") for each in node.arguments)
            result = builder.call("aten::mm", *wide, of=node.outputs[0].type)
            self._makers[result] = node
            return [result]
        if node.operator != "aten::mul.Tensor":
            return None
        sums, scales = map(self._uncast, node.arguments)
        match self._given(sums, "sub"), self._given(sums, "_int_mm"):
            case [shifted, correction, 1], _ if product := self._given(shifted, "_int_mm"):
                # On some processors it moves the rows by 128, and takes that out again.
                moved, right = self._given(self._uncast(product[0]), "add"), product[1]
                total = self._given(correction, "mul")
                if moved[1:] != (128, 1) or total[1:] != (128,):
                    return None
                if self._given(total[0], "sum")[:3] != (right, (0,), True):
                    return None
                left = self._uncast(moved[0])
            case _, [left, right]:
                pass
            case _:
                return None
        match self._reshaped(left), self._reshaped(scales):
            case [integers, [-1, int() as depth]], [scale, [-1, 1]] if integers in self._rounded:
                rounded, grid, (name, (_, steps)) = self._rounded[integers]
            case _:
                return None
        if grid.scale is not self._decomposed.unviewed(scale) or name != "rows" or not steps:
            return None
        if (rounded.type.shape or (0,))[-1] != depth:
            return None
        rows = builder.call(
            "aten::reshape", rounded, (-1, depth), of=replace(type_of(left), dtype="Float")
        )
        of = node.outputs[0].type
        result = builder.call(
            "aten::mm", rows, builder.cast(right, "Float"), of=replace(of, dtype="Float")
        )
        return [builder.cast(result, of.dtype or "Float")]

    def _given(self, tensor: Argument, name: str) -> tuple[Argument, ...]:
        """The arguments of its maker, if that is this operator."""
        node = self._makers.get(tensor)
        return (
            node.arguments if node and short_name(node.operator).removesuffix("_") == name else ()
        )

    def _reshaped(self, tensor: Argument) -> tuple[Argument, ...]:
        return self._given(tensor, "reshape") or self._given(tensor, "view")

    def _uncast(self, tensor: Argument) -> Argument:
        while given := self._given(tensor, "to") or self._given(tensor, "_to_copy"):
            tensor = given[0]
        return tensor


def _as_floats(builder: Builder, call: Call) -> tuple[Argument, Grid]:
    tensor, scale, zero_point = (
        builder.cast(each, "Float") if type_of(each).is_tensor else each
        for each in (call.tensor, call.grid.scale, call.grid.zero_point)
    )
    return tensor, call.grid._replace(scale=scale, zero_point=zero_point)


def _shaped(builder: Builder, parameters: Value, call: Call, of: Type) -> Value:
    """With a size for the blocks of each dimension, which may be left out where there is one."""
    block = call.grid.block or ()
    counts = [
        1 if each is None else builder.call("aten::floordiv.int", size, each)
        for size, each in zip(sizes_of(builder, call.tensor, len(block)), block, strict=True)
    ]
    if len(of.shape or ()) != len(block):
        counts = [count for count, each in zip(counts, block, strict=True) if each is not None]
    return builder.call("aten::reshape", parameters, of.fixed_shape or tuple(counts))


def _narrow_weight(call: Call) -> Weight | None:
    """If all is stored, and each block is a stretch of one output's values."""
    values, (block, scale, zero_point, _, _) = call.tensor, call.grid
    if not isinstance(values, Weight) or values.type.dtype not in ("Char", "Byte"):
        return None
    shape = layout_of(values)[0]
    if len(shape) < 2 or 0 in shape or isinstance(scale, Value) or isinstance(zero_point, Value):
        return None
    whole = zip(shape, block or (None,) * len(shape), strict=True)
    counts = [size // (each or size) for size, each in whole]
    kernel = counts[2:] if prod(counts[1:]) > 1 else list(shape[2:])
    if counts[0] not in (1, shape[0]) or kernel != list(shape[2:]):
        return None

    def by_block(numbers: Argument) -> np.ndarray:
        array = (
            floats_of(numbers)
            if isinstance(numbers, Weight)
            else np.full(counts, numbers or 0, "f4")
        )
        rows = np.moveaxis(array.reshape(counts), 1, -1).reshape(counts[0], -1)
        return np.broadcast_to(rows, (shape[0], rows.shape[1])).copy()

    integers = array_of(values)
    low, high = min(call.grid.low, int(integers.min())), max(call.grid.high, int(integers.max()))
    shift = 0 if values.type.dtype == "Char" else 8 if high < 16 else 128
    zero_points = by_block(zero_point) - shift
    if shift:
        unsigned = values
        values = computed_weight(
            "Char", shape, lambda: (array_of(unsigned) - np.uint8(shift)).view("i1"), values.name
        )
    is_int4 = low - shift >= -8 and high - shift < 8 and prod(shape[1:]) % 2 == 0
    return Narrow(
        "int4" if is_int4 else "int8",
        values,
        by_block(scale),
        zero_points if zero_points.any() else None,
    ).weight
