"""Wherever Python looks at a tensor, a trace gains a check that it would see the same again."""

from __future__ import annotations

import dis
import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partialmethod
from importlib import import_module
from types import FrameType
from typing import Any
from unittest.mock import patch

import torch

from selective.core.conditions import INPUT_CONDITION, MODEL_CHECK
from selective.export.causes import users_line
from selective.export.traced_numbers import Numbers
from selective.export.unseen_tracer import paused_tracer, tracing_state

_SCRIPT = """
def truth(tensor: Tensor, wanted: bool, message: str):
    if bool(tensor) != wanted:
        raise Exception(message)
    return tensor

def value(tensor: Tensor, wanted: Tensor, message: str):
    if not torch.equal(tensor, wanted):
        raise Exception(message)
    return tensor

def kind(tensor: Tensor, dtype: int, rank: int, message: str):
    if tensor.dtype != dtype or tensor.dim() != rank:
        raise Exception(message)
    return tensor
"""
_TRACER: Any = torch._C
_TO_TRUTH = ("__bool__", "is_nonzero")
_TO_VALUE = ("__complex__", "__float__", "__int__", "item", "tolist")
_OTHER_WAY = f"{MODEL_CHECK}this input does not go the way that the model was traced on"


class Checks:
    def __init__(self) -> None:
        self.places: dict[str, None] = {}
        """The user's lines that have one."""
        self._script = import_module("torch.jit").CompilationUnit(_SCRIPT)
        self._numbers = Numbers()
        self._indices: list[tuple[torch.Tensor, int, str | None]] = []
        """What Python has taken for an index, with its value then, and the line."""

    def require_kind(self, name: str, tensor: torch.Tensor) -> None:
        dtype = str(tensor.dtype).removeprefix("torch.")
        message = f"`{name}` must have dtype {dtype} and {tensor.ndim} dimensions"
        self._script.kind(tensor, tensor.dtype, tensor.ndim, INPUT_CONDITION + message)

    def require_indices(self) -> None:
        """At the end of a method, when it is known which were only bounds of a tensor's slices."""
        counts = Counter(id(tensor) for tensor, _, _ in self._indices)
        for tensor, value, place in self._indices:
            if counts.pop(id(tensor), 0) > _slices_by(tensor):
                with paused_tracer():
                    then = torch.full_like(tensor, value)
                self._script.value(tensor, then, _OTHER_WAY)
                self._note(place)
        self._indices.clear()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """A function mode would not see into PyTorch's layers."""
        methods = {
            **{name: self._conversion(name) for name in (*_TO_TRUTH, *_TO_VALUE)},
            "__index__": self._as_index(),
            "__len__": _length,
            "__iter__": partialmethod(_items, torch.Tensor.__iter__),
        }
        with self._numbers.as_in_python(), ExitStack() as patches:
            for name, method in methods.items():
                patches.enter_context(patch.object(torch.Tensor, name, method))
            yield

    def _conversion(self, name: str) -> Callable[[torch.Tensor], Any]:
        original = getattr(torch.Tensor, name)

        def convert(tensor: torch.Tensor) -> Any:
            tensor = self._numbers.exact(tensor)
            with paused_tracer():
                result, now = original(tensor), tensor.detach().clone()
            if tracing_state():
                if name in _TO_TRUTH:
                    self._script.truth(tensor, result, _OTHER_WAY)
                else:
                    self._script.value(tensor, now, _OTHER_WAY)
                self._note(users_line(traceback.extract_stack()))
            return result

        return convert

    def _as_index(self) -> Callable[[torch.Tensor], int]:
        """As `range`, a list and `torch.tensor` take a size. The tracer does not even warn."""
        original, as_int = torch.Tensor.__index__, torch.Tensor.__int__

        def convert(tensor: torch.Tensor) -> int:
            result = original(tensor)
            # An assertion's message is worded even if it holds, and may have a shape in it.
            if _is_formatting(sys._getframe(1)):
                return result
            with warnings.catch_warnings(record=True) as caught:
                as_int(tensor)
            # An operator silences the warning as it chooses its overload. As it takes an argument,
            # the trace has just made an integer of it, which nothing uses yet.
            if caught and all(each.uses() for each in _integers_of(tensor)[-1:]):
                self._indices.append((tensor, result, users_line(traceback.extract_stack())))
            return result

        return convert

    def _note(self, place: str | None) -> None:
        if place:
            self.places[place] = None


def _length(tensor: torch.Tensor) -> int:
    return int(tensor.size(0))


def _items(tensor: torch.Tensor, original: Callable[[torch.Tensor], Any]) -> Any:
    """The interpreter would check their number only if one of them is used."""
    items = original(tensor)
    _length(tensor)
    return items


def _is_formatting(frame: FrameType) -> bool:
    return dis.opname[frame.f_code.co_code[frame.f_lasti]].startswith(("FORMAT_", "CONVERT_VALUE"))


def _integers_of(tensor: torch.Tensor) -> list[Any]:
    """The trace's values that stand for it as an operator's argument."""
    users = (each.user for each in _TRACER._get_value_trace(tensor).uses())
    return [each.output() for each in users if each.kind() == "aten::Int"]


def _slices_by(tensor: torch.Tensor) -> int:
    uses = (use for each in _integers_of(tensor) for use in each.uses())
    return sum(use.user.kind() == "aten::slice" for use in uses)
