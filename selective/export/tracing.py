"""Tracing, for a module that neither exports nor scripts, such as a quantized transformer.

A trace is right only for inputs that go the example's way. So wherever Python looks at a tensor,
the trace gains a check that it would see the same again.
"""

from __future__ import annotations

import keyword
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any
from unittest.mock import patch

import torch

from selective.core.conditions import INPUT_CONDITION, MODEL_CHECK
from selective.core.errors import InputError
from selective.export.borrowing import borrowed
from selective.export.bridge import Bridge, flattened
from selective.export.causes import users_line
from selective.export.frozen import Frozen, freeze
from selective.export.judge import TRACING
from selective.export.methods import Method
from selective.export.reference import Subject
from selective.export.values import Arguments, copied, leaves, map_tensors, tensors_in

_CHECKS = """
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
_TO_TRUTH = ("__bool__", "is_nonzero")
_TO_VALUE = ("__complex__", "__float__", "__index__", "__int__", "item", "tolist")
# A constant made from Python's numbers, and a loop whose length the interpreter checks.
_HARMLESS = ("safely ignore", "Iterating over a tensor")


def trace(subject: Subject, cases: Mapping[str, Sequence[Arguments]]) -> Frozen:
    """Each method takes only the arguments that hold tensors. The rest become constants.

    It is traced on each of its cases, and runs the last one whose sizes of 1 the input has too.
    """
    jit = import_module("torch.jit")
    checks = jit.CompilationUnit(_CHECKS)
    methods = [each.method for each in subject.references]
    flat, examples = {}, {}
    for method in methods:
        for place, given in enumerate(cases[method.name]):
            name = f"{method.name}_{place}_"
            flat[name] = _flat_method(method, checks)
            examples[name] = tuple(_with_tensors(copied(given)).values())
    with borrowed(subject.module) as lent, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", jit.TracerWarning)
        bridge = type("Traced", (Bridge,), flat)(lent, subject.state)
        # Tracing runs each method, which writes to the buffers that the result shares.
        with borrowed(bridge), _checking(checks) as places:
            traced = jit.trace_module(bridge, examples, check_trace=False, strict=False)
    for each in caught:
        text = str(each.message)
        if each.category is jit.TracerWarning and not any(part in text for part in _HARMLESS):
            reason = text.partition(" might cause")[0]
            raise InputError(f"{reason} cannot be traced (at {each.filename}:{each.lineno})")
    for method in methods:
        parameters = traced._c._get_method(f"{method.name}_0_").schema.arguments[1:]
        types = [each.type.annotation_str for each in parameters]
        traced._actual_script_module.define(_chooser(method.name, types, cases[method.name]))
    return freeze(traced, methods, TRACING, tuple(places))


def _with_tensors(given: Arguments) -> Arguments:
    return {key: value for key, value in given.items() if tensors_in(value)}


def _chooser(method: str, types: Sequence[str], cases: Sequence[Arguments]) -> str:
    """The method's TorchScript. A wrong choice gives an error, since each trace has its checks."""
    names = [
        key if key.isidentifier() and key.isascii() and not keyword.iskeyword(key) else f"input_{n}"
        for n, key in enumerate(_with_tensors(cases[0]))
    ]
    declared = "".join(f", {name}: {kind}" for name, kind in zip(names, types, strict=True))
    lines = [f"def {method}(self{declared}):"]
    for place, case in reversed(list(enumerate(cases))):
        call = f"return self.{method}_{place}_({', '.join(names)})"
        tests = [
            f"{name}.dim() == {value.ndim} and {name}.size({dim}) == 1"
            for name, value in zip(names, _with_tensors(case).values(), strict=True)
            if isinstance(value, torch.Tensor)
            for dim in range(value.ndim)
            if value.shape[dim] == 1
        ]
        lines += (
            [f"  if {' and '.join(tests) or False}:", f"    {call}"] if place else [f"  {call}"]
        )
    return "\n".join(lines) + "\n"


def _flat_method(method: Method, checks: Any) -> Callable[..., Any]:
    """The method as the tracer needs it: tensors in, and a tensor or a flat tuple of them out."""

    def function(self: Bridge, *values: Any) -> Any:
        # In the example's own containers, as the tracer turns a named tuple into a plain one.
        traced = iter(tensors_in(values))
        given = map_tensors(lambda *_: next(traced), method.example)
        for name, leaf in leaves(given):
            if isinstance(leaf, torch.Tensor):
                dtype = str(leaf.dtype).removeprefix("torch.")
                message = f"`{name}` must have dtype {dtype} and {leaf.ndim} dimensions"
                checks.kind(leaf, leaf.dtype, leaf.ndim, INPUT_CONDITION + message)
        if (result := self.run(method, given)) is None:
            raise InputError(f"{method.name} returns None, which a trace cannot")
        return flattened(result)

    return function


@contextmanager
def _checking(checks: Any) -> Iterator[dict[str, None]]:
    """Gives the places that have a check. A function mode would not see into PyTorch's layers."""
    places: dict[str, None] = {}
    tracer: Any = torch._C
    message = f"{MODEL_CHECK}this input does not go the way that the model was traced on"

    def checked(name: str) -> Callable[[torch.Tensor], Any]:
        original = getattr(torch.Tensor, name)

        def convert(tensor: torch.Tensor) -> Any:
            if not (state := tracer._get_tracing_state()):
                return original(tensor)
            with warnings.catch_warnings(record=True) as caught:
                result = original(tensor)
            # An operator asks this only to choose its overload, and then takes the tensor itself.
            if name == "__index__" and not caught:
                return result
            tracer._set_tracing_state(None)
            now = tensor.detach().clone()
            tracer._set_tracing_state(state)
            if name in _TO_TRUTH:
                checks.truth(tensor, result, message)
            else:
                checks.value(tensor, now, message)
            if place := users_line(traceback.extract_stack()):
                places[place] = None
            return result

        return convert

    with ExitStack() as patches:
        for name in (*_TO_TRUTH, *_TO_VALUE):
            patches.enter_context(patch.object(torch.Tensor, name, checked(name)))
        patches.enter_context(patch.object(torch.Tensor, "__len__", lambda t: int(t.size(0))))
        yield places
