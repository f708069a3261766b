"""A user's own C++ in a typed build.

A model's profile cannot see into it, so it may return anything, and change whatever it is given.
What it calls is read from its objects during a build, and is kept with every dtype.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from selective.catalog.cuts import Cut
from selective.catalog.recipe import matches
from selective.catalog.release import Release
from selective.core.model import Model
from selective.core.plan import ExtraEdges
from selective.core.profile import Profile
from selective.core.reasons import Reason
from selective.lite.resolve.closure import close_operators
from selective.lite.resolve.names import is_pytorchs
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.typed.results import ALL_DTYPES


def custom_names(model: Model, release: Release, *, has_sources: bool) -> frozenset[str]:
    """The model's operators and classes whose code is the user's."""
    catalog = release.catalog
    unknown = (n for n in model.operators if n not in catalog.operators and not is_pytorchs(n))
    # The user's own may stand in for torchvision's, and need not return the same dtypes.
    replaceable = release.torchvision.operators.keys() & model.operators if has_sources else ()
    return frozenset({*unknown, *replaceable, *(model.custom_classes - catalog.class_files.keys())})


@dataclass(frozen=True)
class CustomReach:
    """What the objects of the user's files lead to, without going through the dispatcher."""

    calls: Mapping[str, Reason] = field(default_factory=dict)
    tags: Mapping[str, Reason] = field(default_factory=dict)
    cuts: frozenset[str] = frozenset()
    """Those that left out a function that they lead to."""

    def __or__(self, other: CustomReach) -> CustomReach:
        calls, tags = {**other.calls, **self.calls}, {**other.tags, **self.tags}
        return CustomReach(calls, tags, self.cuts | other.cuts)


def with_custom_reach(
    start: Resolution, profile: Profile, reach: CustomReach, release: Release, edges: ExtraEdges
) -> tuple[Resolution, Profile]:
    """As if a model made those calls, with any dtypes and any arguments."""
    known = release.catalog.dtypes
    dtypes = {(t, each): why for t, why in reach.tags.items() for each in sorted(known.get(t, ()))}
    own = Resolution(operators=reach.calls, dtypes=dtypes, backends=start.backends)
    reached = close_operators(own, release.catalog, edges).operators

    def is_undone(cut: Cut) -> bool:
        # A demand on every operator is about devices and layouts, which no runtime has more of.
        is_of_arguments = bool(cut.requires.keys() - {"*"})
        return (
            (is_of_arguments and any(map(cut.applies_to, reached)))
            or bool(cut.unless_dtypes)
            or any(matches(name, cut.unless_operators) for name in reach.calls)
        )

    cuts = (name for name in profile.cuts - reach.cuts if not is_undone(release.cuts[name]))
    calls = profile.calls | {(name, dtype) for name in reach.calls for dtype in ALL_DTYPES}
    return start | own, replace(profile, calls=calls, dtypes=ALL_DTYPES, cuts=frozenset(cuts))
