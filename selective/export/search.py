"""Finding the conversion that gives the module's own answers on the most inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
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
from selective.export.probes import Probe
from selective.export.reference import Subject
from selective.export.samples import Exchange
from selective.export.scripting import script
from selective.export.tracing import trace
from selective.export.values import Arguments, input_arrays, tensors_in
from selective.lite.findings.context import Context
from selective.lite.findings.training import training_mode
from selective.lite.gate.within_lock import within_lock
from selective.read.models import model_selection, read_model

_MOST_TRACES = 4
_Judged = tuple[Conversion, list[Refusal]]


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
    for place, (way, convert) in enumerate(_attempts(subject, shapes)):
        is_patchy = bool(
            best and isinstance(best.conversion, Exported) and best.conversion.is_patchy
        )
        # A trace takes fewer kinds of arguments and results, so it is the last resort.
        if best and (
            not (best.refusals or is_patchy) or (way == TRACING and best.conversion.way != TRACING)
        ):
            break
        try:
            with ExitStack() as files:
                conversion, refusals = convert(files)
                if best is None or len(refusals) < len(best.refusals) + is_patchy:
                    inputs = sample_inputs(conversion, subject)
                    path = scratch / f"{place}.ptl"
                    within_lock(partial(conversion.write, path), path, options)
                    best = Candidate(conversion, path, inputs, refusals)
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


def _attempts(
    subject: Subject, shapes: object
) -> Iterator[tuple[str, Callable[[ExitStack], _Judged]]]:
    def exported(files: ExitStack) -> _Judged:
        conversion = Exported(subject, shapes, files)
        return conversion, conversion.convert()

    def scripted(_: ExitStack) -> _Judged:
        conversion = script(subject)
        return conversion, judge(conversion, subject)

    def traced(first: dict[str, Arguments], _: ExitStack) -> _Judged:
        for each in subject.references:
            # Code can go another way while it is traced, and only its results would show that.
            if each.outputs and not any(array.size for array in each.outputs.values()):
                raise InputError(
                    f"every result of {each.method.name} is empty, so a trace cannot be compared"
                    " with the module. Give an example that has results"
                )
        conversion, refusals = _traced_with_ones(subject, first)
        for each in subject.references:
            own = [refusal for refusal in refusals if refusal.method is each.method]
            if own and len(own) == len(each.probes) - 1:
                places = ", ".join(conversion.assumptions[:3])
                raise InputError(
                    f"{each.method.name} would take nothing but the example ({places})"
                )
        return conversion, refusals

    ways = [(EXPORTING, exported), (SCRIPTING, scripted)]
    has_scripts = any(map(is_scripted, subject.module.modules()))
    if shapes is not None and not has_scripts:
        yield ways[0]
        return
    if has_scripts:
        del ways[0]
    elif any(_is_more_than_export_keeps(each.method) for each in subject.references):
        ways.reverse()
    yield from ways
    # The example may take a shortcut, as for a batch of one, where the long way is right for both.
    general = {each.method.name: each.probes[0].arguments for each in subject.references}
    examples = {each.method.name: each.method.example for each in subject.references}
    if any(general[name] is not examples[name] for name in examples):
        yield TRACING, partial(traced, general)
    yield TRACING, partial(traced, examples)


def _traced_with_ones(subject: Subject, first: dict[str, Arguments]) -> _Judged:
    """A size of 1 that goes another way, as one token does, gets a trace of its own."""
    cases = {name: [given] for name, given in first.items()}
    conversion = trace(subject, cases)
    refusals = judge(conversion, subject)
    for refusal in sorted(refusals, key=lambda each: each.probe.ones):
        method, probe = refusal.method, refusal.probe
        own = cases[method.name]
        is_open = any(each.probe is probe for each in refusals) and len(own) < _MOST_TRACES
        if is_open and probe.ones > Probe("", own[0]).ones:
            with suppress(Exception):  # The traces so far are right without it.
                more = trace(subject, cases | {method.name: [*own, probe.arguments]})
                if len(fewer := judge(more, subject)) < len(refusals):
                    conversion, refusals = more, fewer
                    own.append(probe.arguments)
    return conversion, refusals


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
