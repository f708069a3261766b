"""Making a graph node by node, and making one from another."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from selective.core.dtypes import parse_dtype
from selective.graph.ir import (
    IF,
    RAISE,
    Argument,
    Graph,
    Location,
    Node,
    Type,
    Value,
    map_values,
    type_of,
)
from selective.graph.schemas import Schemas


class Builder:
    def __init__(self, schemas: Schemas, graph: Graph | None = None) -> None:
        self.schemas = schemas
        self.graph = graph or Graph()
        """The graph or block that nodes are added to."""
        self.location: Location | None = None
        """Of the nodes that follow."""

    def node(
        self,
        operator: str,
        arguments: Iterable[Argument],
        types: Iterable[Type] = (),
        blocks: Iterable[Graph] = (),
    ) -> tuple[Value, ...]:
        """Arguments that are left off take their defaults."""
        given = tuple(arguments)
        if schema := self.schemas.get(operator):
            given += schema.defaults[len(given) :]
        outputs = tuple(map(Value, types))
        self.graph.nodes.append(Node(operator, given, outputs, self.location, tuple(blocks)))
        return outputs

    def call(self, operator: str, *arguments: Argument, of: Type | None = None) -> Value:
        """For an operator with one result, which has the schema's type unless `of` says more."""
        of = of or Type(self.schemas[operator].results[0].type.replace("SymInt", "int"))
        return self.node(operator, arguments, [of])[0]

    def cast(self, tensor: Argument, dtype: str) -> Argument:
        if type_of(tensor).dtype == dtype:
            return tensor
        of = Type("Tensor", dtype, type_of(tensor).shape)
        return self.call("aten::to.dtype", tensor, parse_dtype(dtype).number, of=of)

    @contextmanager
    def block(self, *inputs: Value) -> Iterator[Graph]:
        """Meanwhile, nodes go into a new block."""
        outer, self.graph = self.graph, Graph(list(inputs))
        try:
            yield self.graph
        finally:
            self.graph = outer

    def choose(
        self, condition: Argument, then: Callable[[], Argument], otherwise: Callable[[], Argument]
    ) -> Value:
        """Each function adds the nodes of its own case."""
        blocks = []
        for case in (then, otherwise):
            with self.block() as block:
                block.outputs.append(case())
            blocks.append(block)
        first, second = (type_of(block.outputs[0]) for block in blocks)
        return self.node(IF, [condition], [first if first == second else Type(first.name)], blocks)[
            0
        ]

    def require(self, condition: Argument, message: Callable[[], Argument]) -> None:
        """Raises an error when the model runs, unless the condition holds."""
        with self.block() as failing:
            self.node(RAISE, [message(), None])
        self.node(IF, [condition], blocks=[Graph(), failing])

    def inline(self, block: Graph, operands: Iterable[Argument]) -> list[Argument]:
        """Adds a copy of the block's nodes, and gives its outputs."""
        return self._copy(block, dict(zip(block.inputs, operands, strict=True)))

    def _copy(self, block: Graph, names: dict[Value, Argument]) -> list[Argument]:
        def renewed(values: Sequence[Value]) -> tuple[Value, ...]:
            fresh = tuple(Value(each.type, each.name) for each in values)
            names.update(zip(values, fresh, strict=True))
            return fresh

        for node in block.nodes:
            blocks = []
            for inner in node.blocks:
                with self.block(*renewed(inner.inputs)) as copy:
                    copy.outputs = self._copy(inner, names)
                blocks.append(copy)
            arguments, outputs = _renamed(node.arguments, names), renewed(node.outputs)
            self.graph.nodes.append(
                replace(node, arguments=arguments, outputs=outputs, blocks=tuple(blocks))
            )
        return list(_renamed(block.outputs, names))


Rule = Callable[[Builder, Node], Sequence[Argument] | None]
"""Adds the nodes that replace one, and gives what stands for its outputs. None keeps it."""


def rewritten(graph: Graph, schemas: Schemas, rule: Rule) -> Graph:
    """A new graph. The rule sees each node in order, after its blocks, with its new arguments."""
    builder, names = Builder(schemas), dict[Value, Argument]()

    def rewrite(old: Graph) -> Graph:
        with builder.block(*old.inputs) as new:
            for node in old.nodes:
                arguments = _renamed(node.arguments, names) if names else node.arguments
                if node.blocks or any(
                    a is not b and a != b for a, b in zip(arguments, node.arguments, strict=True)
                ):
                    blocks = tuple(map(rewrite, node.blocks))
                    node = replace(node, arguments=arguments, blocks=blocks)
                builder.location = node.location
                if (outputs := rule(builder, node)) is None:
                    new.nodes.append(node)
                else:
                    names.update(zip(node.outputs, outputs, strict=True))
            new.outputs = list(_renamed(old.outputs, names))
        return new

    return rewrite(graph)


def _renamed(arguments: Iterable[Argument], names: dict[Value, Argument]) -> tuple[Argument, ...]:
    return map_values(arguments, lambda value: names.get(value, value))
