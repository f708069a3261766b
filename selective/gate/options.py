"""What a check is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from selective.core.inputs import Inputs
from selective.core.plan import Choice
from selective.core.project import SAFE, Growth
from selective.gate.lock import MODEL, Lock


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    """None leaves a choice to the project file."""

    lock: Path | None = None
    use_lock: bool = True
    builds: Sequence[Path] = ()
    """Build folders, or libraries, of which only the size and the alignment can be checked.
    For ExecuTorch: folders from `gen`, operator files, or libraries."""
    mode: str | None = None
    optimize: str | None = None
    deny: Sequence[str] = ()
    """Patterns besides the project's."""
    max_size: int | None = None
    max_total_size: int | None = None
    """Of the library and the models together."""
    max_growth: Growth | None = None
    baseline: Path | None = None
    """Another lock to count growth from, such as the main branch's."""


@dataclass(frozen=True)
class Locks:
    path: Path
    locked: Lock | None
    """What is at `path`. None if the check is to use no lock."""
    baseline: Lock | None
    """What growth is counted from."""


def choice_of(lock: Lock | None, inputs: Inputs) -> Choice:
    return Choice(lock.mode, lock.optimize) if lock and lock.runtime == inputs.runtime else Choice()


def as_checked(lock: Lock, inputs: Inputs, asked_mode: str | None) -> Lock:
    """A lock of lists alone stands for a safe runtime, which a model's samples do not change."""
    is_of_lists = lock.has_all_kernels and all(e.kind != MODEL for e in lock.inputs.values())
    return replace(lock, mode=SAFE) if is_of_lists and not (asked_mode or inputs.project) else lock
