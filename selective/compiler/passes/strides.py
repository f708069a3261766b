"""Frees a program from the strides that its tensors had at export.

Export leaves out a `contiguous()` that had nothing to do, and turns `reshape` into `view`. On the
device, another kernel or another size may give other strides.
"""

from __future__ import annotations

from collections.abc import Sequence

from selective.core.errors import InputError
from selective.graph.aliasing import Aliasing
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import (
    Argument,
    Graph,
    Node,
    Size,
    Symbol,
    Type,
    Value,
    short_name,
    values_in,
)
from selective.graph.schemas import Schemas

SEE_MEMORY = frozenset(
    (
        *("_reshape_alias", "_reshape_alias_copy", "as_strided", "as_strided_", "as_strided_copy"),
        *("as_strided_scatter", "storage_offset", "stride"),
    )
)
"""Their results depend on where the first argument's elements are."""
_RESHAPES = {
    "aten::view": "aten::reshape",
    "aten::_unsafe_view": "aten::reshape",
    "aten::view_as": "aten::reshape_as",
}
_CONTIGUOUS_FORMAT = 0


def views_as_reshapes(graph: Graph, schemas: Schemas) -> Graph:
    """A reshape is the same view where there is one, and else a copy. Only a write could tell."""
    aliasing = Aliasing(graph, schemas)

    def reshaped(builder: Builder, node: Node) -> Sequence[Argument] | None:
        if node.operator not in _RESHAPES or aliasing.is_written(node.outputs[0]):
            return None
        return [builder.call(_RESHAPES[node.operator], *node.arguments, of=node.outputs[0].type)]

    return rewritten(graph, schemas, reshaped)


def pin_layouts(graph: Graph, schemas: Schemas) -> Graph:
    """Gives the memory that `as_strided` and its kind look into the layout that it had."""
    owners = _owners(graph, schemas)
    if not owners:
        return graph
    aliasing = Aliasing(graph, schemas)
    # An input that is written to must stay the caller's own.
    inputs = [each for each in graph.inputs if each in owners and not aliasing.is_written(each)]
    start = [Node("aten::alias", (each,), (Value(each.type),)) for each in inputs]
    names = {node.arguments[0]: node.outputs[0] for node in start}
    entry = Builder(schemas, Graph(graph.inputs, start))
    entry.graph.outputs = entry.inline(graph, [names.get(each, each) for each in graph.inputs])
    owners = _owners(entry.graph, schemas, frozenset(start))

    def pinned(builder: Builder, node: Node) -> Sequence[Argument] | None:
        if owners.keys().isdisjoint(node.outputs):
            return None
        outputs = builder.node(
            node.operator, node.arguments, [v.type for v in node.outputs], node.blocks
        )
        return [
            _laid_out(builder, new, owners[old]) if old in owners else new
            for old, new in zip(node.outputs, outputs, strict=True)
        ]

    return rewritten(entry.graph, schemas, pinned)


def _owners(
    graph: Graph, schemas: Schemas, stops: frozenset[Node] = frozenset()
) -> dict[Value, Node]:
    """Each tensor that is no view, with a node that looks into its memory."""
    bases: dict[Value, Argument] = {}
    owners = {}
    for node in graph.walk():
        schema = schemas.get(node.operator)
        if not (schema and node.arguments) or node in stops:
            continue
        first = node.arguments[0]
        base = bases.get(first, first) if isinstance(first, Value) else first
        if short_name(node.operator) in SEE_MEMORY:
            owners.update(dict.fromkeys(values_in([base]), node))
        if schema.is_view or schema.written == (0,) or "_unsafe_view" in node.operator:
            bases.update(dict.fromkeys(node.outputs, base))
    return owners


def _laid_out(builder: Builder, tensor: Value, user: Node) -> Value:
    order = _dense_order(tensor.type)
    if order is None:
        raise InputError(
            f"{user.describe()} depends on how a tensor lies in memory, and that tensor had gaps",
            hint="Call contiguous() on it, and on the example inputs.",
        )
    if order == sorted(order):
        return builder.call("aten::clone", tensor, _CONTIGUOUS_FORMAT, of=tensor.type)
    in_order = builder.call("aten::permute", tensor, tuple(order))
    dense = builder.call("aten::clone", in_order, _CONTIGUOUS_FORMAT)
    inverse = tuple(map(order.index, range(len(order))))
    return builder.call("aten::permute", dense, inverse, of=tensor.type)


def _dense_order(of: Type) -> list[int] | None:
    """The dimensions from the outermost in memory. None if there are gaps or overlaps."""

    def example(size: Size) -> int | None:
        return size.example if isinstance(size, Symbol) else size

    if of.shape is None or of.strides is None or of.offset:
        return None
    sizes, strides = (list(map(example, each)) for each in (of.shape, of.strides))
    if None in (*sizes, *strides) or 0 in sizes:
        # A size that depends on values has no example. Operators make such tensors contiguous.
        return list(range(len(sizes)))
    order = sorted(range(len(sizes)), key=lambda dim: -(strides[dim] or 0))
    step = 1
    for dim in reversed(order):
        if sizes[dim] != 1 and strides[dim] != step:
            return None
        step *= sizes[dim] or 1
    return order
