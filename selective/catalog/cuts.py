"""What typed mode may leave out of a release. The fields are explained in cuts.yaml."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from selective.catalog.data_files import read_data
from selective.catalog.recipe import matches


@dataclass(frozen=True)
class Cut:
    description: str
    fact: str
    operators: Sequence[str] = ()
    tags: Sequence[str] = ()
    callers: Sequence[str] = ()
    functions: Mapping[str, str] = field(default_factory=dict)
    files: Sequence[str] = ()
    unless_operators: Sequence[str] = ()
    unless_dtypes: Sequence[str] = ()
    unless_parts: Sequence[str] = ()
    unless_given_tensors: Sequence[str] = ()
    requires: Mapping[str, Mapping[str, Sequence[object]]] = field(default_factory=dict)

    def applies_to(self, caller: str) -> bool:
        return not self.callers or matches(caller, self.callers)


def read_cuts(path: Path) -> dict[str, Cut]:
    return {name: Cut(**fields) for name, fields in read_data(path).items()}
