"""Work on weights alone is done now, where the result takes their place in the file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from selective.compiler.passes.strides import SEE_MEMORY
from selective.graph.aliasing import Aliasing
from selective.graph.arrays import array_of, computed_weight, layout_of
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, Storage, Value, Weight, leaves_in, short_name
from selective.graph.module import Module
from selective.graph.schemas import Schemas

# Only those that IEEE 754 rounds in one way, so that the result is PyTorch's to the last bit.
_FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "add": np.add,
    "div": np.divide,
    "mul": np.multiply,
    "neg": np.negative,
    "sqrt": np.sqrt,
    "sub": np.subtract,
}
_RIGHT_FACTORS = {"aten::mm": 1, "aten::matmul": 1, "aten::addmm": 2}


def fold_constants(module: Module, schemas: Schemas) -> Module:
    """A weight that something else uses too is left alone, so the file never grows."""
    everything = (each for method in module.methods for each in _operands(method.graph))
    uses = Counter[Storage | Value](
        each.storage if isinstance(each, Weight) else each
        for each in everything
        if isinstance(each, Weight | Value)
    )

    def fold(graph: Graph) -> Graph:
        if any(short_name(node.operator) in SEE_MEMORY for node in graph.walk()):
            return graph
        aliasing = Aliasing(graph, schemas)

        def folded(builder: Builder, node: Node) -> Sequence[Argument] | None:
            if node.operator in _RIGHT_FACTORS:
                return _with_dense_columns(builder, node, uses)
            if aliasing.is_written(node.outputs) or aliasing.is_seen_outside(node.outputs):
                return None
            if weight := _computed(node, uses):
                uses[weight.storage] = uses[node.outputs[0]]
            return [weight] if weight else None

        return rewritten(graph, schemas, folded)

    return module.with_graphs(fold)


def _operands(graph: Graph) -> Iterator[Argument]:
    yield from leaves_in(graph.outputs)
    for node in graph.walk():
        yield from leaves_in((*node.arguments, *(each for b in node.blocks for each in b.outputs)))


def _computed(node: Node, uses: Counter[Storage | Value]) -> Weight | None:
    name, _, overload = node.operator.removeprefix("aten::").partition(".")
    if name not in _FUNCTIONS or overload not in ("", "Tensor", "Scalar"):
        return None
    # The third is the factor of `add` and `sub`.
    operands, weights = node.arguments[:2], [a for a in node.arguments if isinstance(a, Weight)]
    is_plain = all(isinstance(each, Weight) or type(each) in (int, float) for each in operands)
    if not (weights and is_plain and node.arguments[2:] in ((), (1,))):
        return None
    if any(each.type.dtype != "Float" or uses[each.storage] != 1 for each in weights):
        return None
    try:
        shape = np.broadcast_shapes(*(layout_of(each)[0] for each in weights))
    except ValueError:
        return None
    if prod(shape) * 4 > sum(_bytes_of(each) for each in weights):
        return None

    def make() -> np.ndarray:
        with np.errstate(all="ignore"):
            arrays = (
                array_of(each) if isinstance(each, Weight) else np.array(each, np.float32)
                for each in operands
            )
            return _FUNCTIONS[name](*arrays)

    return computed_weight("Float", shape, make, weights[0].name)


def _bytes_of(weight: Weight) -> int:
    shape, strides, _ = layout_of(weight)
    distinct = prod(size for size, step in zip(shape, strides, strict=True) if step)
    return min(distinct * 4, weight.storage.size)


def _with_dense_columns(
    builder: Builder, node: Node, uses: Counter[Storage | Value]
) -> Sequence[Argument] | None:
    """The runtime reads such a factor where it lies, and would pack a copy of any other."""
    place = _RIGHT_FACTORS[node.operator]
    right = node.arguments[place]
    if not isinstance(right, Weight) or right.type.dtype != "Float" or uses[right.storage] != 1:
        return None
    shape, strides, _ = layout_of(right)
    if len(shape) != 2 or strides[0] == 1 or prod(shape) * 4 > _bytes_of(right):
        return None
    turned = computed_weight("Float", shape[::-1], lambda: array_of(right).T, right.name)
    weight = replace(turned, type=replace(turned.type, shape=shape, strides=(1, shape[0])))
    arguments = (*node.arguments[:place], weight, *node.arguments[place + 1 :])
    builder.graph.nodes.append(replace(node, arguments=arguments))
    return node.outputs
