"""A view of a weight becomes a weight: the same bytes, with other sizes and strides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from selective.core.dtypes import parse_dtype
from selective.graph.aliasing import Aliasing
from selective.graph.arrays import contiguous_strides, layout_of
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, Weight, all_numbers
from selective.graph.schemas import Schemas

_Dims = list[tuple[int, int]]
"""The size and the stride of each dimension."""


def fold_weight_views(graph: Graph, schemas: Schemas) -> Graph:
    aliasing = Aliasing(graph, schemas)

    def folded(_: Builder, node: Node) -> Sequence[Argument] | None:
        weight = node.arguments[0] if node.arguments else None
        if not isinstance(weight, Weight) or aliasing.is_written(node.outputs):
            return None
        if parse_dtype(weight.type.dtype or "").is_quantized:
            return None
        shape, strides, offset = layout_of(weight)
        try:
            found = _viewed(node, list(zip(shape, strides, strict=True)))
        except IndexError:
            # The call is wrong, and says so if it ever runs.
            return None
        if found is None:
            return None
        dims, skipped = found
        shape, strides = tuple(size for size, _ in dims), tuple(step for _, step in dims)
        of = replace(weight.type, shape=shape, strides=strides, offset=offset + skipped)
        return [replace(weight, type=of)]

    return rewritten(graph, schemas, folded)


def _viewed(node: Node, dims: _Dims) -> tuple[_Dims, int] | None:
    """The view's dimensions, and how many elements it starts after its base."""
    match node.operator.removeprefix("aten::"), node.arguments[1:]:
        case "t", [] if len(dims) == 2:
            return dims[::-1], 0
        case "numpy_T" | "numpy_T.a", []:
            return dims[::-1], 0
        case "mT" | "mT.a", []:
            return [*dims[:-2], dims[-1], dims[-2]], 0
        case "transpose.int" | "swapaxes" | "swapdims", [int(first), int(second)]:
            dims[first], dims[second] = dims[second], dims[first]
            return dims, 0
        case "permute", [order] if (places := all_numbers(order)) is not None:
            is_whole = sorted(range(len(dims))[each] for each in places) == [*range(len(dims))]
            return ([dims[each] for each in places], 0) if is_whole else None
        case "unsqueeze", [int(dim)]:
            dim = range(len(dims) + 1)[dim]
            dims.insert(dim, (1, prod(dims[dim]) if dim < len(dims) else 1))
            return dims, 0
        case "select.int", [int(dim), int(index)]:
            size, step = dims.pop(dim)
            return dims, range(size)[index] * step
        case "slice.Tensor", [int(dim), int() | None as start, int() | None as end, int(gap)]:
            size, step = dims[dim]
            if gap < 1 or not (taken := range(size)[start:end:gap]):
                return None
            dims[dim] = (len(taken), step * min(gap, size))
            return dims, taken.start * step
        case "view" | "reshape", [sizes] if (shape := all_numbers(sizes)) is not None:
            return _reshaped(dims, shape)
        case "flatten.using_ints", [0, -1]:
            return _reshaped(dims, (-1,))
    return None


def _reshaped(dims: _Dims, shape: tuple[int, ...]) -> tuple[_Dims, int] | None:
    sizes = [size for size, _ in dims]
    count, given = prod(sizes), prod(size for size in shape if size != -1)
    if count == 0 or given < 1 or shape.count(-1) > 1 or min(shape, default=0) < -1:
        return None
    shape = tuple(count // given if size == -1 else size for size in shape)
    steps = contiguous_strides(sizes)
    is_dense = all(size == 1 or own == step for (size, own), step in zip(dims, steps, strict=True))
    if not is_dense or prod(shape) != count:
        return None
    return list(zip(shape, contiguous_strides(shape), strict=True)), 0
