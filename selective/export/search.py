"""Finding the conversion that gives the module's own answers on the most inputs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from selective.catalog.release import load_release
from selective.compiler.pipeline import CompileOptions
from selective.core.errors import InputError, ToolError
from selective.core.inputs import Source
from selective.export.borrowing import is_scripted
from selective.export.causes import cause_of
from selective.export.exporting import Exported
from selective.export.judge import EXPORTING, SCRIPTING, TRACING, Conversion, Refusal, judge
from selective.export.methods import Method
from selective.export.reference import Subject
from selective.export.samples import Exchange
from selective.export.scripting import script
from selective.export.tracing import trace
from selective.export.values import input_arrays, tensors_in
from selective.lite.findings.context import Context
from selective.lite.findings.training import training_mode
from selective.lite.gate.within_lock import within_lock
from selective.read.models import model_selection, read_model


@dataclass(frozen=True)
class Candidate:
    conversion: Conversion
    path: Path
    """Where it is compiled."""
    inputs: dict[str, dict[str, np.ndarray]]
    """For each method, the inputs of its sample."""
    refusals: Sequence[Refusal]
    obstacle: str | None = None
    """Why the module was not scripted, if that was tried."""
    samples: dict[str, list[Exchange]] = field(default_factory=dict)
    """For each method, where narrow weights have changed the answers."""


def search(subject: Subject, shapes: object, options: CompileOptions, scratch: Path) -> Candidate:
    """The first that answers every probe, or else the one that answers most. None is wrong."""
    failures: dict[str, Exception] = {}
    best: Candidate | None = None
    shortfall = math.inf
    for way in _ways(subject, shapes):
        # A trace takes fewer kinds of arguments and results, so it is the last resort.
        if not shortfall or (best and way == TRACING):
            break
        try:
            with ExitStack() as files:
                conversion, refusals = _converted(way, subject, shapes, files)
                if len(refusals) < shortfall:
                    inputs = sample_inputs(conversion, subject)
                    path = scratch / f"{way}.ptl"
                    within_lock(partial(conversion.write, path), path, options)
                    best = Candidate(conversion, path, inputs, refusals)
                    is_patchy = isinstance(conversion, Exported) and conversion.is_patchy
                    shortfall = len(refusals) + is_patchy
        except ToolError:
            raise
        except Exception as error:  # PyTorch raises all kinds, and so may the module.
            failures[way] = error
    if best is None:
        causes = "".join(f"\n  {way}: {cause_of(error)}" for way, error in failures.items())
        raise InputError(
            f"cannot be saved for the lite interpreter{causes}",
            where=type(subject.module).__name__,
            hint="Change the code that is named, or wrap the part of the module that you need.",
        ) from next(iter(failures.values()))
    refuse_training(subject.module, best.path)
    return replace(best, obstacle=cause_of(failures[SCRIPTING]) if SCRIPTING in failures else None)


def _ways(subject: Subject, shapes: object) -> tuple[str, ...]:
    if any(map(is_scripted, subject.module.modules())):
        return SCRIPTING, TRACING
    if shapes is not None:
        return (EXPORTING,)
    if any(_is_more_than_export_keeps(each.method) for each in subject.references):
        return SCRIPTING, EXPORTING, TRACING
    return EXPORTING, SCRIPTING, TRACING


def _converted(
    way: str, subject: Subject, shapes: object, files: ExitStack
) -> tuple[Conversion, list[Refusal]]:
    if way == EXPORTING:
        exported = Exported(subject, shapes, files)
        return exported, exported.convert()
    if way == SCRIPTING:
        scripted = script(subject)
        return scripted, judge(scripted, subject)
    return trace(subject)


def _is_more_than_export_keeps(method: Method) -> bool:
    """Export fixes floats, text, None, the length of a list, and what the example leaves out."""
    given = method.example
    has_lists = any(isinstance(each, list | dict) and tensors_in(each) for each in given.values())
    has_others = any(not isinstance(given[key], int) for key in method.declared)
    return method.has_options or has_others or (has_lists and not method.is_loose)


def sample_inputs(conversion: Conversion, subject: Subject) -> dict[str, dict[str, np.ndarray]]:
    def arrays(method: Method) -> Iterator[tuple[str, np.ndarray]]:
        for place, value in enumerate(conversion.arguments(method, method.example).values()):
            yield from input_arrays(value, f"input_{place}").items()

    return {each.method.name: dict(arrays(each.method)) for each in subject.references}


def refuse_training(module: torch.nn.Module, path: Path) -> None:
    """What was traced or exported before has its mode built in, whatever `eval` says now."""
    if not any(is_scripted(m) or isinstance(m, torch.fx.GraphModule) for m in module.modules()):
        return
    model = read_model(path)
    source = Source(name=path.name, selection=model_selection(model), model=model)
    for finding in training_mode(source, Context(load_release())):
        hint = "Call eval() on the module before you trace or export it, or give the module itself."
        raise InputError(finding.message, where=type(module).__name__, hint=hint)
