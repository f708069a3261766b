"""Products in half precision are done in float32, as PyTorch does their sums, and then narrowed.

The runtime has fast kernels for float32 alone. A weight stays as narrow as it was.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from selective.compiler.passes.narrow.affine import typed
from selective.compiler.passes.narrow_weights import (
    HALVES,
    ROUND,
    Narrow,
    floats_of,
    narrow_of,
    transposed,
)
from selective.graph.aliasing import Aliasing
from selective.graph.arrays import computed_weight, layout_of
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, Value, Weight, short_name, type_of
from selective.graph.schemas import Schemas

_CONVOLUTIONS = ("conv1d", "conv2d", "convolution", "_convolution")
WEIGHT_PLACES = {
    **dict.fromkeys(("linear", "mm", "matmul", *_CONVOLUTIONS), 1),
    **{"addmm": 2, "embedding": 0},
}
RIGHT_FACTORS = ("mm", "matmul", "addmm")
"""Their weight has a column for each output."""
_ACTIVATIONS = ("aten::silu", "aten::gelu")
_OTHERS = ("bmm", "baddbmm", "scaled_dot_product_attention", "conv_transpose1d", "conv_transpose2d")


def widen_products(graph: Graph, schemas: Schemas) -> Graph:
    aliasing = Aliasing(graph, schemas)
    sources: dict[Argument, Argument] = {}
    """What a cast was made from, if that can stand for it."""
    roundings: set[Argument] = set()
    products: dict[Argument, Value] = {}
    """Each result as it was before it was narrowed."""

    def widened(builder: Builder, node: Node) -> Sequence[Argument] | None:
        name = short_name(node.operator) if node.operator.startswith("aten::") else ""
        roundings.update(node.outputs if node.operator == ROUND else ())
        if name in ("to", "_to_copy"):
            source, result = node.arguments[0], node.outputs[0]
            is_known = source in roundings or _is_kept_by(source, result)
            if is_known and not aliasing.is_written((source, result)):
                sources[result] = source
        if node.operator in _ACTIVATIONS and (product := products.get(node.arguments[0])):
            # In float32, so that the layer can take it in.
            activated = builder.call(node.operator, product, *node.arguments[1:], of=product.type)
            return [typed(builder, activated, node.outputs[0].type)]
        if name not in (*WEIGHT_PLACES, *_OTHERS) or node.operator.endswith("out"):
            return None
        of, arguments = node.outputs[0].type, list(node.arguments)
        if of.dtype not in ("Float", *HALVES):
            return None
        if (place := WEIGHT_PLACES.get(name)) is not None:
            weight = sources.get(arguments[place], arguments[place])
            if narrow := _as_narrow(weight, name in RIGHT_FACTORS):
                arguments[place] = narrow
            elif name == "embedding":
                return None
        if of.dtype == "Float":
            builder.graph.nodes.append(replace(node, arguments=tuple(arguments)))
            return node.outputs
        if any(type_of(each).is_tensor and not type_of(each).dtype for each in arguments):
            return None
        wide = [_as_floats(builder, each, sources) for each in arguments]
        result = builder.call(node.operator, *wide, of=replace(of, dtype="Float"))
        narrowed = typed(builder, result, of)
        if not aliasing.is_written(node.outputs):
            products[narrowed] = result
        return [narrowed]

    return rewritten(graph, schemas, widened)


def _is_kept_by(source: Argument, result: Value) -> bool:
    """Whether it is a weight that the cast does not round, other than a quantiser's own."""
    if not isinstance(source, Weight):
        return False
    if source.type.dtype in HALVES:
        return result.type.dtype == "Float"
    return source.type.dtype == "Char" or narrow_of(source) is not None


def _as_narrow(weight: Argument, has_columns: bool) -> Weight | None:
    if not isinstance(weight, Weight):
        return None
    if narrow_of(weight):
        return weight
    shape = layout_of(weight)[0]
    if len(shape) < 2 or 0 in shape or (has_columns and len(shape) != 2):
        return None
    values = transposed(weight) if has_columns else weight
    if weight.type.dtype == "Char":
        narrow = Narrow("int8", values, np.ones((layout_of(values)[0][0], 1), np.float32))
    elif weight.type.dtype in HALVES:
        narrow = Narrow(HALVES[weight.type.dtype], values)
    else:
        return None
    return transposed(narrow.weight) if has_columns else narrow.weight


def _as_floats(builder: Builder, argument: Argument, sources: dict[Argument, Argument]) -> Argument:
    if type_of(argument).dtype not in HALVES:
        return argument
    if isinstance(argument, Weight) and len(shape := layout_of(argument)[0]) == 1:
        return computed_weight("Float", shape, partial(floats_of, argument), argument.name)
    return builder.cast(sources.get(argument, argument), "Float")
