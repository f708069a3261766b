"""Drops the None that a newer PyTorch's bytecode gives for an argument which 2.6.0 lacks."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, Value
from selective.graph.schemas import Schemas


def drop_newer_arguments(graph: Graph, schemas: Schemas, *, known: Collection[str]) -> Graph:
    """As cpp/newer_arguments.cpp does, for the `known` operators. Others are refused later."""

    def rule(builder: Builder, node: Node) -> Sequence[Argument] | None:
        if node.operator not in known or len(node.surplus) != 1:
            return None
        if isinstance(last := node.arguments[-1], Value):
            message = f"{node.operator} is given an argument that only a newer PyTorch has"
            builder.require(builder.call("aten::__is__", last, None), lambda: message)
        elif last is not None:
            return None
        builder.graph.nodes.append(replace(node, arguments=node.arguments[:-1], surplus=()))
        return node.outputs

    return rewritten(graph, schemas, rule)
