"""A call that has already been made is not made again, as for a mask that every layer builds."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

from selective.graph.aliasing import Aliasing
from selective.graph.builder import Builder, rewritten
from selective.graph.dead_code import has_effect
from selective.graph.ir import Argument, Graph, Literal, Node, Value, Weight, leaves_in, short_name
from selective.graph.schemas import Schemas

# Their schemas do not show that they draw random numbers, or leave memory as it was.
_UNREPEATABLE = ("dropout", "empty", "rand", "rrelu", "attention", "rnn", "lstm", "gru", "gumbel")
_SIZES = ("int", "float", "bool")


def drop_repeated_work(graph: Graph, schemas: Schemas) -> Graph:
    aliasing = Aliasing(graph, schemas)
    # Each block has its own, since a sibling block may not have run.
    made: dict[tuple[Graph, Hashable], tuple[Value, ...]] = {}

    def earlier(builder: Builder, node: Node) -> Sequence[Argument] | None:
        if not _is_pure(node, schemas) or aliasing.is_written((*node.arguments, *node.outputs)):
            return None
        if aliasing.is_seen_outside(node.outputs):
            return None
        call = (node.operator, _key(node.arguments), len(node.outputs))
        first = made.setdefault((builder.graph, call), node.outputs)
        return None if first is node.outputs else first

    return rewritten(graph, schemas, earlier)


def _is_pure(node: Node, schemas: Schemas) -> bool:
    name = node.operator
    if not name.startswith("aten::") or not schemas.get(name) or has_effect(name, schemas):
        return False
    if any(word in short_name(name) for word in _UNREPEATABLE):
        return False
    # Any other could be a container, which is changed in ways that `Aliasing` does not follow.
    if any(isinstance(each, Literal) for each in leaves_in(node.arguments)):
        return False
    values = [each for each in (*node.arguments, *node.outputs) if isinstance(each, Value)]
    return bool(node.outputs) and all(v.type.is_tensor or v.type.name in _SIZES for v in values)


def _key(arguments: Iterable[Argument]) -> Hashable:
    """As text, 1 is not 1.0, and 0.0 is not -0.0."""
    return tuple(
        _key(each)
        if isinstance(each, tuple)
        else (each.storage, each.type)
        if isinstance(each, Weight)
        else each
        if isinstance(each, Value)
        else repr(each)
        for each in arguments
    )
