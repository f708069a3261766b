"""A weight that is a view of a larger tensor is stored without the rest of that tensor."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import partial
from math import prod

from selective.compiler.passes.strides import SEE_MEMORY
from selective.graph.aliasing import Aliasing
from selective.graph.arrays import array_of, computed_weight, itemsize_of, layout_of
from selective.graph.ir import Argument, Storage, Weight, short_name
from selective.graph.module import Module
from selective.graph.schemas import Schemas
from selective.graph.weights import map_weights, weights_in


def compact_weights(module: Module, schemas: Schemas) -> Module:
    views: defaultdict[Storage, dict[object, Weight]] = defaultdict(dict)
    pinned: set[Storage] = set()
    for graph in (method.graph for method in module.methods):
        weights = weights_in(graph)
        for weight in weights:
            views[weight.storage].setdefault(weight.type, weight)
        seen = tuple(n.arguments[0] for n in graph.walk() if short_name(n.operator) in SEE_MEMORY)
        if seen:
            aliasing = Aliasing(graph, schemas)
            pinned.update(each.storage for each in weights if aliasing.may_share(each, seen))
    for storage, own in views.items():
        needed = sum(prod(_distinct_shape(each)) * itemsize_of(each) for each in own.values())
        if needed < storage.size and storage not in pinned:
            own.update({key: _compacted(each) for key, each in own.items()})

    def stored(weight: Weight) -> Argument:
        return views[weight.storage][weight.type]

    return module.with_graphs(partial(map_weights, change=stored))


def _distinct_shape(weight: Weight) -> tuple[int, ...]:
    """An expanded dimension holds one value."""
    shape, strides, _ = layout_of(weight)
    return tuple(size if step else min(size, 1) for size, step in zip(shape, strides, strict=True))


def _compacted(weight: Weight) -> Weight:
    shape, strides, _ = layout_of(weight)
    distinct = replace(weight, type=replace(weight.type, shape=_distinct_shape(weight)))
    dense = computed_weight(
        weight.type.dtype or "", _distinct_shape(weight), lambda: array_of(distinct), weight.name
    )
    steps = tuple(new if old else 0 for old, new in zip(strides, layout_of(dense)[1], strict=True))
    return replace(dense, type=replace(dense.type, shape=shape, strides=steps))
