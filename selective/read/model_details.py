"""What a project file says of one model, besides its path."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from selective.core.model import Model
from selective.core.project import ProjectModel
from selective.read.methods import require_methods

Samples = list[tuple[Path, str]]
"""Each file, with its method."""


def details_of(entry: ProjectModel) -> str | None:
    """The first key that it has besides `path`."""
    plain = vars(ProjectModel(entry.path))
    return next((key for key, value in vars(entry).items() if value != plain[key]), None)


def with_samples(model: Model, found: Samples, entry: ProjectModel, where: str) -> Samples:
    require_methods(model, (*entry.samples, *entry.methods), where)
    listed = [(path, method) for method, paths in entry.samples.items() for path in paths]
    # What the project says of the file beside the model replaces the guess of `forward`.
    files = {path.resolve() for path, _ in listed}
    kept = [sample for sample in found if sample[0].resolve() not in files]
    return list(dict.fromkeys(kept + listed))


def merged(earlier: ProjectModel | None, entry: ProjectModel) -> ProjectModel:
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
