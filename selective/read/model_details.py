"""What a project file or a command says of the models that were read: samples, methods and more."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from selective.core.errors import InputError
from selective.core.model import Model
from selective.core.project import ProjectModel
from selective.read.inputs import InputFiles
from selective.read.methods import require_methods, spread_over, with_only
from selective.read.models import model_selection

Samples = list[tuple[Path, str]]
"""Each file, with its method."""


def apply_details(files: InputFiles, methods: Collection[str]) -> None:
    """The command's choice of `methods` replaces the project file's."""
    if project := files.project:
        for entry in project.models:
            _add_entry(files, entry, where=str(project.path))
    chosen = {real: set(each.methods) for real, each in files.entries.items() if each.methods}
    if not (methods or chosen):
        return
    files.models, notes = with_only(
        files.models, spread_over(files.models, methods) if methods else chosen
    )
    files.notes += notes
    for real, model in files.models.items():
        files.selections[real] = model_selection(model)
        files.samples[real] = [s for s in files.samples[real] if s[1] in model.callable_names]


def _add_entry(files: InputFiles, entry: ProjectModel, where: str) -> None:
    real = entry.path.resolve()
    if not (detail := _first_detail(entry)):
        return
    # It is the last of the keys, and the only one that ExecuTorch uses.
    if real in files.programs and detail == "allow_training":
        files.entries[real] = entry
        return
    if real in files.programs:
        message = f"{entry.path} has {detail}, which only the lite interpreter uses"
        raise InputError(message, where=where, hint=f"Remove its `{detail}`.")
    if real not in files.models:
        message = f"{entry.path} has {detail}, but is not a model"
        raise InputError(message, where=where, hint="Name the .pt2 or .ptl file itself.")
    files.samples[real] = _with_samples(files.models[real], files.samples[real], entry, where)
    files.entries[real] = _merged(files.entries.get(real), entry)


def _first_detail(entry: ProjectModel) -> str | None:
    """The first key that it has besides `path`."""
    plain = vars(ProjectModel(entry.path))
    return next((key for key, value in vars(entry).items() if value != plain[key]), None)


def _with_samples(model: Model, found: Samples, entry: ProjectModel, where: str) -> Samples:
    require_methods(model, (*entry.samples, *entry.methods), where)
    listed = [(path, method) for method, paths in entry.samples.items() for path in paths]
    # What the project says of the file beside the model replaces the guess of `forward`.
    files = {path.resolve() for path, _ in listed}
    kept = [sample for sample in found if sample[0].resolve() not in files]
    return list(dict.fromkeys(kept + listed))


def _merged(earlier: ProjectModel | None, entry: ProjectModel) -> ProjectModel:
    """A model may be listed twice."""
    if earlier is None:
        return entry
    return replace(
        entry,
        methods=earlier.methods + entry.methods,
        dtypes=earlier.dtypes + entry.dtypes,
        rtol=earlier.rtol if entry.rtol is None else entry.rtol,
        atol=earlier.atol if entry.atol is None else entry.atol,
        allow_training=earlier.allow_training or entry.allow_training,
    )
