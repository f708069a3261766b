"""A static quantiser rounds after every step. Here each value is rounded once, and late."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from selective.compiler.passes.narrow_weights import ROUND
from selective.compiler.passes.own.facts import Facts
from selective.graph.aliasing import Aliasing, may_write
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, Value
from selective.graph.schemas import Schemas


def simplify_roundings(graph: Graph, schemas: Schemas) -> Graph:
    if not any(node.operator == ROUND for node in graph.walk()):
        return graph
    aliasing = Aliasing(graph, schemas)
    uses = Facts.of(graph).uses
    roundings: dict[tuple[Graph, Argument], tuple[Argument, ...]] = {}
    """The arguments that each rounded value of a block came from, since the last write."""

    def simpler(builder: Builder, node: Node) -> Sequence[Argument] | None:
        if node.blocks or may_write(node, schemas):
            roundings.clear()
        given = node.arguments[0] if node.arguments else None
        if isinstance(given, Value) and (earlier := roundings.get((builder.graph, given))):
            source, *rounding = earlier
            if node.operator == ROUND and list(node.arguments[1:]) == rounding:
                both = (given, *node.outputs)
                if not (aliasing.is_written(both) or aliasing.is_seen_outside(both)):
                    return [given]
            elif node.operator == "aten::clone" and node.arguments[1] is None:
                node = replace(node, operator=ROUND, arguments=earlier)
            elif node.operator == "aten::max_pool2d" and uses[given] == 1:
                # Rounding keeps the order of values, and there are fewer of them afterwards.
                of = node.outputs[0].type
                pooled = builder.call(node.operator, source, *node.arguments[1:], of=of)
                node = replace(node, operator=ROUND, arguments=(pooled, *rounding))
        if node.operator == ROUND:
            roundings[builder.graph, node.outputs[0]] = node.arguments
        builder.graph.nodes.append(node)
        return node.outputs

    return rewritten(graph, schemas, simpler)
