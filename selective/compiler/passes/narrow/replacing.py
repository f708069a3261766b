"""Puts narrow weights in place of a module's own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from selective.compiler.passes.narrow_weights import HALVES, Narrow, transposed
from selective.graph.builder import Builder
from selective.graph.ir import Argument, Graph, Weight
from selective.graph.module import Module
from selective.graph.schemas import Schemas
from selective.graph.weights import map_weights, weights_in


class Replacement(NamedTuple):
    narrow: Narrow
    is_turned: bool
    """Whether the original has a column for each output."""


def with_replaced_weights(
    module: Module, schemas: Schemas, find: Callable[[Weight], Replacement | None]
) -> Module:
    @cache
    def narrow_weight(old: Weight) -> Weight | None:
        if old.type.dtype not in ("Float", *HALVES) or not (found := find(old)):
            return None
        named = replace(found.narrow, values=replace(found.narrow.values, name=old.name))
        return transposed(named.weight) if found.is_turned else named.weight

    def replaced(graph: Graph) -> Graph:
        casts = Builder(schemas)
        new: dict[Weight, Argument] = {
            old: casts.cast(narrow, old.type.dtype or "")
            for old in weights_in(graph)
            if (narrow := narrow_weight(old))
        }
        graph = map_weights(graph, lambda each: new.get(each, each))
        return Graph(graph.inputs, [*casts.graph.nodes, *graph.nodes], graph.outputs)

    return module.with_graphs(replaced)
