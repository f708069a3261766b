"""Which of a release's tunings follow from a selection."""

from __future__ import annotations

from collections.abc import Collection

from selective.catalog.recipe import matches
from selective.catalog.release import Release
from selective.catalog.tuning import Tuning
from selective.lite.resolve.resolution import Resolution


def tunings_of(
    resolution: Resolution, release: Release, *, has_cpp_api: bool = False
) -> dict[str, Tuning]:
    """C++ that the library is linked with may want what a part would have brought."""
    return {
        name: each
        for name, each in release.tunings.items()
        if each.optimize in (None, resolution.optimize)
        if not each.operators or served_by(each, resolution.operators)
        if not each.unless_parts
        or (not has_cpp_api and resolution.parts.keys().isdisjoint(each.unless_parts))
    }


def served_by(tuning: Tuning, operators: Collection[str]) -> list[str]:
    return [name for name in operators if matches(name, tuning.operators)]
