"""A trace packs a submodule's results into a tuple only to unpack them, which hides them."""

from __future__ import annotations

from collections.abc import Sequence

from selective.graph.builder import Builder, rewritten
from selective.graph.ir import TUPLE, Argument, Graph, Node, Value
from selective.graph.schemas import Schemas


def unpack_tuples(graph: Graph, schemas: Schemas) -> Graph:
    made: dict[Argument, tuple[Argument, ...]] = {}

    def items(_: Builder, node: Node) -> Sequence[Argument] | None:
        if node.operator == TUPLE and all(isinstance(each, Value) for each in node.arguments):
            made[node.outputs[0]] = node.arguments
        found = made.get(node.arguments[0]) if node.operator == "prim::TupleUnpack" else None
        return found if found and len(found) == len(node.outputs) else None

    return rewritten(graph, schemas, items)
