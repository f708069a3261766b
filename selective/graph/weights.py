"""Finding and replacing the weights that stand in a graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from selective.graph.ir import Argument, Graph, Weight, leaves_in


def weights_in(graph: Graph) -> list[Weight]:
    """Each once, in the order of first use."""

    def arguments(block: Graph) -> Iterator[Argument]:
        for node in block.nodes:
            yield node.arguments
            for inner in node.blocks:
                yield from arguments(inner)
        yield from block.outputs

    used = leaves_in(arguments(graph))
    return list(dict.fromkeys(each for each in used if isinstance(each, Weight)))


def map_weights(graph: Graph, change: Callable[[Weight], Argument]) -> Graph:
    def changed(arguments: Iterable[Argument]) -> tuple[Argument, ...]:
        return tuple(
            change(each)
            if isinstance(each, Weight)
            else (changed(each) if isinstance(each, tuple) else each)
            for each in arguments
        )

    nodes = [
        replace(
            node,
            arguments=changed(node.arguments),
            blocks=tuple(map_weights(block, change) for block in node.blocks),
        )
        for node in graph.nodes
    ]
    return Graph(list(graph.inputs), nodes, list(changed(graph.outputs)))
