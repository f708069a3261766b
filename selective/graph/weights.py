"""Finding and replacing the weights that stand in a graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from selective.graph.ir import Argument, Graph, Weight, leaves_in


def leaves_of(graph: Graph) -> Iterator[Argument]:
    """Every argument and output, with the items of each list in its place."""

    def arguments(block: Graph) -> Iterator[Argument]:
        for node in block.nodes:
            yield node.arguments
            for inner in node.blocks:
                yield from arguments(inner)
        yield from block.outputs

    return leaves_in(arguments(graph))


def weights_in(graph: Graph) -> list[Weight]:
    """Each once, in the order of first use."""
    return list(dict.fromkeys(each for each in leaves_of(graph) if isinstance(each, Weight)))


def map_weights(graph: Graph, change: Callable[[Weight], Argument]) -> Graph:
    return map_leaves(graph, lambda each: change(each) if isinstance(each, Weight) else each)


def map_leaves(graph: Graph, change: Callable[[Argument], Argument]) -> Graph:
    def changed(arguments: Iterable[Argument]) -> tuple[Argument, ...]:
        return tuple(changed(e) if isinstance(e, tuple) else change(e) for e in arguments)

    nodes = [
        replace(
            node,
            arguments=changed(node.arguments),
            blocks=tuple(map_leaves(block, change) for block in node.blocks),
        )
        for node in graph.nodes
    ]
    return Graph(list(graph.inputs), nodes, list(changed(graph.outputs)))
