"""What a command adds to the inputs and the project file when it selects."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from selective.core.profile import Pairs

ExtraEdges = Mapping[str, Collection[str]]
"""More operators that each one calls."""


@dataclass(frozen=True, kw_only=True)
class SelectionOptions:
    mode: str | None = None
    """None leaves it to the project file, and failing that to the default."""
    optimize: str | None = None
    """Likewise."""
    op_deps: ExtraEdges | None = None
    parts: Collection[str] = ()
    deny: Collection[str] = ()
    backends: Collection[str] | None = None
    """The target's. None stands for all that a runtime can have."""
    trusts_custom: bool = False
    """Takes other libraries' operators and classes on trust, for a lock or a build to judge."""
    known_inputs: Mapping[str, Pairs] = field(default_factory=dict)
    """The input dtypes that a lock or a build has for each model, for those without samples."""
    is_own_build: bool = False
    """The selection is for a build of the user's own, whose objects we do not see."""
    may_keep_less: bool | None = None
    """Whether the runtime may hold less than the static closure. None: if samples are traced."""
