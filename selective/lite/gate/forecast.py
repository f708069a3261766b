"""The size of the runtime that a lock stands for, before it is built."""

from __future__ import annotations

from dataclasses import replace

from selective.catalog.release import Release
from selective.gate.lock import TRACE, Lock
from selective.lite.gate.needs import as_resolution
from selective.lite.resolve.demand import Demand
from selective.lite.resolve.keep import what_is_kept
from selective.lite.sizes.estimate import estimate_size


def estimate_range(lock: Lock, release: Release) -> tuple[int, int]:
    """With only what the inputs list, and with all that they can reach. A trace ends between."""
    entries = lock.inputs.items()
    needs = {name: replace(as_resolution(e, name), optimize=lock.optimize) for name, e in entries}
    demand = Demand(
        {name: needs[name] for name, entry in entries if entry.kind != TRACE},
        {name: needs[name] for name, entry in entries if entry.kind == TRACE},
        profiles={name: entry.profile for name, entry in entries if entry.profile},
    )
    kept = what_is_kept(demand, release, lock.mode)
    if demand.profiles:
        return (estimate_size(kept.resolution, release),) * 2
    most = estimate_size(kept.unchecked, release)
    return estimate_size(demand.asked, release) if lock.is_trimmed else most, most
