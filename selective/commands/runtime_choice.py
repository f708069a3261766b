"""Which runtime the inputs are for."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from selective.core.builder import SelectiveBuilder
from selective.core.errors import InputError
from selective.core.runtimes import EXECUTORCH, LITE, RUNTIMES
from selective.read.inputs import is_keyed

if TYPE_CHECKING:
    from selective.core.project import Project

_TITLES = {LITE: "the lite interpreter", EXECUTORCH: "ExecuTorch"}


def choose_runtime(
    needs: Mapping[str, Path],
    asked: str | None,
    project: Project | None,
    kernels: Sequence[str | Path],
    hints: Collection[SelectiveBuilder],
) -> str:
    """`needs` has, for each runtime, an input that only it can use. `hints` decide last."""
    if asked not in (None, *RUNTIMES):
        raise InputError(f"unknown runtime {asked!r}", hint=f"Use {' or '.join(RUNTIMES)}.")
    if len(needs) > 1:
        raise InputError(
            f"{needs[LITE]} is for {_TITLES[LITE]}, and {needs[EXECUTORCH]} is for ExecuTorch",
            hint="One selection serves one runtime. Run the command once for each.",
        )
    asker = "--runtime"
    if not asked and project and project.runtime:
        asked, asker = project.runtime, f"`runtime` in {project.path}"
    for runtime, path in needs.items():
        if asked not in (None, runtime):
            message = f"is for {_TITLES[runtime]}, but {asker} says {asked}"
            raise InputError(message, where=str(path), hint=f"Leave out {asker}, or the file.")
    chosen = next(iter(needs), asked)
    if chosen == LITE and kernels:
        message = f"kernel libraries are for ExecuTorch, and the selection is for {_TITLES[LITE]}"
        raise InputError(message, hint="Leave out --kernels, or `kernels` in the project file.")
    chosen = chosen or (EXECUTORCH if kernels or is_keyed(hints) else LITE)
    if project:
        require_no_goal(chosen, project.optimize, f"`optimize` in {project.path}")
    return chosen


def require_no_goal(runtime: str, goal: str | None, asker: str = "--optimize") -> None:
    """ExecuTorch is compiled by the user's own build, so there is nothing of ours to tune."""
    if goal and runtime == EXECUTORCH:
        message = f"{asker} is for {_TITLES[LITE]}"
        raise InputError(message, hint="Leave it out: these inputs are for ExecuTorch.")
