"""Running the user's module, and leaving it as it came."""

from __future__ import annotations

import copy
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import torch
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from selective.export.values import cloned_with_aliases, tensors_in

MISSING = object()
_REGISTERS = ("_parameters", "_buffers", "_modules")
# How far to follow objects that are not modules, such as a cache that a module holds.
_HELPER_DEPTH = 2


@dataclass(frozen=True)
class Slot:
    """An attribute, or an item of a list or dictionary, somewhere in a module."""

    name: str
    holder: Any = field(compare=False)
    key: Any = field(compare=False)
    is_registered: bool = field(compare=False)
    """Whether it is a parameter or a buffer."""

    def get(self) -> Any:
        return _items(self.holder).get(self.key, MISSING)

    def set(self, value: Any) -> None:
        self.holder[self.key] = value


class Snapshot:
    """What each slot of a module holds. It does not copy the tensors."""

    def __init__(self, module: torch.nn.Module) -> None:
        found = _holders(module, "", _HELPER_DEPTH, set())
        self._holders = [(*each, _items(each[1])) for each in found]

    def values(self) -> Iterator[tuple[Slot, Any]]:
        for prefix, holder, is_registered, items in self._holders:
            for key, value in items.items():
                yield Slot(f"{prefix}{key}", holder, key, is_registered), value

    def tensors(self) -> Iterator[tuple[Slot, torch.Tensor]]:
        for slot, value in self.values():
            if isinstance(value, torch.Tensor | tuple):
                yield from ((slot, each) for each in tensors_in(value))

    def changes(self) -> Iterator[tuple[Slot, Any, Any]]:
        """Each slot that was assigned since, with its old and its new value."""
        for prefix, holder, is_registered, items in self._holders:
            now = _items(holder)
            for key in {**items, **now}:
                old, new = items.get(key, MISSING), now.get(key, MISSING)
                if old is not new:
                    yield Slot(f"{prefix}{key}", holder, key, is_registered), old, new

    def restore(self) -> None:
        changed = {id(slot.holder) for slot, _, _ in self.changes()}
        for _, holder, _, items in self._holders:
            if id(holder) in changed:
                holder.clear()
                if isinstance(holder, dict):
                    holder.update(items)
                else:
                    holder.extend(items.values())


def _items(holder: Any) -> dict[Any, Any]:
    return dict(holder if isinstance(holder, dict) else enumerate(holder))


def _holders(
    value: Any, prefix: str, depth: int, seen: set[int], *, is_registered: bool = False
) -> Iterator[tuple[str, Any, bool]]:
    is_module = isinstance(value, torch.nn.Module)
    if is_module and is_scripted(value):
        return
    if is_module or (depth and _is_helper(value)):
        value, depth = vars(value), _HELPER_DEPTH if is_module else depth - 1
    if not isinstance(value, dict | list | deque | tuple) or id(value) in seen:
        return
    seen.add(id(value))
    if not isinstance(value, tuple):
        yield prefix, value, is_registered
    for key, part in _items(value).items():
        if is_module and key in _REGISTERS:
            yield from _holders(part, prefix, depth, seen, is_registered=True)
        elif not isinstance(part, torch.Tensor | int | float | str | None):
            yield from _holders(part, f"{prefix}{key}.", depth, seen)


def _is_helper(value: Any) -> bool:
    package = type(value).__module__.partition(".")[0]
    is_foreign = package == "torch" or package in sys.stdlib_module_names
    has_attributes = isinstance(getattr(value, "__dict__", None), dict)
    return isinstance(value, SimpleNamespace) or (has_attributes and not is_foreign)


def is_scripted(module: torch.nn.Module) -> bool:
    """By its class's name, since a later PyTorch may have no `torch.jit`."""
    return any(kind.__name__ == "ScriptModule" for kind in type(module).__mro__)


@contextmanager
def borrowed(module: torch.nn.Module) -> Iterator[Any]:
    """The module in evaluation mode. What it does to its attributes and tensors is then undone.

    A deep copy would not do: some modules cannot be copied, and a copy's hooks and lambdas still
    refer to the original.
    """
    if is_scripted(module):
        yield _scripted_copy(module)
        return
    before = Snapshot(module)
    data = {
        tensor: tensor.data
        for _, tensor in before.tensors()
        if not (is_traceable_wrapper_subclass(tensor) or torch.nn.parameter.is_lazy(tensor))
    }
    try:
        for tensor, clone in zip(data, cloned_with_aliases(data.values()), strict=True):
            tensor.data = clone
        for owner in [each for each in module.modules() if not is_scripted(each)]:
            for name, child in owner._modules.items():
                if child is not None and is_scripted(child):
                    owner._modules[name] = _scripted_copy(child)
            # Its shortcut for padded batches takes nested tensors, which no mobile runtime has.
            if isinstance(owner, torch.nn.TransformerEncoder):
                owner.use_nested_tensor = False
            # An exported program's module has no modes, and raises an error if asked for one.
            if isinstance(owner, torch.fx.GraphModule) and "train" in vars(owner):
                vars(owner).update(train=lambda mode=True: None, eval=lambda: None)
        module.eval()
        yield module
    finally:
        for tensor, original in data.items():
            tensor.data = original
        before.restore()


def _scripted_copy(module: torch.nn.Module) -> torch.nn.Module:
    """Its state is in C++, where only a copy protects it."""
    return copy.deepcopy(module).eval()
