"""Settles how each use of a narrow weight runs: by an operator of ours, or by PyTorch's."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

import numpy as np

from selective.compiler.passes.dead_code import drop_dead_code
from selective.compiler.passes.narrow.halves import RIGHT_FACTORS, WEIGHT_PLACES
from selective.compiler.passes.narrow.plain import PlainWeights, rounded_plainly
from selective.compiler.passes.narrow_weights import (
    INT4_BLOCK,
    ROUND,
    TWICE,
    Narrow,
    Rounding,
    is_whole,
    narrow_of,
)
from selective.compiler.passes.own.layers import (
    CONVOLUTION,
    LINEAR,
    NARROW_LINEARS,
    layer_of,
    operator_for,
)
from selective.graph.aliasing import Aliasing, may_write
from selective.graph.arrays import Computed
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, Value, Weight, short_name, type_of
from selective.graph.module import Module
from selective.graph.schemas import Schemas
from selective.graph.weights import weights_in

EMBEDDING = "selective::narrow_embedding"
NARROW_LAYERS = (*NARROW_LINEARS, "selective::narrow_convolution", "selective::integer_convolution")
# With more, a sum of integers could overflow.
MOST_DEPTH = 1 << 16
# Widening such a weight ahead of time costs few bytes.
MOST_DEPTH_OF_A_CHANNEL = 49


def has_kernels(narrow: Narrow) -> bool:
    if narrow.zero_points is not None or not (narrow.scales is None or _are_finite(narrow.scales)):
        return False
    block = narrow.depth // narrow.block_count
    return narrow.block_count == 1 or (narrow.format == "int4" and block % INT4_BLOCK == 0)


def with_ways_chosen(
    module: Module, schemas: Schemas, operators: Collection[str], plain: PlainWeights
) -> Module:
    """Afterwards, only the layers and the embeddings that `operators` take have narrow weights."""
    return module.with_graphs(_Chooser(schemas, operators, plain))


class _Chooser:
    def __init__(self, schemas: Schemas, operators: Collection[str], plain: PlainWeights) -> None:
        self._schemas, self._operators, self._plain = schemas, operators, plain
        self._widened: dict[Hashable, Computed] = {}

    def __call__(self, graph: Graph) -> Graph:
        has_rounding = any(node.operator == ROUND for node in graph.walk())
        if not (has_rounding or any(map(narrow_of, weights_in(graph)))):
            return graph
        aliasing = Aliasing(graph, self._schemas)
        rounded: dict[Argument, tuple[Argument, Rounding]] = {}
        """For a rounded tensor: one that a layer can take in its place, and round by itself."""
        origins: dict[Argument, Argument] = {}

        def chosen(builder: Builder, node: Node) -> Sequence[Argument] | None:
            if node.blocks or may_write(node, self._schemas):
                for value, origin in list(origins.items()):
                    if node.blocks or aliasing.may_share(origin, node.arguments):
                        rounding = rounded.pop(value)[1]
                        del origins[value]
                        if rounding.name == "fixed" and not aliasing.is_written(value):
                            # Rounding it again changes nothing.
                            rounded[value] = value, rounding
            match node.operator, node.arguments:
                case name, [tensor, str(over), [float(first), float(second)]] if name == ROUND:
                    rounding, (result,) = Rounding(over, (first, second)), node.outputs
                    if over == "fixed" and ROUND in self._operators:
                        builder.graph.nodes.append(node)
                    else:
                        rounded_plainly(builder, tensor, rounding, result)
                    if not aliasing.is_written(result):
                        rounded[result], origins[result] = (tensor, rounding), tensor
                    return node.outputs
                case "aten::reshape", [Value() as tensor, sizes] if tensor in origins:
                    (source, rounding), (result,) = rounded[tensor], node.outputs
                    if _keeps_parts(rounding, tensor, result):
                        same = builder.call(node.operator, source, sizes, of=result.type)
                        rounded[result], origins[result] = (same, rounding), origins[tensor]
            if not any(map(narrow_of, node.arguments)):
                return self._plain(builder, node)
            if not (fast := self._fast(node, rounded)):
                return self._plain(builder, node)
            builder.graph.nodes.append(fast)
            return node.outputs

        graph = self._plain.with_outputs(rewritten(graph, self._schemas, chosen))
        return drop_dead_code(graph, self._schemas)

    def _fast(self, node: Node, rounded: dict[Argument, tuple[Argument, Rounding]]) -> Node | None:
        name, arguments = short_name(node.operator), list(node.arguments)
        place = WEIGHT_PLACES.get(name, 0)
        weight, narrow = arguments[place], narrow_of(arguments[place])
        if not (narrow and isinstance(weight, Weight)) or sum(map(_is_narrow, arguments)) > 1:
            return None
        if node.operator == "aten::embedding":
            is_table = len(narrow.shape) == 2 and is_whole(weight) and has_kernels(narrow)
            return node if is_table and EMBEDDING in self._operators else None
        shape = type_of(arguments[0]).shape
        layer = layer_of(node, None if shape is None else len(shape))
        if not layer or name not in WEIGHT_PLACES:
            return None
        if layer.groups > 1 and narrow.depth <= MOST_DEPTH_OF_A_CHANNEL and self._operators:
            floats = self._widened.setdefault(narrow.key, Computed(narrow.size, narrow.floats))
            arguments[place] = replace(weight, storage=floats)
            return replace(node, arguments=tuple(arguments))
        if layer.operator not in (LINEAR, CONVOLUTION) or layer.groups > 1:
            return None
        if not (is_whole(layer.weight) and has_kernels(narrow)):
            return None
        parts = ("rows", TWICE) if layer.operator == LINEAR else ("items",)
        source, rounding = rounded.get(layer.input, (layer.input, narrow.rounding))
        can_round = narrow.scales is not None and narrow.depth <= MOST_DEPTH
        ways = [(source, rounding)] * bool(can_round and rounding) + [(layer.input, None)]
        for tensor, way in ways:
            storage = replace(narrow, rounding=way)
            operator = operator_for(replace(layer, weight=replace(layer.weight, storage=storage)))
            if operator in self._operators and (not way or way.name in (*parts, "all", "fixed")):
                arguments[place] = replace(weight, storage=storage)
                arguments[place - 1 if name in RIGHT_FACTORS else 0] = tensor
                return replace(node, arguments=tuple(arguments))
        return None


def _is_narrow(argument: Argument) -> bool:
    return narrow_of(argument) is not None


def _are_finite(scales: np.ndarray) -> bool:
    return bool((abs(scales) < 1e30).all())


def _keeps_parts(rounding: Rounding, before: Value, after: Value) -> bool:
    """Whether the same values share a scale."""
    last = [(each.type.shape or (None,))[-1] for each in (before, after)]
    has_rows = rounding.name == "rows" and isinstance(last[0], int) and last[0] == last[1]
    return has_rows or rounding.name in ("all", "fixed")
