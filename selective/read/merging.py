"""From the files that were read to one selection."""

from __future__ import annotations

from pathlib import Path

from selective.core.builder import SelectiveBuilder
from selective.core.errors import first_few
from selective.read.input_names import unique_names
from selective.read.inputs import InputFiles

Named = list[tuple[str, Path, SelectiveBuilder]]
"""Each file's name in outputs, its real path, and its selection with that name as the origin."""


def merged(files: InputFiles) -> tuple[SelectiveBuilder, list[str]]:
    """The union of the selections, and all the notes."""
    return union(named_selections(files), files.notes)


def named_selections(files: InputFiles) -> Named:
    names = unique_names({real: files.given_as[real] for real in files.selections})
    ordered = sorted(names.items(), key=lambda item: item[1])
    return [(name, real, files.selections[real].with_origin(name)) for real, name in ordered]


def union(named: Named, file_notes: list[str]) -> tuple[SelectiveBuilder, list[str]]:
    forcing = [name for name, _, each in named if each.keeps_all_dtypes]
    notes = list(file_notes)
    if 0 < len(forcing) < len(named):
        notes.append(
            "all dtypes, classes and features are kept because of "
            f"{first_few(forcing)}, although other inputs list theirs"
        )
    return SelectiveBuilder().merge(*(each for _, _, each in named)), notes
