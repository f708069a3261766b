"""`while_loop`, `scan` and `map` become the interpreter's loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from selective.graph.arithmetic import converted
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import (
    INT,
    LIST,
    LOOP,
    TENSORS,
    Argument,
    Graph,
    Node,
    Type,
    Value,
    leaves_in,
    type_of,
)
from selective.graph.schemas import Schemas

_NO_LIMIT = 2**63 - 1
_Body = Callable[[Value, list[Value]], Sequence[Argument]]
"""From the trip's number and the carried values, to the next condition and carried values."""


def lower_loops(graph: Graph, schemas: Schemas) -> Graph:
    return rewritten(graph, schemas, _lowered)


def _lowered(builder: Builder, node: Node) -> Sequence[Argument] | None:
    match node.operator.removeprefix("higher_order::"), node.arguments:
        case "while_loop", [tuple(carried), *others]:
            return _while(builder, node, carried, list(leaves_in(others)))
        case "map_impl", [tuple(mapped), *others]:
            return _scan(builder, node, (), mapped, list(leaves_in(others)))
        case "scan", [tuple(carried), tuple(mapped), tuple(others)]:
            return _scan(builder, node, carried, mapped, others)
        # PyTorch 2.6 also has the dimension, and whether to go backwards.
        case "scan", [tuple(carried), tuple(mapped), 0, False, tuple(others)]:
            return _scan(builder, node, carried, mapped, others)
    return None


def _loop(
    builder: Builder, limit: Argument, start: Argument, carried: Sequence[Argument], body: _Body
) -> tuple[Value, ...]:
    # A size can change from one trip to the next.
    types = [Type(type_of(each).name, type_of(each).dtype) for each in carried]
    trip, values = Value(INT), [Value(each) for each in types]
    with builder.block(trip, *values) as block:
        block.outputs = list(body(trip, values))
    return builder.node(LOOP, [limit, start, *carried], types, [block])


def _while(
    builder: Builder, node: Node, carried: Sequence[Argument], others: Sequence[Argument]
) -> Sequence[Argument]:
    test, step = node.blocks

    def goes_on(values: Sequence[Argument]) -> Argument:
        (result,) = builder.inline(test, [*values, *others])
        return converted(builder, result, "bool")

    def body(_: Value, values: list[Value]) -> Sequence[Argument]:
        results = builder.inline(step, [*values, *others])
        return [goes_on(results), *results]

    return _loop(builder, _NO_LIMIT, goes_on(carried), carried, body)


def _scan(
    builder: Builder,
    node: Node,
    carried: Sequence[Argument],
    mapped: Sequence[Argument],
    others: Sequence[Argument],
) -> Sequence[Argument]:
    (step,), count = node.blocks, len(carried)
    stacked = node.outputs[count:]
    rows = [builder.node(LIST, [], [TENSORS])[0] for _ in stacked]

    def body(trip: Value, values: list[Value]) -> Sequence[Argument]:
        declared = step.inputs[count:]
        slices = [
            builder.call("aten::select.int", each, 0, trip, of=value.type)
            for each, value in zip(mapped, declared, strict=False)
        ]
        results = builder.inline(step, [*values, *slices, *others])
        for items, item in zip(rows, results[count:], strict=True):
            builder.call("aten::append.t", items, item, of=TENSORS)
        return [True, *results[:count]]

    length = builder.call("aten::size.int", mapped[0], 0)
    last = _loop(builder, length, True, carried, body)
    pairs = zip(rows, stacked, strict=True)
    return [*last, *(builder.call("aten::stack", items, of=each.type) for items, each in pairs)]
