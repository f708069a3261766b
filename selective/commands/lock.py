"""Writing the lock, and holding a build to it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from selective.builds.targets import each_target
from selective.commands.runtime_choice import require_no_goal
from selective.commands.runtimes import Planned, runtime_for
from selective.core.errors import InputError, VerificationError, first_few
from selective.core.findings import cautions, refuse
from selective.core.inputs import Inputs
from selective.core.plan import Choice, decide
from selective.core.project import SAFE, SPEED, TRACED, TYPED
from selective.core.runtimes import EXECUTORCH
from selective.gate.against_lock import RELOCK
from selective.gate.artifacts import Artifact, open_artifact
from selective.gate.lock import LOCK_FILE, Lock
from selective.gate.lock_file import read_lock, render_lock
from selective.gate.options import CheckOptions, Locks, choice_of
from selective.gate.writers import failure_lines
from selective.system.files import write_if_changed


@dataclass(frozen=True)
class Locked:
    path: Path
    lock: Lock
    has_changed: bool
    warnings: tuple[str, ...] = ()


def lock_path_of(inputs: Inputs, given: str | Path | None) -> Path:
    """By default the lock is beside the project file, or else in the current folder."""
    if given is not None:
        return Path(given)
    return inputs.project.path.with_name(LOCK_FILE) if inputs.project else Path(LOCK_FILE)


def lock_in_use(inputs: Inputs) -> Lock | None:
    """The default lock, if it is the project's or has one of the inputs."""
    lock = _lock_at(lock_path_of(inputs, None))
    has_input = lock and any(source.name in lock.inputs for source in inputs.sources)
    return lock if inputs.project or has_input else None


def _lock_at(path: Path) -> Lock | None:
    return read_lock(path) if path.is_file() and path.stat().st_size else None


def write_lock(
    inputs: Inputs,
    lock_path: str | Path | None = None,
    mode: str | None = None,
    builds: Sequence[str | Path] = (),
    optimize: str | None = None,
) -> Locked:
    """Records the sizes of `builds`. Other sizes stay, so that growth adds up over changes.

    A build folder that does not run the inputs is refused, with `VerificationError`.
    If neither the caller, the project file nor the lock has a goal, it is that of the builds.
    """
    require_no_goal(inputs.runtime, optimize)
    path = lock_path_of(inputs, lock_path)
    # Reading it first also keeps a slip in --lock from replacing some other file.
    earlier = _lock_at(path)
    if inputs.runtime == EXECUTORCH and (folders := [b for b in builds if Path(b).is_dir()]):
        hint = "Give the library that your own build linked."
        raise InputError("a folder has no size to record", where=str(folders[0]), hint=hint)
    artifacts = list(map(open_artifact, each_target(builds)))
    goals = (Choice(optimize=each.optimize) for each in artifacts)
    plan = decide(inputs, Choice(mode, optimize), choice_of(earlier, inputs), *goals)
    planned = runtime_for(inputs.runtime).planned(inputs, plan)
    refuse(found := planned.findings())
    warnings = cautions(found)
    lock, sizes = planned.lock(), dict(earlier.sizes if earlier else {})
    measured = _sizes_of(artifacts, lock)
    warnings += (each for each in _try_on(artifacts, planned, path) if each not in warnings)
    for build in artifacts:
        if build.folder and _keeps_less(built := build.folder.manifest.mode, lock):
            raise VerificationError(
                f"is a {built} build, and has less than a {lock.mode} lock promises",
                where=str(build.path),
                hint=f"Lock with --mode {built}, or build with --mode {lock.mode}.",
            )
    if earlier and (earlier.optimize or SPEED) != (lock.optimize or SPEED):
        if dropped := sorted(sizes.keys() - measured.keys()):
            warnings.append(
                f"the lock no longer has a size of {first_few(dropped)}, which was not optimized"
                f" for {lock.optimize}. Record one with --build"
            )
        sizes = {}
    lock = replace(lock, sizes=sizes | measured)
    return Locked(path, lock, write_if_changed(path, render_lock(lock)), tuple(warnings))


def _sizes_of(builds: Sequence[Artifact], lock: Lock) -> dict[str, int]:
    measured: dict[str, int] = {}
    for build in builds:
        if build.has_other_goal(lock.optimize):
            raise InputError(
                f"is optimized for {build.optimize}, and the lock for {lock.optimize}",
                where=str(build.path),
                hint=f"Lock with --optimize {build.optimize}, or build it for {lock.optimize}.",
            )
        if measured.setdefault(build.name, build.library.size) != build.library.size:
            hint = "A lock holds one size for each target or file name."
            raise InputError(f"is a second {build.name}", where=str(build.path), hint=hint)
    return measured


def _try_on(builds: Sequence[Artifact], planned: Planned, path: Path) -> list[str]:
    """Raises `VerificationError` unless the build folders run the inputs. Returns warnings."""
    if not (folders := [build.path for build in builds if build.folder]):
        return []
    report, _ = planned.check(CheckOptions(builds=folders), Locks(path, None, None))
    if failures := [each for each in report.failures if each.kind in ("build", "unproven")]:
        lines = [line for each in failures for line in failure_lines(each)]
        raise VerificationError("\n".join([f"{path} was not written", *lines]))
    return report.warnings


def _keeps_less(mode: str, lock: Lock) -> bool:
    return mode != SAFE and (lock.has_all_kernels or (mode, lock.mode) == (TRACED, TYPED))


def require_locked(planned: Planned, locked: Lock, path: Path) -> None:
    """Raises `VerificationError` if a build of the inputs would not be the locked runtime."""
    if failures := planned.departures(locked, path):
        lines = [line for each in failures for line in failure_lines(replace(each, hint=None))]
        raise VerificationError("\n".join([f"the inputs have left {path}", *lines]), hint=RELOCK)
