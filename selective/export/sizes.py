"""Which sizes of a method's arguments export is asked to leave open."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal
from unittest.mock import patch

import torch
import torch.fx.experimental._config
from torch.export import Dim, dynamic_shapes

from selective.core.errors import InputError
from selective.export.methods import Method
from selective.export.values import Arguments

Sizes = Literal["any", "from two", "fixed"]
"""By default, export assumes that no size is 0 or 1, and silently drops the branches for those."""

_CONFIG: Any = torch.fx.experimental._config
# PyTorch 2.6 has neither.
_TAKES_ANY_SIZE = hasattr(_CONFIG, "backed_size_oblivious")
_TAKES_INTEGERS = hasattr(dynamic_shapes, "_IntWrapper")
SIZES: tuple[Sizes, ...] = (
    ("any", "from two", "fixed") if _TAKES_ANY_SIZE else ("from two", "fixed")
)
"""The most general first."""


@contextmanager
def assuming(sizes: Sizes) -> Iterator[None]:
    if sizes != "any":
        yield
        return
    # To foresee a convolution's layout, export would ask whether each size is 1. The runtime
    # chooses that for itself.
    layout = patch.object(
        torch._C, "_conv_determine_backend_memory_format", lambda *_: torch.contiguous_format
    )
    with _CONFIG.patch(backed_size_oblivious=True), layout:
        yield


def specs_of(method: Method, given: Arguments, sizes: Sizes, shapes: Any) -> list[Any]:
    """For each leaf, its part of `dynamic_shapes`. A size of 1 has a program of its own."""
    specs: list[Any] = []
    for leaf, asked in _with_specs(method, given, shapes):
        if sizes == "fixed":
            specs.append(None)
        elif isinstance(leaf, torch.Tensor):
            dims = dict.fromkeys(range(leaf.ndim), Dim.AUTO) if shapes is None else asked
            specs.append({dim: each for dim, each in dims.items() if leaf.shape[dim] > 1} or None)
        else:
            is_open = shapes is None and type(leaf) is int and _TAKES_INTEGERS
            specs.append(Dim.AUTO if is_open else asked)
    return specs


def is_within(method: Method, given: Arguments, shapes: Any) -> bool:
    """Whether it differs from the example only as the user's `dynamic_shapes` allows."""

    def allows(spec: Any, size: int, example: int) -> bool:
        if spec is None or isinstance(spec, int) or spec == Dim.STATIC:
            return size == example
        if hasattr(spec, "fn") and (size - example) % (spec.fn(1) - spec.fn(0)):
            return False
        least, most = getattr(spec, "min", None), getattr(spec, "max", None)
        return bool((least or 0) <= size <= (math.inf if most is None else most))

    examples = _with_specs(method, method.example, shapes)
    for (leaf, asked), (example, _) in zip(
        _with_specs(method, given, shapes), examples, strict=True
    ):
        if isinstance(leaf, torch.Tensor):
            if not all(map(allows, map(asked.get, range(leaf.ndim)), leaf.shape, example.shape)):
                return False
        elif type(leaf) is int and not allows(asked, leaf, example):
            return False
    return True


def _with_specs(method: Method, given: Arguments, shapes: Any) -> list[tuple[Any, Any]]:
    """Each leaf, with what the user asked for it. For a tensor, that is a dictionary by axis."""

    def pairs(value: Any, spec: Any) -> Iterator[tuple[Any, Any]]:
        if isinstance(value, Mapping):
            for key, part in value.items():
                yield from pairs(part, None if spec is None else spec[key])
        elif isinstance(value, list | tuple):
            for part, own in zip(value, spec or [None] * len(value), strict=True):
                yield from pairs(part, own)
        elif isinstance(value, torch.Tensor):
            dims = spec.items() if isinstance(spec, Mapping) else enumerate(spec or ())
            yield value, {range(value.ndim)[dim]: each for dim, each in dims}
        else:
            yield value, spec

    try:
        if hasattr(shapes, "dynamic_shapes"):
            raise TypeError("give a dictionary or a tuple")
        if not isinstance(shapes, Mapping):
            shapes = dict(zip(method.example, shapes, strict=True)) if shapes else {}
        if unknown := shapes.keys() - method.example.keys():
            raise KeyError(min(unknown))
        taken = method.taken(given)
        return [each for key, value in taken.items() for each in pairs(value, shapes.get(key))]
    except (LookupError, TypeError, ValueError) as error:
        message = f"dynamic_shapes does not fit the arguments {', '.join(method.example)}: {error}"
        raise InputError(message) from error
