"""What the module itself does: its answer to each example, the inputs it takes, and its state."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from selective.builds.tolerance import Tolerance, compare
from selective.core.errors import InputError
from selective.export.borrowing import borrowed
from selective.export.causes import cause_of
from selective.export.methods import Method
from selective.export.probes import Probe, probes
from selective.export.state import State, Watcher
from selective.export.values import Arguments, copied, leaves, output_arrays


@dataclass(frozen=True)
class Reference:
    method: Method
    outputs: dict[str, np.ndarray]
    """For the example, as the module's first call."""
    objects: dict[str, object]
    """The parts of that result that are not tensors, numbers or text."""
    is_random: bool
    probes: Sequence[Probe]
    """The inputs that the module accepts. The most general is first, and one is the example."""


@dataclass(frozen=True)
class Subject:
    """A module to save, and what has been seen of it."""

    module: torch.nn.Module
    references: Sequence[Reference]
    state: State


def observe(module: torch.nn.Module, methods: Sequence[Method]) -> Subject:
    firsts = [_first_call(module, each, may_be_empty=len(methods) > 1) for each in methods]
    with borrowed(module) as lent:
        watcher = Watcher(lent)

        def accepts(method: Method, arguments: Arguments) -> bool:
            try:
                watcher.run(partial(answer, lent, method, arguments))
            except Exception:
                return False
            return True

        references = []
        for method, first in zip(methods, firsts, strict=True):
            accepts(method, method.example)
            references.append(Reference(method, *first, probes(method, partial(accepts, method))))
        state = watcher.state([partial(answer, lent, each, each.example) for each in methods])
    return Subject(module, references, state)


def run_of_examples(subject: Subject) -> list[tuple[str, list[np.ndarray]]]:
    """The outputs of a run of calls. It is empty unless they show that the module has state."""
    if any(each.is_random for each in subject.references):
        return []
    first, *others = (each.method for each in subject.references)
    run, has_state = [], False
    # The module may take no more calls, as when a buffer is full.
    with borrowed(subject.module) as lent, suppress(Exception):
        for method in (first, first, first, *others, *[first] * bool(others)):
            outputs = output_arrays(answer(lent, method, method.example))
            run.append((method.name, [each.copy() for each in outputs.values()]))
            has_state |= method is first and bool(
                difference(outputs, subject.references[0].outputs)
            )
    return run if has_state else []


def answer(module: torch.nn.Module, method: Method, arguments: Arguments, seed: int = 0) -> Any:
    torch.default_generator.manual_seed(seed)
    return method.call(module, copied(arguments))


def difference(actual: dict[str, np.ndarray], expected: dict[str, np.ndarray]) -> str | None:
    problems, _ = compare(list(actual.values()), list(expected.values()), Tolerance())
    # Without the advice on tolerances, which cannot be set here.
    return problems[0].partition(". ")[0] if problems else None


def _first_call(
    module: torch.nn.Module, method: Method, *, may_be_empty: bool
) -> tuple[dict[str, np.ndarray], dict[str, object], bool]:
    where = f"{type(module).__name__}.{method.name}"
    with borrowed(module) as lent:
        try:
            result = answer(lent, method, method.example)
            outputs = output_arrays(result)
        except Exception as error:
            hint = (
                "A tuple or list is taken as the arguments, and a mapping as keyword arguments."
                " To pass one of those as a single argument, put it in a tuple."
            )
            message = f"fails on the example inputs: {cause_of(error)}"
            raise InputError(message, where=where, hint=hint) from error
        drew = not torch.get_rng_state().equal(torch.Generator().manual_seed(0).get_state())
    if not outputs and not (may_be_empty and result is None):
        message = f"returns a {type(result).__name__}, with no tensor, number or text in it"
        raise InputError(message, where=where, hint="Wrap it in a module that returns tensors.")
    is_random = False
    if drew:
        with borrowed(module) as lent:
            again = output_arrays(answer(lent, method, method.example, seed=1))
            is_random = bool(difference(again, outputs))
    return outputs, {key: leaf for key, leaf in leaves(result) if key not in outputs}, is_random
