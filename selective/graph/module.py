"""A whole model in the IR: its methods, and what it keeps between calls."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Union

from selective.core.profile import Pairs
from selective.graph.ir import Graph, Storage, Weight

Plain = bool | int | float | complex | str | None
Stored = Union[
    Plain, Weight, "Special", "Instance", "Device", "Listed", "Keyed", tuple["Stored", ...]
]


@dataclass(frozen=True)
class Device:
    name: str


@dataclass(frozen=True, eq=False)
class Special:
    """A tensor that is more than its weight."""

    weight: Weight
    requires_grad: bool = False
    scheme: str = ""
    """Of a quantized one, such as `per_tensor_affine`."""
    settings: tuple[Stored, ...] = ()
    """A scale and a zero point, or those of each channel and an axis."""


@dataclass(eq=False)
class Listed:
    type_name: str
    """Such as `List[int]`."""
    items: list[Stored]


@dataclass(eq=False)
class Keyed:
    type_name: str
    items: list[tuple[Stored, Stored]]


@dataclass(eq=False)
class Instance:
    class_name: str
    """Such as `__torch__.Net`."""
    attributes: dict[str, Stored] = field(default_factory=dict)
    restored_from: tuple[Stored] | None = None
    """What its `__setstate__` is given, which then makes the attributes."""


@dataclass(frozen=True)
class Method:
    name: str
    graph: Graph
    """Its first input is the object, and it has one output. The inputs are named."""
    defaults: tuple[Stored, ...] = ()
    """Of the last arguments."""
    owner: str = ""
    """The class that it is named after, if that may not be the module's."""
    result: str = ""
    """The type that it is declared to return, if not that of its output."""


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


def held_by(values: Iterable[object], skipped: Collection[Instance] = ()) -> Iterator[object]:
    """The values, and all that they hold at any depth, each once."""
    pending, seen = list(values), set()
    while pending:
        value = pending.pop()
        if id(value) in seen or (isinstance(value, Instance) and value in skipped):
            continue
        seen.add(id(value))
        yield value
        match value:
            case Instance():
                pending += value.restored_from or value.attributes.values()
            case Special():
                pending += (value.weight, *value.settings)
            case Listed() | Keyed():
                pending += value.items
            case tuple():
                pending += value
