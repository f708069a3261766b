"""Where each value is last needed, so that the interpreter can free it there."""

from __future__ import annotations

from collections import defaultdict

from selective.graph.ir import Graph, Node, Value, values_in


def last_uses(graph: Graph) -> dict[Node | Graph, list[Value]]:
    """The values that end with each node, or with the outputs of each block.

    A value that a block takes from outside lasts until the end of the node that has the block.
    One that is never used is not here.
    """
    depths: dict[Value, int] = {}
    last: dict[Value, Node | Graph] = {}

    def visit(block: Graph, around: tuple[Node, ...]) -> None:
        def use(user: Node | Graph, values: tuple[Value, ...]) -> None:
            for value in values:
                last[value] = (*around, user)[depths[value]]

        depths.update(dict.fromkeys(block.inputs, len(around)))
        for node in block.nodes:
            use(node, tuple(values_in(node.arguments)))
            for inner in node.blocks:
                visit(inner, (*around, node))
            depths.update(dict.fromkeys(node.outputs, len(around)))
        use(block, tuple(values_in(block.outputs)))

    visit(graph, ())
    ending = defaultdict(list)
    for value, user in last.items():
        ending[user].append(value)
    return dict(ending)
