"""Drops the work that nothing depends on."""

from __future__ import annotations

from selective.graph.builder import rewritten
from selective.graph.dead_code import drop_dead_nodes
from selective.graph.ir import Graph
from selective.graph.schemas import Schemas


def drop_dead_code(graph: Graph, schemas: Schemas) -> Graph:
    copy = rewritten(graph, schemas, lambda *_: None)
    drop_dead_nodes(copy, schemas)
    return copy
