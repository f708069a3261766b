"""What is kept? Every command gets its answer here.

A mode is a rule. A rule learns of closures and traces from its `Evidence`, which is the catalog
before a build, and compiled objects during one.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from selective.catalog.release import Release
from selective.core.plan import ExtraEdges
from selective.core.profile import Profile
from selective.core.project import SAFE, TRACED, TYPED
from selective.core.reasons import Reason
from selective.lite.resolve.closure import close, files_needed, with_required_classes
from selective.lite.resolve.demand import Demand, union
from selective.lite.resolve.parts import traced_parts, with_implied_parts
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.traced import (
    Trace,
    can_reach_tensors,
    roots_that_ran,
    unproven_share,
    unreached_roots,
    without_unsampled_methods,
)
from selective.lite.resolve.typed.closure import typed_closure


class Evidence(Protocol):
    def closure(self, start: Resolution, edges: ExtraEdges) -> Resolution:
        """All that `start` can reach, with every dtype, and the parts that it leads to."""

    def typed_closure(self, start: Resolution, profile: Profile, edges: ExtraEdges) -> Resolution:
        """The same, without the profile's cuts, and with only the dtypes that can arrive."""

    def traces(self, demand: Demand) -> Mapping[str, Trace] | None:
        """What each model used on its samples. None if nothing is run."""


@dataclass(frozen=True)
class CatalogEvidence:
    release: Release

    def closure(self, start: Resolution, edges: ExtraEdges) -> Resolution:
        catalog, recipe = self.release.catalog, self.release.recipe
        closure = replace(close(start, catalog, edges), keeps_all_dtypes=True)
        closure |= traced_parts(files_needed(closure, catalog), Reason("closure"), recipe)
        return with_implied_parts(closure, self.release)

    def typed_closure(self, start: Resolution, profile: Profile, edges: ExtraEdges) -> Resolution:
        return typed_closure(start, profile, self.release, edges)

    def traces(self, demand: Demand) -> None:
        return None


@dataclass(frozen=True)
class Kept:
    demand: Demand
    resolution: Resolution
    """Before a traced build, the most that it can keep."""
    used: Mapping[str, Resolution] = field(default_factory=dict)
    """What each traced model's samples used."""
    unreached: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The roots of each traced model that no sample reached, in some method that calls them."""
    ran: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The roots of each traced model that a sample reached, in any method."""
    sampled_alone: Resolution | None = None
    """What a traced build would keep without the methods that have no sample, if there are any."""

    @property
    def needs(self) -> dict[str, Resolution]:
        """What each input but a traced file asks for by itself: its roots, and what it used."""
        own = self.demand.needs.items()
        return {name: need | self.used.get(name, Resolution()) for name, need in own}

    @property
    def unchecked(self) -> Resolution:
        """For objects that we do not get to read, on which a closure needs every dtype."""
        keeps_all = self.resolution.keeps_all_dtypes or bool(self.demand.needs)
        return replace(self.resolution, keeps_all_dtypes=keeps_all)


def what_is_kept(
    demand: Demand, release: Release, mode: str, evidence: Evidence | None = None
) -> Kept:
    return _RULES[mode](demand, release, evidence or CatalogEvidence(release))


def _safe(demand: Demand, release: Release, evidence: Evidence) -> Kept:
    return Kept(demand, evidence.closure(demand.all_needs, demand.edges))


def _typed(demand: Demand, release: Release, evidence: Evidence) -> Kept:
    """The typed closure of each model, and the whole closure of whatever has no profile."""
    if not demand.profiles:
        return _before_tracing(demand, release, evidence)
    start = union(demand.needs[name] for name in demand.profiles)
    resolution = evidence.typed_closure(start, demand.profile, demand.edges)
    if others := [need for name, need in demand.needs.items() if name not in demand.profiles]:
        resolution |= replace(evidence.closure(union(others), demand.edges), keeps_all_dtypes=False)
    if demand.traced_files:
        resolution |= with_implied_parts(demand.given, release)
    return Kept(demand, resolution)


def _traced(demand: Demand, release: Release, evidence: Evidence) -> Kept:
    """What the samples used, and the closure of what they left out."""
    traces = evidence.traces(demand)
    if traces is None:
        return _before_tracing(demand, release, evidence)
    used = {name: trace.used for name, trace in traces.items()}
    models = {source.name: source.model for source in demand.sources if source.model}
    sampled = without_unsampled_methods(demand)
    return Kept(
        demand,
        _from_traces(demand, traces, release, evidence),
        used,
        {name: sorted(unreached_roots(m, traces[name], release)) for name, m in models.items()},
        {name: sorted(roots_that_ran(m, traces[name], release)) for name, m in models.items()},
        _from_traces(sampled, traces, release, CatalogEvidence(release)) if sampled else None,
    )


def _from_traces(
    demand: Demand, traces: Mapping[str, Trace], release: Release, evidence: Evidence
) -> Resolution:
    catalog, share = release.catalog, unproven_share(demand, traces, release)
    if can_reach_tensors(share, demand.edges, catalog):
        # Nothing says which classes and features a custom operator that never ran would use.
        has_custom = not share.operators.keys() <= catalog.operators.keys()
        share = replace(evidence.closure(share, demand.edges), keeps_all_dtypes=has_custom)
    used = union(trace.used for trace in traces.values())
    return with_required_classes(demand.asked | used | share, catalog)


def _before_tracing(demand: Demand, release: Release, evidence: Evidence) -> Kept:
    resolution = demand.all_needs | with_implied_parts(demand.given, release)
    if demand.needs:
        closure = evidence.closure(demand.all_needs, demand.edges)
        # One input's closure does not force its dtypes on a traced file.
        resolution |= replace(closure, keeps_all_dtypes=not demand.traced_files)
    return Kept(demand, resolution)


_RULES: dict[str, Callable[[Demand, Release, Evidence], Kept]] = {
    TYPED: _typed,
    TRACED: _traced,
    SAFE: _safe,
}
