"""A user's own C++ in a typed build.

A model's profile cannot see into it, so it may return anything, and change whatever it is given.
What it calls is read from its objects during a build, and is kept with every dtype.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import product

from selective.catalog.cuts import Cut
from selective.catalog.recipe import matches
from selective.catalog.release import Release
from selective.core.dtypes import DTYPES
from selective.core.model import Model
from selective.core.plan import ExtraEdges
from selective.core.profile import Profile
from selective.core.reasons import Reason
from selective.lite.resolve.closure import close_operators
from selective.lite.resolve.names import is_pytorchs
from selective.lite.resolve.resolution import Resolution


def custom_names(model: Model, release: Release, *, has_sources: bool) -> frozenset[str]:
    """The model's operators and classes whose code is the user's."""
    catalog = release.catalog
    unknown = (n for n in model.operators if n not in catalog.operators and not is_pytorchs(n))
    # The user's own may stand in for torchvision's, and need not return the same dtypes.
    replaceable = release.torchvision.operators.keys() & model.operators if has_sources else ()
    return frozenset({*unknown, *replaceable, *(model.custom_classes - catalog.class_files.keys())})


def possible_dtypes(backends: Collection[str]) -> frozenset[str]:
    """Without their backend, no kernel takes quantized tensors."""
    return frozenset(e.name for e in DTYPES if not e.is_quantized or "QuantizedCPU" in backends)


@dataclass(frozen=True, kw_only=True)
class CustomReach:
    """What the objects of the user's files lead to, without going through the dispatcher."""

    calls: Mapping[str, Reason] = field(default_factory=dict)
    """The operators that the user's own code names."""
    reached: Mapping[str, Reason] = field(default_factory=dict)
    """Also those that it leads to through PyTorch's code. Cuts apply to them, as in a kernel."""
    tags: Mapping[str, Reason] = field(default_factory=dict)
    cuts: frozenset[str] = frozenset()
    """Those that left out a function that it uses."""

    def __or__(self, other: CustomReach) -> CustomReach:
        return CustomReach(
            calls={**other.calls, **self.calls},
            reached={**other.reached, **self.reached},
            tags={**other.tags, **self.tags},
            cuts=self.cuts | other.cuts,
        )


def with_custom_reach(
    start: Resolution, profile: Profile, reach: CustomReach, release: Release, edges: ExtraEdges
) -> tuple[Resolution, Profile]:
    """As if a model made those calls, with any dtypes and any arguments."""
    dtypes = possible_dtypes(start.backends)
    cuts = {name: release.cuts[name] for name in profile.cuts - reach.cuts}
    cuts = {name: cut for name, cut in cuts.items() if _allows(cut, start, reach.calls, dtypes)}
    gone = [pattern for cut in cuts.values() if not cut.callers for pattern in cut.operators]
    calls = {name: why for name, why in reach.reached.items() if not matches(name, gone)}
    own = Resolution(
        operators={**calls, **reach.calls},
        dtypes={
            (tag, dtype): why
            for tag, why in reach.tags.items()
            for dtype in sorted(dtypes & release.catalog.dtypes.get(tag, frozenset()))
        },
        backends=start.backends,
    )
    inner = close_operators(own, release.catalog, edges).operators
    # A demand on every operator is about devices and layouts, which no runtime has more of.
    of_arguments = (name for name, cut in cuts.items() if cut.requires.keys() - {"*"})
    undone = {name for name in of_arguments if any(map(cuts[name].applies_to, inner))}
    given = profile.calls | set(product(own.operators, dtypes))
    wider = replace(profile, calls=given, dtypes=dtypes, cuts=frozenset(cuts.keys() - undone))
    return start | own, wider


def _allows(cut: Cut, start: Resolution, calls: Collection[str], dtypes: Collection[str]) -> bool:
    if not start.parts.keys().isdisjoint(cut.unless_parts):
        return False
    undoing = (*cut.unless_operators, *(() if cut.callers else cut.operators))
    is_called = any(matches(name, undoing) for name in calls)
    return not (is_called or any(matches(each, cut.unless_dtypes) for each in dtypes))
