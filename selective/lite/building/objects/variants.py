"""How corrections and tunings change the compiling of one of PyTorch's files."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from selective.catalog.recipe import matches
from selective.catalog.release import Release
from selective.catalog.tuning import Tuning
from selective.system.cache import digest

CPP = Path(__file__).parents[2] / "cpp"
_INCLUDE = re.compile(rb'^#include "([\w./]+\.h)"', re.MULTILINE)


@dataclass(frozen=True)
class Variant:
    source: Path | None
    """A file of ours to compile in its place."""
    headers: tuple[Path, ...]
    """Ours, to include first."""
    level: tuple[str, ...]
    """The flag that sets how far to optimise, which a precompiled header must share."""
    flags: tuple[str, ...]
    is_cold: bool

    @property
    def own_digests(self) -> list[str]:
        return [source_digest(path) for path in (self.source, *self.headers) if path]

    @property
    def local_flags(self) -> tuple[str, ...]:
        ours = [path for path in (self.source, *self.headers) if path]
        return (
            *(word for path in self.headers for word in ("-include", str(path))),
            *(f"-ffile-prefix-map={path.parent}/=" for path in ours),
        )


def variant_of(
    name: str, release: Release, tunings: Collection[Tuning] | None, wrapper: Path | None = None
) -> Variant:
    """None stands for the tunings that every build has. A `wrapper` of ours includes the file."""
    if tunings is None:
        tunings = [each for each in release.tunings.values() if each.is_in_every_build]
    corrections = release.corrections.values()
    sources = [CPP / "corrections" / each.source for each in corrections if each.file == name]
    sources += (CPP / each.replaces[name] for each in tunings if name in each.replaces)
    flags = [
        flag
        for each in tunings
        for pattern, more in each.flags.items()
        if matches(name, [pattern])
        for flag in more
    ]
    cold = [*release.recipe.cold_files, *(pattern for each in tunings for pattern in each.cold)]
    return Variant(
        source=wrapper or next(iter(sources), None),
        headers=tuple(CPP / each.includes[name] for each in tunings if name in each.includes),
        level=tuple(flag for flag in flags if flag.startswith("-O")),
        flags=tuple(flag for flag in flags if not flag.startswith("-O")),
        is_cold=matches(name, cold),
    )


def source_digest(path: Path) -> str:
    """Of a file of ours, with the headers of ours that it includes."""
    found, pending = {}, [path]
    while pending:
        each = pending.pop()
        found[each] = text = each.read_bytes()
        named = sorted((each.parent / name.decode()).resolve() for name in _INCLUDE.findall(text))
        pending += (header for header in named if header not in found and header.is_file())
    return digest(*found.values())
