"""Tracing, for a module that neither exports nor scripts, such as a quantized transformer.

A trace is right only for inputs that go the example's way, so it gains checks of that.
"""

from __future__ import annotations

import keyword
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

import torch

from selective.core.errors import InputError
from selective.export.borrowing import borrowed
from selective.export.bridge import Bridge, flattened
from selective.export.detectors import traceable_detectors
from selective.export.frozen import Frozen, freeze
from selective.export.judge import TRACING, Refusal, judge
from selective.export.methods import Method
from selective.export.probes import Probe
from selective.export.reference import Subject
from selective.export.trace_checks import Checks
from selective.export.unseen_tracer import unseen_tracer
from selective.export.values import Arguments, copied, leaves, map_tensors, tensors_in

_MOST_TRACES = 4
# A constant made from Python's numbers, and a loop whose length is checked.
_HARMLESS = ("safely ignore", "Iterating over a tensor")


def trace(subject: Subject) -> tuple[Frozen, list[Refusal]]:
    for each in subject.references:
        if each.outputs and not any(array.size for array in each.outputs.values()):
            raise InputError(
                f"every result of {each.method.name} is empty, so a trace cannot be compared"
                " with the module. Give an example that has results"
            )
    # The example may take a shortcut, as for a batch of one, where the long way is right for both.
    general = {each.method.name: each.probes[0].arguments for each in subject.references}
    examples = {each.method.name: each.method.example for each in subject.references}
    if any(general[name] is not examples[name] for name in examples):
        with suppress(Exception):
            return _with_ones(subject, general)
    return _with_ones(subject, examples)


def _with_ones(subject: Subject, first: dict[str, Arguments]) -> tuple[Frozen, list[Refusal]]:
    """A size of 1 that goes another way, as one token does, gets a trace of its own."""
    cases = {name: [given] for name, given in first.items()}
    traced = _traced(subject, cases)
    refusals = judge(traced, subject)
    for refusal in sorted(refusals, key=lambda each: each.probe.ones):
        method, probe = refusal.method, refusal.probe
        own = cases[method.name]
        is_open = any(each.probe is probe for each in refusals) and len(own) < _MOST_TRACES
        if is_open and probe.ones > Probe("", own[0]).ones:
            with suppress(Exception):  # The traces so far are right without it.
                more = _traced(subject, cases | {method.name: [*own, probe.arguments]})
                if len(fewer := judge(more, subject)) < len(refusals):
                    traced, refusals = more, fewer
                    own.append(probe.arguments)
    for each in subject.references:
        if 0 < sum(refusal.method is each.method for refusal in refusals) == len(each.probes) - 1:
            places = ", ".join(traced.assumptions[:3])
            raise InputError(f"{each.method.name} would take nothing but the example ({places})")
    return traced, refusals


def _traced(subject: Subject, cases: Mapping[str, Sequence[Arguments]]) -> Frozen:
    """Each method takes only the arguments that hold tensors. The rest become constants.

    It is traced on each of its cases, and runs the last one whose sizes of 1 the input has too.
    """
    jit = import_module("torch.jit")
    checks = Checks()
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
        with borrowed(bridge), traceable_detectors(), unseen_tracer(), checks.watching():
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
    return freeze(traced, methods, TRACING, tuple(checks.places))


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


def _flat_method(method: Method, checks: Checks) -> Callable[..., Any]:
    """The method as the tracer needs it: tensors in, and a tensor or a flat tuple of them out."""

    def function(self: Bridge, *values: Any) -> Any:
        # In the example's own containers, as the tracer turns a named tuple into a plain one.
        traced = iter(tensors_in(values))
        given = map_tensors(lambda *_: next(traced), method.example)
        for name, leaf in leaves(given):
            if isinstance(leaf, torch.Tensor):
                checks.require_kind(name, leaf)
        if (result := self.run(method, given)) is None:
            raise InputError(f"{method.name} returns None, which a trace cannot")
        checks.require_indices()
        return flattened(result)

    return function
