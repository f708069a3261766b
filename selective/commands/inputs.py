"""Reading a command's inputs, for the runtime that they are meant for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from selective.catalog.release import load_release
from selective.commands.runtime_choice import choose_runtime
from selective.commands.runtimes import executorch
from selective.core.builder import SelectiveBuilder
from selective.core.runtimes import EXECUTORCH
from selective.read.inputs import InputFiles
from selective.read.models import model_selection

if TYPE_CHECKING:
    from selective.core.inputs import Inputs, Sample
    from selective.core.model import Model


class Reading(NamedTuple):
    files: InputFiles
    runtime: str
    kernels: tuple[str | Path, ...]

    def as_inputs(self) -> Inputs:
        from selective.read.sources import as_inputs

        return as_inputs(self.files, self.runtime, self.kernels)


def read_inputs(
    arguments: Sequence[str | Path],
    *,
    runtime: str | None = None,
    kernels: Sequence[str | Path] = (),
    functionalize: str | None = None,
    methods: Sequence[str] = (),
    portable: bool = False,
) -> Inputs:
    """Read and merge models, graphs, operator files, folders, `@list-file`s and one project file.

    With no arguments, reads `selective.yaml` in the current folder. The runtime is chosen from the
    inputs, unless `runtime` or `kernels` say. `functionalize` is what to remove from the graphs:
    `mutations_and_views` or `mutations`. `methods` are the only ones of the models to keep.
    A `.pt2` is compiled, with only PyTorch's own operators if `portable`. Raises `InputError`.
    """
    read = read_files(
        arguments, runtime, kernels, functionalize, methods=methods, portable=portable
    )
    return replace(read.as_inputs(), is_portable=portable)


def read_files(
    arguments: Sequence[str | Path],
    runtime: str | None,
    kernels: Sequence[str | Path],
    functionalize: str | None,
    *,
    methods: Sequence[str] = (),
    portable: bool = False,
    trust_kernel_keys: bool = True,
) -> Reading:
    """With `trust_kernel_keys`, kernel keys alone are enough to choose ExecuTorch."""
    if any(isinstance(each, str) for each in (arguments, kernels, methods)):
        raise TypeError("expected a list of paths, not one string")
    files = InputFiles(arguments, load_release(), functionalize)
    kernels = tuple(kernels or (files.project.kernels if files.project else ()))
    hints = files.selections.values() if trust_kernel_keys else ()
    chosen = choose_runtime(files.needs, runtime, files.project, kernels, hints)
    compiler = partial(_compiled, portable=portable)
    files.finish(None if chosen == EXECUTORCH else compiler)
    if files.project or methods:
        from selective.read.model_details import apply_details

        apply_details(files, methods)
    if chosen == EXECUTORCH:
        executorch().interpret(files, kernels, was_asked=bool(runtime or files.project))
    return Reading(files, chosen, kernels)


def as_portable(inputs: Inputs) -> Inputs:
    """With each `.pt2` compiled again, for a runtime that has only PyTorch's own operators."""
    if inputs.is_portable or not any(s.model and s.model.compiled for s in inputs.sources):
        return inputs
    from selective.read.methods import without_methods

    sources = list(inputs.sources)
    for place, source in enumerate(sources):
        if source.model and source.model.compiled:
            whole, _ = _compiled(source.model.path, portable=True)
            model = without_methods(whole, [each.name for each in source.model.left_out])
            selection = model_selection(model).with_origin(source.name)
            samples = tuple(each for each in source.samples if not each.is_example)
            sources[place] = replace(source, model=model, selection=selection, samples=samples)
    merged = SelectiveBuilder().merge(*(each.selection for each in sources))
    return replace(inputs, sources=tuple(sources), selection=merged, is_portable=True)


def _compiled(path: Path, *, portable: bool) -> tuple[Model, list[Sample]]:
    from selective.compiler.pipeline import CompileOptions
    from selective.compiler.staged import staged_model

    # Whether the project defines a custom operator is for the findings to say, as for a `.ptl`.
    return staged_model(path, CompileOptions(custom_operators=True, portable=portable))
