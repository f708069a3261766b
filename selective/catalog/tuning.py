"""What a build changes for speed or size. The fields are explained in tuning.yaml."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from selective.catalog.data_files import read_data


@dataclass(frozen=True, eq=False)
class Tuning:
    description: str
    reason: str
    optimize: str | None = None
    operators: Sequence[str] = ()
    unless_parts: Sequence[str] = ()
    sources: Sequence[str] = ()
    parts: Sequence[str] = ()
    replaces: Mapping[str, str] = field(default_factory=dict)
    includes: Mapping[str, str] = field(default_factory=dict)
    flags: Mapping[str, Sequence[str]] = field(default_factory=dict)
    cold: Sequence[str] = ()
    drops: Sequence[str] = ()

    @property
    def is_in_every_build(self) -> bool:
        return not (self.optimize or self.operators or self.unless_parts)


def read_tunings(path: Path) -> dict[str, Tuning]:
    return {name: Tuning(**fields) for name, fields in read_data(path).items()}
