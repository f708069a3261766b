"""What a tensor's strides allow. Symbolic sizes count as they were for the example inputs."""

from __future__ import annotations

from math import prod

from selective.graph.ir import Size, Symbol, Type, all_numbers


def examples(sizes: tuple[Size, ...] | None) -> tuple[int, ...] | None:
    if sizes is None:
        return None
    return all_numbers(tuple(size.example if isinstance(size, Symbol) else size for size in sizes))


def contiguous_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(prod(max(size, 1) for size in shape[dim + 1 :]) for dim in range(len(shape)))


def is_contiguous(of: Type) -> bool | None:
    """None when the type does not say."""
    shape, strides = examples(of.shape), examples(of.strides)
    if shape is None or strides is None:
        return None
    dims = zip(shape, strides, contiguous_strides(shape), strict=True)
    return 0 in shape or all(size == 1 or stride == dense for size, stride, dense in dims)


def can_view(before: Type, after: Type) -> bool | None:
    """Whether `reshape` gives a view. None when the types do not say."""
    shape, strides, wanted = examples(before.shape), examples(before.strides), examples(after.shape)
    if is_contiguous(before):
        return True
    if shape is None or strides is None or wanted is None:
        return None
    # Dimensions that lie one after the other in memory form a run. No new one may span two runs.
    dims = [(size, stride) for size, stride in zip(shape, strides, strict=True) if size != 1]
    run_ends = {
        prod(size for size, _ in dims[: index + 1])
        for index in range(len(dims) - 1)
        if dims[index][1] != prod(dims[index + 1])
    }
    return run_ends <= {prod(wanted[: index + 1]) for index in range(len(wanted))}
