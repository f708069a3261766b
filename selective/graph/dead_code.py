"""Drops the nodes that neither the outputs nor any side effect depend on."""

from __future__ import annotations

from functools import cache

from selective.graph.ir import IF, LOOP, Argument, Graph, Node, Value, family_of, values_in
from selective.graph.schemas import Schemas

_ALWAYS_KEPT = ("prim::Enter", "prim::Exit", "prim::CallMethod", "prim::fork")


def drop_dead_nodes(graph: Graph, schemas: Schemas) -> None:
    """Changes the graph in place. An `If` or a `Loop` also loses the outputs that nothing uses."""
    _Liveness(graph, schemas).sweep(graph)


@cache
def has_effect(operator: str, schemas: Schemas) -> bool:
    schema = schemas.get(operator)
    if operator in _ALWAYS_KEPT or (schema and schema.writes_anything):
        return True
    if schema is None and not operator.startswith(("aten::", "higher_order::", "prim::")):
        # Nothing says what a custom operator does.
        return True
    # Dropping a draw would change every later one.
    overloads = schemas.overloads(family_of(operator))
    return any(each.type.startswith("Generator") for one in overloads for each in one.parameters)


class _Liveness:
    def __init__(self, graph: Graph, schemas: Schemas) -> None:
        self._makers: dict[Value, tuple[Node, int]] = {}
        self._owners: dict[Node, Node] = {}
        self._values: set[Value] = set()
        self._nodes: set[Node] = set()
        self._pending: list[Argument] = list(graph.outputs)

        for node in graph.walk():
            for index, value in enumerate(node.outputs):
                self._makers[value] = (node, index)
            for block in node.blocks:
                self._owners.update(dict.fromkeys(block.nodes, node))
            if node.operator == LOOP:
                for index, value in enumerate(node.blocks[0].inputs[1:]):
                    self._makers[value] = (node, index)
            is_control = node.operator in (IF, LOOP)
            if not is_control and (not node.outputs or has_effect(node.operator, schemas)):
                self._keep(node)
        while self._pending:
            for value in values_in([self._pending.pop()]):
                if value not in self._values:
                    self._use(value)

    def _use(self, value: Value) -> None:
        self._values.add(value)
        if value not in self._makers:
            return
        node, index = self._makers[value]
        self._keep(node)
        if node.operator == IF:
            self._pending += [block.outputs[index] for block in node.blocks]
        elif node.operator == LOOP:
            body = node.blocks[0]
            self._pending += [node.outputs[index], node.arguments[2 + index]]
            self._pending.append(body.outputs[1 + index])

    def _keep(self, start: Node) -> None:
        node: Node | None = start
        while node and node not in self._nodes:
            self._nodes.add(node)
            if node.operator == LOOP:
                self._pending += [*node.arguments[:2], node.blocks[0].outputs[0]]
            else:
                self._pending += node.arguments
                if node.operator != IF:
                    self._pending += [each for block in node.blocks for each in block.outputs]
            node = self._owners.get(node)

    def sweep(self, graph: Graph) -> None:
        graph.nodes = [node for node in graph.nodes if node in self._nodes]
        for node in graph.nodes:
            for block in node.blocks:
                self.sweep(block)
            if node.operator in (IF, LOOP):
                self._drop_unused_outputs(node)

    def _drop_unused_outputs(self, node: Node) -> None:
        used = [index for index, value in enumerate(node.outputs) if value in self._values]
        node.outputs = tuple(node.outputs[index] for index in used)
        if node.operator == IF:
            for block in node.blocks:
                block.outputs = [block.outputs[index] for index in used]
            return
        body, with_first = node.blocks[0], [0, *(index + 1 for index in used)]
        node.arguments = (node.arguments[0], *(node.arguments[1 + index] for index in with_first))
        body.inputs = [body.inputs[index] for index in with_first]
        body.outputs = [body.outputs[index] for index in with_first]
