"""Rewrites a graph so that no operator writes to a tensor."""

from selective.graph.functionalize.rewrite import Functionalized, functionalize
from selective.graph.functionalize.views import ViewSequence, ViewStep

__all__ = ["Functionalized", "ViewSequence", "ViewStep", "functionalize"]
