"""`save_model` with narrow weights."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from selective.compiler.files import write_compiled
from selective.compiler.pipeline import CompileOptions
from selective.core.errors import InputError
from selective.export.causes import cause_of
from selective.export.exporting import Exported
from selective.export.judge import Loaded
from selective.export.methods import Method, bind_all
from selective.export.narrow.narrowing import Narrowing, narrow_weights, require_setting
from selective.export.narrow.report import WeightsReport
from selective.export.reference import Subject, run_of_examples
from selective.export.samples import Exchange
from selective.export.search import Candidate, refuse_training, sample_inputs
from selective.export.values import Arguments, copied, output_arrays, tensors_in
from selective.graph.schemas import default_schemas
from selective.lite.gate.within_lock import within_lock


@dataclass(frozen=True)
class Request:
    weights: str
    examples: Sequence[Arguments]
    max_error: float | None


def narrow_request(
    module: torch.nn.Module, weights: str | None, examples: Any, max_error: float | None
) -> Request | None:
    if not isinstance(examples, Iterable) or isinstance(examples, Mapping | torch.Tensor):
        raise InputError("examples must be a list, with the inputs of one call in each item")
    bound = [bind_all(module, each, {})[1][0].example for each in examples]
    if weights is None and (bound or max_error is not None):
        raise InputError("examples and max_error are for narrow weights, and weights is not given")
    if weights is not None:
        require_setting(weights, max_error)
    return None if weights is None else Request(weights, bound, max_error)


def search_narrow(
    subject: Subject, shapes: object, options: CompileOptions, scratch: Path, request: Request
) -> tuple[Candidate, WeightsReport]:
    methods, schemas = [each.method for each in subject.references], default_schemas()
    path = scratch / "narrow.ptl"
    with ExitStack() as files:
        exported = Exported(subject, shapes, files)
        try:
            refusals = exported.convert()
        except Exception as error:  # PyTorch raises all kinds, and so may the module.
            raise InputError(
                f"cannot be exported, which narrow weights need: {cause_of(error)}",
                where=type(subject.module).__name__,
                hint="Change the code that is named, or save it without `weights`.",
            ) from error
        parameters = exported.parameters()

        def call(method: Method, given: Arguments) -> Any:
            torch.default_generator.manual_seed(0)
            try:
                return exported.load(parameters)(method.name, method.taken(copied(given)))
            except InputError as error:
                raise InputError(
                    f"{method.name} does not take one of `examples`: {error}"
                ) from None

        if unlike := [
            each for each in request.examples if each.keys() != methods[0].example.keys()
        ]:
            given, wanted = (", ".join(each) for each in (unlike[0], methods[0].example))
            raise InputError(f"one of `examples` gives {given}, and example_inputs gives {wanted}")
        calls = [
            *((m, m.example) for m in methods),
            *((methods[0], each) for each in request.examples),
        ]
        runs = [partial(lambda *pair: tensors_in(call(*pair)), *each) for each in calls]
        narrowing = narrow_weights(parameters, runs, request.weights, request.max_error)
        module = narrowing.applied(exported.module(options), schemas)
        within_lock(partial(write_compiled, module, path, schemas=schemas), path, options)
        refuse_training(subject.module, path)
        inputs, samples = sample_inputs(exported, subject), {}
        by_name = {each.name: each for each in methods}
        for reference in (each for each in subject.references if not each.is_random):
            name = reference.method.name
            run = [each for each, _ in run_of_examples(subject)] if name == "forward" else []
            order = [by_name[each] for each in run or [name]]
            samples[name] = _exchanges(narrowing, partial(exported.load, parameters), order, inputs)
    return Candidate(exported, path, inputs, refusals, samples=samples), narrowing.report


def _exchanges(
    narrowing: Narrowing,
    load: Callable[[], Loaded],
    order: Sequence[Method],
    inputs: Mapping[str, Mapping[str, np.ndarray]],
) -> list[Exchange]:
    """The examples of these methods, one after another."""

    def run() -> list[list[np.ndarray]]:
        call = load()
        results = (call(each.name, each.taken(copied(each.example))) for each in order)
        return [list(output_arrays(each).values()) for each in results]

    return narrowing.answered([Exchange(each.name, inputs[each.name]) for each in order], run)
