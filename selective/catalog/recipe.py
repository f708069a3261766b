"""How a release is configured and compiled, and where its sources come from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from selective.catalog.data_files import read_data


@dataclass(frozen=True)
class DebianFile:
    file: str
    """Its path on a mirror."""
    size: int
    sha256: str
    sha1: str
    """Its name in the archive."""
    into: str
    within: str = "*"
    """A glob of the archive's folder to unpack. Empty for the whole archive."""
    only_for: str | None = None
    """What alone needs this file, if a build can do without it."""


@dataclass(frozen=True)
class SourcePins:
    version: str
    git_tag: str
    git_commit: str
    submodules: tuple[str, ...]
    mirror: str
    archive: str
    debian: tuple[DebianFile, ...]


@dataclass(frozen=True)
class Part:
    """An optional part of the runtime, and what makes a build keep it."""

    description: str
    files: Sequence[str]
    operators: Sequence[str] = ()
    model_format: str | None = None
    custom_sources: bool = False
    registers: bool = False
    """Its files register themselves at start-up, so no symbol leads to them."""
    traced: bool = False
    """Kept if a sample enters it, or if a static closure leads to it."""
    dtypes: Sequence[str] = ()
    """If it serves only some dtypes, those."""
    needs: Sequence[str] = ()
    """Parts whose data it reads. Only functions can have placeholders."""
    succeeding: Sequence[str] = ()
    """Functions that return 0 when it is left out, where the others fail."""
    replaced: str | None = None
    """If set, its files are always linked, and only this function is left out, for one of ours."""
    calls: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """What some kernels call only with this part, and so not in the catalog."""


@dataclass(frozen=True, eq=False)
class Recipe:
    """The fields are explained in recipe.yaml."""

    folders: list[str]
    ignored: list[str]
    empty_folders: list[str]
    edits: list[list[str]]
    cmake: Mapping[str, str]
    cmake_off: list[str]
    unused_targets: list[str]
    unused_files: list[str]
    always_linked: list[str]
    cold_files: list[str]
    recording_files: list[str]
    not_precompiled: list[str]
    deferred_files: list[str]
    unlikely_files: list[str]
    called_directly: list[str]
    parts: Mapping[str, Part]

    def part_of(self, file: str) -> str | None:
        return next((name for name, part in self.parts.items() if matches(file, part.files)), None)


def read_pins(path: Path) -> SourcePins:
    data = read_data(path)
    git = data["git"]
    debian = tuple(DebianFile(**entry) for entry in data["debian"])
    submodules = tuple(git["submodules"])
    places = data["mirror"], data["archive"]
    return SourcePins(data["version"], git["tag"], git["commit"], submodules, *places, debian)


def read_recipe(path: Path) -> Recipe:
    data = read_data(path)
    parts = {name: Part(**fields) for name, fields in data.pop("parts").items()}
    return Recipe(**data, parts=parts)


def matches(path: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(path, pattern) for pattern in patterns)
