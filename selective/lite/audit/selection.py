"""A selection for the lite interpreter, with what is known of each input's part in it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from selective.audit.report import CutEntry, TuningEntry
from selective.catalog.cuts import Cut
from selective.catalog.release import Release
from selective.catalog.tuning import Tuning
from selective.core.model import Model
from selective.core.plan import ExtraEdges
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.tuning import served_by


@dataclass(frozen=True, kw_only=True)
class LiteSelection:
    release: Release
    resolution: Resolution
    needs: Mapping[str, Resolution]
    """All that each input needs. It may name more than `resolution` holds."""
    methods: Mapping[str, Mapping[str, Collection[str]]]
    """The roots of each method of each model, by qualified name, where they are known."""
    models: Mapping[str, Model]
    """Those whose files are at hand, to read source lines from."""
    edges: ExtraEdges = field(default_factory=dict)


def methods_of(model: Model) -> dict[str, tuple[str, ...]]:
    return {method.qualified_name: method.operators for method in model.methods}


def cuts_of(resolution: Resolution, release: Release) -> tuple[CutEntry, ...]:
    """A build by another release may have made a cut that this one does not know."""
    unknown = Cut("some code", "of a fact that only the release that built it knows")
    return tuple(
        CutEntry(name, cut.description, cut.fact, tuple(sorted(removed)))
        for name, removed in sorted(resolution.cuts.items())
        for cut in [release.cuts.get(name, unknown)]
    )


def tuning_entries(
    names: Iterable[str], resolution: Resolution, release: Release
) -> tuple[TuningEntry, ...]:
    """A build by another release may have a tuning that this one does not know."""
    unknown = Tuning(
        "some code is changed", "of a reason that only the release that built it knows"
    )
    operators = sorted(resolution.operators)
    return tuple(
        TuningEntry(name, each.description, each.reason, tuple(served_by(each, operators)))
        for name in names
        for each in [release.tunings.get(name, unknown)]
    )
