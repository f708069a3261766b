"""The plan of a runtime. Its mode and goal are decided here, once, and passed down."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from selective.core.errors import InputError
from selective.core.inputs import Inputs
from selective.core.profile import Pairs
from selective.core.project import GOALS, SAFE, SPEED, TRACED, TYPED, require_mode
from selective.core.runtimes import EXECUTORCH

ExtraEdges = Mapping[str, Collection[str]]
"""More operators that each one calls."""


class Choice(NamedTuple):
    """What a command, a project file, a lock or a build says. None leaves it to the next."""

    mode: str | None = None
    optimize: str | None = None


@dataclass(frozen=True, kw_only=True)
class Plan:
    mode: str
    optimize: str | None
    """None where the user's own build compiles the runtime, so that we tune nothing."""
    is_default_goal: bool = False
    """Nothing named a goal, so a finished build may have either."""
    op_deps: ExtraEdges | None = None
    parts: Collection[str] = ()
    deny: Collection[str] = ()
    """Patterns besides the project file's."""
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


def decide(inputs: Inputs, asked: Choice, *fallbacks: Choice) -> Plan:
    """The command's choice, else the project file's, else the first of the `fallbacks`."""
    require_mode(asked.mode)
    if asked.optimize not in (None, *GOALS):
        hint = f"Choose {' or '.join(GOALS)}."
        raise InputError(f"cannot optimize for {asked.optimize!r}", hint=hint)
    project = inputs.project
    choices = (asked, Choice(project.mode, project.optimize) if project else Choice(), *fallbacks)
    mode = next((each.mode for each in choices if each.mode), None)
    goal = next((each.optimize for each in choices if each.optimize), None)
    if inputs.runtime == EXECUTORCH:
        return Plan(mode=mode or SAFE, optimize=None)
    # Operator files have no code to follow. They are taken as they were traced, or whole.
    usual = TYPED if any(source.model for source in inputs.sources) else TRACED
    return Plan(mode=mode or usual, optimize=goal or SPEED, is_default_goal=not goal)


def for_own_build(inputs: Inputs, op_deps: ExtraEdges | None) -> Plan:
    """Dtypes and cuts are checked on objects, which we do not see in a build of the user's own."""
    mode = decide(inputs, Choice()).mode
    return Plan(
        mode=TRACED if mode == TYPED else mode,
        optimize=None,
        op_deps=op_deps,
        is_own_build=True,
        may_keep_less=False,
    )
