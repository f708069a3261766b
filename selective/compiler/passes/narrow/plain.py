"""Narrow weights and roundings in PyTorch's own operators, which widen a weight on every call."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from selective.compiler.passes.narrow.affine import Grid, chosen, dequantized, quantized, typed
from selective.compiler.passes.narrow.stored import described, nibbles, stored_scales
from selective.compiler.passes.narrow_weights import (
    Narrow,
    Rounding,
    is_whole,
    narrow_of,
    transposed,
)
from selective.core.weights import PLAIN
from selective.graph.arrays import computed_weight, layout_of
from selective.graph.builder import Builder
from selective.graph.ir import Argument, Graph, Node, Type, Value, Weight, leaves_in
from selective.graph.schemas import Schemas


def rounded_plainly(builder: Builder, tensor: Argument, rounding: Rounding, result: Value) -> None:
    first, second = rounding.limits
    if rounding.name == "fixed":
        grid = Grid(None, first, second, -128, 127)
    else:
        others = len(result.type.shape or ()) - 1
        blocks = {"rows": (*(1,) * others, None), "items": (1, *(None,) * others)}
        grid = Grid(blocks.get(rounding.name), None, None, -127 if second == 127 else -128, 127)
        mapping = "SYMMETRIC" if second else "ASYMMETRIC"
        scale, zero_point = chosen(builder, tensor, grid, mapping, first)
        grid = grid._replace(scale=scale, zero_point=zero_point)
    typed(builder, dequantized(builder, quantized(builder, tensor, grid), grid), result.type)
    builder.graph.nodes[-1].outputs = (result,)


class PlainWeights:
    """A rule that leaves no narrow weight in a node. Each is stored once, for all methods."""

    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._parts: dict[Hashable, list[Weight]] = {}

    def __call__(self, builder: Builder, node: Node) -> Sequence[Argument] | None:
        if not any(map(narrow_of, leaves_in(node.arguments))):
            return None
        table = node.arguments[0]
        if node.operator == "aten::embedding" and isinstance(table, Weight) and is_whole(table):
            assert isinstance(table.storage, Narrow)
            parts = self._stored(table.storage)
            rows = [builder.call(node.operator, each, node.arguments[1]) for each in parts]
            typed(builder, _widened(builder, table.storage, rows), node.outputs[0].type)
            builder.graph.nodes[-1].outputs = node.outputs
        else:
            arguments = self._replaced(builder, node.arguments)
            builder.graph.nodes.append(replace(node, arguments=arguments))
        return node.outputs

    def with_outputs(self, graph: Graph) -> Graph:
        """Changes the blocks that give a narrow weight."""
        for block in [graph, *(each for node in graph.walk() for each in node.blocks)]:
            block.outputs = list(self._replaced(Builder(self._schemas, block), block.outputs))
        return graph

    def _replaced(self, builder: Builder, arguments: Iterable[Argument]) -> tuple[Argument, ...]:
        return tuple(
            self._replaced(builder, each)
            if isinstance(each, tuple)
            else self._value(builder, each)
            if isinstance(each, Weight) and narrow_of(each)
            else each
            for each in arguments
        )

    def _value(self, builder: Builder, weight: Weight) -> Value:
        narrow = weight.storage
        assert isinstance(narrow, Narrow)
        outputs, inputs, *kernel = narrow.shape
        whole = _widened(builder, narrow, self._stored(narrow))
        if kernel:
            whole = builder.call("aten::reshape", whole, (outputs, *kernel, inputs))
            whole = builder.call(
                "aten::contiguous", builder.call("aten::movedim.int", whole, -1, 1)
            )
        if is_whole(transposed(weight)) and not kernel and not is_whole(weight):
            whole = builder.call("aten::t", whole)
        elif not is_whole(weight):
            whole = builder.call("aten::as_strided", whole, *layout_of(weight))
        whole.type = Type("Tensor", "Float", weight.type.shape)
        return whole

    def _stored(self, narrow: Narrow) -> list[Weight]:
        """The rows of values, and then of any scales and zero points."""
        if narrow.key not in self._parts:
            outputs, name = narrow.shape[0], narrow.values.name
            if narrow.format == "int4":
                shape = (outputs, narrow.depth // 2)
                values = computed_weight("Byte", shape, lambda: nibbles(narrow.rows()), name)
            else:
                dtype = narrow.values.type.dtype or ""
                values = computed_weight(dtype, (outputs, narrow.depth), narrow.rows, name)
            numbers = (each for each in (narrow.scales, narrow.zero_points) if each is not None)
            self._parts[narrow.key] = [
                described(values, narrow, PLAIN),
                *(stored_scales(each, name) for each in numbers),
            ]
        return self._parts[narrow.key]


def _widened(builder: Builder, narrow: Narrow, parts: Sequence[Argument]) -> Value:
    """Dense rows of float32. The parts may have any dimensions before their last."""
    call, (values, *numbers) = builder.call, parts
    if narrow.format == "int4":
        low = call("aten::bitwise_and.Scalar", values, 15)
        high = call("aten::div.Scalar_mode", values, 16, "trunc")
        values = call("aten::flatten.using_ints", call("aten::stack", (low, high), -1), -2)
    floats = typed(builder, values, Type("Tensor", "Float"))
    if not numbers:
        return floats
    if narrow.format == "int4":
        floats = call("aten::sub.Scalar", floats, 8)
    sizes = (narrow.block_count, narrow.depth // narrow.block_count)
    floats = call("aten::unflatten.int", floats, -1, sizes)
    scales, *zero_points = (call("aten::unsqueeze", each, -1) for each in numbers)
    for each in zero_points:
        floats = call("aten::sub.Tensor", floats, each)
    return call("aten::flatten.using_ints", call("aten::mul.Tensor", floats, scales), -2)
