"""From the files that were read to the `Inputs` that commands work on."""

from __future__ import annotations

from pathlib import Path

from selective.core.builder import SelectiveBuilder
from selective.core.inputs import Inputs, Sample, Source
from selective.read.inputs import InputFiles
from selective.read.merging import named_selections, union


def as_inputs(files: InputFiles, runtime: str, kernels: tuple[str | Path, ...]) -> Inputs:
    named = named_selections(files)
    selection, notes = union(named, files.notes)
    return Inputs(
        sources=tuple(_source(files, *each) for each in named),
        selection=selection,
        project=files.project,
        notes=tuple(notes),
        file_notes=tuple(files.notes),
        runtime=runtime,
        kernels=kernels,
        named_files=frozenset({*files.named, *map(Path, kernels)}),
    )


def _source(files: InputFiles, name: str, real: Path, selection: SelectiveBuilder) -> Source:
    entry, project = files.entries.get(real), files.project
    return Source(
        name,
        selection,
        is_traced=real in files.traced,
        model=files.models.get(real),
        samples=_samples_of(files, real),
        program=files.programs.get(real),
        dtypes=(project.dtypes if project else ()) + (entry.dtypes if entry else ()),
        rtol=entry.rtol if entry else None,
        atol=entry.atol if entry else None,
        allow_training=any(each.allow_training for each in (entry, project) if each),
    )


def _samples_of(files: InputFiles, real: Path) -> tuple[Sample, ...]:
    """A program's example inputs serve for a method that has no sample."""
    given = [Sample(*sample) for sample in files.samples.get(real, ())]
    kept = files.models[real].callable_names if real in files.models else frozenset()
    lacking = kept - {each.method for each in given}
    return (*given, *(each for each in files.examples.get(real, ()) if each.method in lacking))
