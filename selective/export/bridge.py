"""The user's module as export and the tracer need it: state in buffers, and results flat."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from selective.core.errors import InputError, first_few
from selective.export.borrowing import Snapshot
from selective.export.methods import Method
from selective.export.state import State, layout_of
from selective.export.values import NUMBERS, Arguments, leaves, map_tensors, tensors_in
from selective.read.pt2.trees import DICT, LIST, TUPLE, Tree


class Bridge(torch.nn.Module):
    """Both see a write into a buffer, and neither sees an assignment to an attribute."""

    def __init__(self, lent: torch.nn.Module, state: State) -> None:
        if state.lost:
            raise InputError(
                f"each call changes {first_few(state.lost)}, which cannot be kept. Make it a"
                " tensor that has its shape from the start"
            )
        super().__init__()
        self.training = False
        self._module, self._kept = lent, state.kept
        tensors = tensors_in([slot.get() for slot in state.kept])
        self._state = _buffers([each.detach().clone() for each in tensors])
        # A quantizer's weight is a subclass around plain tensors, such as integers and scales.
        self._wrapped = [
            (slot, _Wrapped(value))
            for slot, value in Snapshot(lent).values()
            if is_traceable_wrapper_subclass(value)
        ]
        self._parts = _buffers([part for _, each in self._wrapped for part in each.parts])
        for slot, _ in self._wrapped:
            slot.set(None)

    def run(self, method: Method, arguments: Arguments) -> Any:
        before = Snapshot(self._module)
        stored, parts = iter(self._state._buffers.values()), iter(self._parts._buffers.values())
        try:
            for slot, wrapped in self._wrapped:
                slot.set(wrapped.around(parts))
            for slot in self._kept:
                # A copy, since the result may be the old value.
                slot.set(map_tensors(lambda *_: next(stored).clone(), slot.get()))  # type: ignore[union-attr]
            layouts = [layout_of(slot.get()) for slot in self._kept]
            # Export's own hook takes an inner module's buffer for the outermost one's.
            with patch.dict(torch.nn.modules.module._global_buffer_registration_hooks, clear=True):
                result = method.call(self._module, arguments)
            values = [slot.get() for slot in self._kept]
        finally:
            before.restore()
        for slot, layout, value in zip(self._kept, layouts, values, strict=True):
            if layout_of(value) != layout:
                raise InputError(f"{method.name} gives {slot.name} another shape or dtype")
        for target, value in zip(self._state.buffers(), tensors_in(values), strict=True):
            target.copy_(value)
        return result


class _Wrapped:
    """A tensor subclass, taken apart."""

    def __init__(self, tensor: Any) -> None:
        names, self._context = tensor.__tensor_flatten__()
        self._kind, self._shape, self._strides = type(tensor), tensor.shape, tensor.stride()
        self._inner: dict[str, _Wrapped | None] = {}
        self.parts: list[torch.Tensor] = []
        for name in names:
            part = getattr(tensor, name)
            inner = self._inner[name] = (
                _Wrapped(part) if is_traceable_wrapper_subclass(part) else None
            )
            self.parts += inner.parts if inner else [part.detach()]

    def around(self, parts: Any) -> Any:
        inner = {
            key: each.around(parts) if each else next(parts) for key, each in self._inner.items()
        }
        return self._kind.__tensor_unflatten__(inner, self._context, self._shape, self._strides)


def _buffers(tensors: list[torch.Tensor]) -> torch.nn.Module:
    holder = torch.nn.Module().eval()
    for place, tensor in enumerate(tensors):
        holder.register_buffer(f"tensor_{place}", tensor)
    return holder


def taken_apart(value: Any, found: list[Any]) -> Tree:
    """Adds its leaves to `found`. Raises `TypeError` for a class that an app cannot be given."""
    if isinstance(value, (torch.Tensor, *NUMBERS, str)) or value is None:
        found.append(value)
        return Tree()
    if type(value) in (dict, OrderedDict) and {type(key) for key in value} in ({str}, {int}):
        return Tree(DICT, tuple(taken_apart(each, found) for each in value.values()), tuple(value))
    if type(value) in (list, tuple, torch.Size) or isinstance(value, tuple):
        children = tuple(taken_apart(each, found) for each in value)
        return Tree(TUPLE if isinstance(value, tuple) else LIST, children)
    raise TypeError(f"an app cannot pass or take a {type(value).__name__}")


def flattened(result: Any) -> Any:
    """A tensor, or a flat tuple of them. Numbers become tensors, and objects are left out."""
    if result is None or isinstance(result, torch.Tensor):
        return result
    kept = (leaf for _, leaf in leaves(result) if isinstance(leaf, (torch.Tensor, *NUMBERS, str)))
    return tuple(map(_as_tensor, kept))


def _as_tensor(value: Any) -> Any:
    if isinstance(value, torch.Tensor | str):
        return value
    if isinstance(value, bool | torch.SymBool):
        return torch.full((), value, dtype=torch.bool)  # type: ignore[arg-type]
    is_float = isinstance(value, float | torch.SymFloat)
    return torch.full((), value, dtype=torch.float64 if is_float else torch.int64)
