"""A whole model in the IR: its methods, and what it keeps between calls."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Union

from selective.core.profile import Pairs
from selective.graph.ir import Graph, Storage, Weight

Stored = Union[Weight, "Instance", bool, int, float, complex, str, None]


@dataclass(eq=False)
class Instance:
    class_name: str
    """Such as `__torch__.Net`."""
    attributes: dict[str, Stored] = field(default_factory=dict)


@dataclass(frozen=True)
class Method:
    name: str
    graph: Graph
    """Its first input is the object, and it has one output. The inputs are named."""
    defaults: tuple[Stored, ...] = ()
    """Of the last arguments."""


@dataclass(frozen=True)
class Module:
    root: Instance
    """It holds the state. A `Weight` that stands in a graph is never written to."""
    methods: tuple[Method, ...]
    extra_files: Mapping[str, Storage] = field(default_factory=dict)
    input_dtypes: Pairs = frozenset()
    """Those that the methods insist on, by `METHOD.N` for the Nth argument."""

    def with_graphs(self, change: Callable[[Graph], Graph]) -> Module:
        methods = (replace(each, graph=change(each.graph)) for each in self.methods)
        return replace(self, methods=tuple(methods))
