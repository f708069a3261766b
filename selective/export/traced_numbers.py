"""Python's arithmetic for the sizes in a trace.

The tracer makes each size a tensor, so that `90 * 0.7` is 63 in float32, and not Python's 62.99...
Here such a result is still a float32 tensor, but has a float64 twin for other numbers to meet.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import torch

from selective.export.unseen_tracer import tracing_state

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
_OTHERS = ("lt", "le", "gt", "ge", "eq", "ne", "neg", "abs")
_TRACER: Any = torch._C


class Numbers:
    def __init__(self) -> None:
        self._twins: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}
        """By `id`: a result, which is held so that no other gets that, and its exact value."""
        self._is_busy = False

    def exact(self, tensor: torch.Tensor) -> torch.Tensor:
        return self._twins.get(id(tensor), (tensor, tensor))[1]

    @contextmanager
    def as_in_python(self) -> Iterator[None]:
        methods = {f"__{name}__": self._method(name, "") for name in _OTHERS} | {
            f"__{form}{name}__": self._method(name, form)
            for name in _ARITHMETIC
            for form in ("", "r", "i")
        }
        whole = torch.nn.functional, "_sym_int", self._whole
        with ExitStack() as patches:
            for each in (whole, *((torch.Tensor, *pair) for pair in methods.items())):
                patches.enter_context(patch.object(*each))
            yield

    def _whole(self, size: Any) -> Any:
        """How `interpolate` rounds a size, which `int` would fix."""
        return self.exact(size).long() if isinstance(size, torch.Tensor) else int(size)

    def _method(self, name: str, form: str) -> Callable[..., Any]:
        original = getattr(torch.Tensor, f"__{form}{name}__")

        def method(*operands: Any) -> Any:
            if self._is_busy or not (tracing_state() and all(map(self._is_number, operands))):
                return original(*operands)
            self._is_busy = True
            try:
                return self._computed(name, operands[::-1] if form == "r" else operands)
            finally:
                self._is_busy = False

        return method

    def _is_number(self, value: Any) -> bool:
        if type(value) is not torch.Tensor:
            return isinstance(value, int | float)
        may_be_size = value.dtype == torch.int64 and not value.ndim
        return id(value) in self._twins or (
            may_be_size and _TRACER._get_value_trace(value).node().kind() == "prim::NumToTensor"
        )

    def _computed(self, name: str, operands: tuple[Any, ...]) -> torch.Tensor:
        values = [self.exact(each) for each in operands]
        is_whole = not any(
            each.is_floating_point() if torch.is_tensor(each) else isinstance(each, float)
            for each in values
        )
        is_inverse = name == "pow" and isinstance(values[1], int) and values[1] < 0
        if name == "truediv" or is_inverse or not is_whole:
            # A number over a tensor would be the number times a reciprocal.
            values = [
                each.double() if torch.is_tensor(each) else torch.tensor(each, dtype=torch.float64)
                for each in values
            ]
        exact: torch.Tensor = getattr(operator, name)(*values)
        result = exact.float() if exact.is_floating_point() else exact
        self._twins[id(result)] = result, exact
        return result
