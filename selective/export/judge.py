"""Whether a conversion gives the module's answers, call after call."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch

from selective.compiler.pipeline import CompileOptions
from selective.core.errors import InputError, first_few
from selective.export.borrowing import borrowed
from selective.export.causes import cause_of
from selective.export.methods import Method
from selective.export.probes import Probe
from selective.export.reference import Subject, answer, difference
from selective.export.values import Arguments, copied, output_arrays

EXPORTING, SCRIPTING, TRACING = "exporting", "scripting", "tracing"
Loaded = Callable[[str, Arguments], Any]
"""Calls a method, by its name."""


class Conversion(Protocol):
    @property
    def way(self) -> str: ...

    @property
    def assumptions(self) -> tuple[str, ...]:
        """The `file:line` of each place where it took a tensor or a size for a constant."""

    def arguments(self, method: Method, given: Arguments) -> Arguments:
        """What the saved method takes in place of `given`."""

    def fixed(self, method: Method) -> list[str]:
        """The arguments that must keep the example's values, or that it no longer takes."""

    def load(self) -> Loaded:
        """With its state as it is saved."""

    def write(self, path: Path, options: CompileOptions) -> None:
        """Compiles it, with its file of lines."""


@dataclass(frozen=True)
class Refusal:
    """An input that the module takes, and for which the saved model gives an error."""

    method: Method
    probe: Probe
    cause: str


class WrongAnswerError(InputError):
    def __init__(self, message: str, method: Method, probe: Probe) -> None:
        super().__init__(message)
        self.method, self.probe = method, probe


def judge(conversion: Conversion, subject: Subject) -> list[Refusal]:
    """Raises `InputError` if an answer is wrong, or if an example gets none."""
    refusals: dict[tuple[str, str], Refusal] = {}
    loaded = conversion.load()
    with borrowed(subject.module) as lent:
        for method, probe in _calls(subject):
            torch.default_generator.manual_seed(0)
            try:
                taken = conversion.arguments(method, copied(probe.arguments))
                actual = output_arrays(loaded(method.name, taken))
            except Exception as error:
                if probe.arguments is method.example:
                    message = f"{method.name} fails on the example: {cause_of(error)}"
                    raise InputError(message) from error
                # The module skips this call too, so that their states move in step.
                refusals[method.name, probe.label] = Refusal(method, probe, cause_of(error))
                continue
            try:
                expected = output_arrays(answer(lent, method, probe.arguments))
            except Exception:
                continue  # It took these in its first state, and does not in this one.
            if problem := difference(actual, expected):
                message = f"with {probe.label}, {method.name} gives a wrong answer: {problem}"
                if names := subject.state.others:
                    message += f". The module assigns {first_few(names)}, which may not be kept"
                raise WrongAnswerError(message, method, probe)
    return list(refusals.values())


def _calls(subject: Subject) -> Iterator[tuple[Method, Probe]]:
    """Methods take turns, since one may change what another gives."""
    examples = [
        (each.method, Probe("the example", each.method.example)) for each in subject.references
    ]
    yield from examples
    for reference in subject.references:
        for probe in reference.probes:
            if probe.arguments is not reference.method.example:
                yield reference.method, probe
                # A whole round would cost too much where there is nothing to change.
                if len(examples) > 1 and (subject.state.kept or subject.state.others):
                    yield from examples
    yield from examples
