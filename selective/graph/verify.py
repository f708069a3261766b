"""What must hold of a graph between passes."""

from __future__ import annotations

from collections.abc import Iterable

from selective.graph.ir import IF, LOOP, Argument, Graph, Node, Value, values_in
from selective.graph.schemas import Schemas


def verify_graph(graph: Graph, schemas: Schemas) -> None:
    """Raises `ValueError`."""
    visible: set[Value] = set()
    made: set[Value] = set()

    def define(values: Iterable[Value]) -> None:
        for value in values:
            if value in made:
                raise ValueError(f"the value {value.name!r} is made twice")
            made.add(value)
            visible.add(value)

    def use(arguments: Iterable[Argument]) -> None:
        for value in values_in(arguments):
            if value not in visible:
                raise ValueError(f"the value {value.name!r} is used where it does not exist")

    def visit(block: Graph) -> None:
        define(block.inputs)
        for node in block.nodes:
            use(node.arguments)
            if not _is_well_formed(node, schemas):
                raise ValueError(f"{node.describe()} has the wrong number of arguments or results")
            for inner in node.blocks:
                visit(inner)
            define(node.outputs)
        use(block.outputs)
        visible.difference_update(block.inputs, *(node.outputs for node in block.nodes))

    visit(graph)


def _is_well_formed(node: Node, schemas: Schemas) -> bool:
    arguments, outputs = len(node.arguments), len(node.outputs)
    shapes = [(len(block.inputs), len(block.outputs)) for block in node.blocks]
    if node.operator == IF:
        return arguments == 1 and shapes == [(0, outputs)] * 2
    if node.operator == LOOP:
        return arguments == outputs + 2 and shapes == [(outputs + 1, outputs + 1)]
    schema = schemas.get(node.operator)
    if schema is None or schema.is_variadic:
        return True
    results = [each.type for each in schema.results]
    is_spread = len(results) == 1 and results[0].endswith(("[]", "..."))
    return arguments == len(schema.parameters) + len(node.surplus) and (
        is_spread or outputs == len(results)
    )
