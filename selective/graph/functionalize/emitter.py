"""Appends the nodes of a rewritten graph."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from functools import lru_cache

from selective.graph.functionalize.relations import copying_variant
from selective.graph.ir import INT, INTS, TENSOR, Argument, Location, Node, Type, Value
from selective.graph.schemas import Schemas

_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "mul": operator.mul,
    "floordiv": operator.floordiv,
    "remainder": operator.mod,
}


@lru_cache(maxsize=4096)
def without_layout(of: Type) -> Type:
    """Strides describe the original program: a copy of a view has other ones."""
    return Type(of.name, of.dtype, of.shape)


class Emitter:
    def __init__(self, nodes: list[Node], schemas: Schemas, *, keep_views: bool) -> None:
        self.nodes = nodes
        self.schemas = schemas
        self.keep_views = keep_views
        self._location: Location | None = None
        self._reason = ""

    def because(self, reason: str, location: Location | None) -> None:
        """Sets the reason and the location of the nodes that follow."""
        self._reason, self._location = reason, location

    def node(
        self, name: str, arguments: tuple[Argument, ...], types: Iterable[Type]
    ) -> tuple[Value, ...]:
        """Arguments that are left off take their defaults."""
        arguments += self.schemas[name].defaults[len(arguments) :]
        outputs = tuple(Value(without_layout(each)) for each in types)
        self.nodes.append(Node(name, arguments, outputs, self._location, reason=self._reason))
        return outputs

    def call(self, name: str, *arguments: Argument, of: Type = TENSOR) -> Value:
        return self.node(name, arguments, (of,))[0]

    def view_operator(self, name: str) -> str:
        """The view itself, or its `_copy` operator if views are being removed."""
        copy = None if self.keep_views else copying_variant(self.schemas[name], self.schemas)
        return copy.name if copy else name

    def view(self, name: str, *arguments: Argument, of: Type = TENSOR) -> Value:
        return self.call(self.view_operator(name), *arguments, of=of)

    def sizes(self, tensor: Value) -> Argument:
        if tensor.type.shape is None:
            return self.call("aten::size", tensor, of=INTS)
        return tuple(self.size(tensor, dim) for dim in range(len(tensor.type.shape)))

    def size(self, tensor: Value, dim: Argument) -> Argument:
        if tensor.type.shape is None or not isinstance(dim, int):
            return self.call("aten::size.int", tensor, dim, of=INT)
        size = tensor.type.shape[dim]
        if isinstance(size, int):
            return size
        return self.call("aten::sym_size.int", tensor, dim, of=INT)

    def compute(self, name: str, left: Argument, right: Argument) -> Argument:
        """Arithmetic on sizes, which needs a node only if one of them is not yet known."""
        if isinstance(left, int) and isinstance(right, int):
            return _ARITHMETIC[name](left, right)
        return self.call(f"aten::{name}.int", left, right, of=INT)
