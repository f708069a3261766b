"""The rules of `selective check` for the lite interpreter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from selective.core.errors import InputError
from selective.core.findings import cautions
from selective.core.project import TRACED, TYPED, Growth
from selective.core.weights import file_bytes
from selective.gate.against_lock import RELOCK, left_the_lock, unused_note, with_scalars_of
from selective.gate.artifacts import Artifact, open_artifact
from selective.gate.budgets import UNBUILT, Size, check_growth, check_measured_growth, check_size
from selective.gate.lock import Lock, united
from selective.gate.options import CheckOptions, Locks
from selective.gate.report import Failure, Report
from selective.lite.findings import findings
from selective.lite.gate.deny import check_deny_list
from selective.lite.gate.forecast import estimate_range
from selective.lite.gate.needs import Wanted, unsupported, wanted_by
from selective.lite.gate.typed import (
    assumptions,
    beyond_the_lock,
    known_inputs,
    narrower_than_the_lock,
)
from selective.lite.gate.whole import kept_unlisted
from selective.lite.resolve.study import Study


def check_inputs(
    study: Study, options: CheckOptions, locks: Locks
) -> tuple[Report, list[Artifact]]:
    inputs, plan = study.inputs, study.plan
    builds, locked = list(map(open_artifact, options.builds)), locks.locked
    folders = [build.folder for build in builds if build.folder]
    deny, max_growth = options.deny, options.max_growth
    if not (locked or builds or deny or max_growth or options.max_size or options.max_total_size):
        hint = "Drop --no-lock, or give --build, --deny or a budget."
        raise InputError("there is nothing to check the inputs against", hint=hint)

    is_covered = bool(locked or folders)
    entries = locked.inputs.items() if locked else ()
    recorded = {name: (each.fingerprint, each.profile) for name, each in entries if each.profile}
    checking = replace(
        plan,
        deny=deny,
        trusts_custom=is_covered,
        known_inputs=known_inputs(inputs, recorded),
        may_keep_less=True if folders else None,
    )
    study = study.under(checking)
    found, studied = findings(study), wanted_by(study)
    report = Report(failures=unsupported(inputs, found), is_covered=is_covered)
    report.warnings += cautions(found)
    if locked:
        report.warnings += assumptions(inputs, recorded, locks.path.name)
        report.warnings += study.demand.notes if plan.mode == TYPED else ()
        _check_lock(studied, locked, locks.path, report, has_build=bool(folders))
    stated_goal = None if plan.is_default_goal else plan.optimize
    report.failures += _other_goals(builds, (locked and locked.optimize) or stated_goal)
    held = {}
    for build in builds:
        report.failures += build.faults()
        if build.folder:
            from selective.lite.gate.against_build import BuildCheck

            check = BuildCheck(build.folder, studied, report)
            check.run(_refused(report))
            held[build.path] = check.held
        else:
            warning = f"{build.path} has no manifest, so no model was checked against it"
            report.warnings.append(warning)
    if deny:
        check_deny_list(study, found, held, deny, report)
    if limit := options.max_size:
        is_projects = bool(inputs.project and limit == inputs.project.max_size)
        _check_sizes(studied, builds, limit, report, build_enforces=is_projects)
    if limit := options.max_total_size:
        is_projects = bool(inputs.project and limit == inputs.project.max_total_size)
        models = file_bytes(each.model for each in inputs.sources)
        _check_sizes(studied, builds, limit, report, build_enforces=is_projects, models=models)
    if max_growth and locks.baseline:
        check_measured_growth(builds, locks.baseline, max_growth, report)
        if not builds:
            _check_estimated_growth(studied, locks.baseline, max_growth, report)
    return report, builds


def departures(study: Study, locked: Lock, path: Path) -> list[Failure]:
    """How a build of the inputs would differ from the locked runtime."""
    mode, release = study.plan.mode, study.release
    # A lock does not record what the command line adds to a build.
    study = study.under(replace(study.plan, op_deps=None, parts=(), trusts_custom=True))
    studied, failures = wanted_by(study), unsupported(study.inputs, findings(study))
    failures += _lock_failures(studied, with_scalars_of(studied.lock, locked), path)
    if mode == locked.mode == TYPED and (
        less := narrower_than_the_lock(studied.lock, locked, release)
    ):
        failures.append(
            Failure("lock", path.name, "it promises more than the inputs need", tuple(less))
        )
    if mode == locked.mode == TRACED and locked.is_trimmed and not studied.lock.is_trimmed:
        message = "it was traced with samples; now there are none"
        failures.append(Failure("lock", path.name, message))
    return failures


def _other_goals(builds: Sequence[Artifact], goal: str | None) -> Iterator[Failure]:
    for build in (each for each in builds if each.has_other_goal(goal)):
        message = f"it is optimized for {build.optimize}, not {goal}"
        hint = f"Build it with --optimize {goal}, or lock and check it for {build.optimize}."
        yield Failure("lock", str(build.path), message, hint=hint)


def _lock_failures(studied: Wanted, locked: Lock, path: Path) -> list[Failure]:
    held, wanted = (united(each.inputs.values()) for each in (locked, studied.lock))
    # The closure takes longer than the rest of most checks.
    is_listed = wanted.inner_operators <= held.roots | held.inner_operators
    unlisted = frozenset[str]() if is_listed else kept_unlisted(locked, studied.release)
    failures = list(left_the_lock(studied.subjects, studied.lock, locked, path, unlisted))
    if not locked.mode == studied.lock.mode == TYPED:
        return failures
    failing = {failure.subject for failure in failures}
    for subject in (each for each in studied.subjects if each.name not in failing):
        if lines := beyond_the_lock(subject.needs, locked, studied.release):
            message, file = f"needs what {path.name} does not have", subject.file or path
            failures.append(Failure("lock", subject.name, message, tuple(lines), RELOCK, file))
    return failures


def _refused(report: Report) -> set[str]:
    return {failure.subject for failure in report.failures if failure.kind == "unsupported"}


def _check_lock(
    studied: Wanted, locked: Lock, path: Path, report: Report, *, has_build: bool
) -> None:
    completed = with_scalars_of(studied.lock, locked)
    if completed != locked:
        report.warnings.append(
            f"{path.name} is from an earlier release, and does not say which scalar arguments were"
            " traced, so a new one is not noticed. Run `selective lock` on the shipped samples"
        )
    failures = _lock_failures(studied, completed, path)
    refused = _refused(report)
    doubted = refused | {failure.subject for failure in failures}
    for failure in failures:
        if failure.kind != "unproven":
            report.failures.append(failure)
        elif has_build:
            # The build settles what the lock cannot.
            report.warnings.append(f"{failure.subject} is not as {path.name} records it")
        elif failure.subject not in refused:
            report.failures.append(failure)
    for subject in studied.subjects:
        if subject.name not in doubted:
            is_known = any(map(subject.needs.has_graph_of, locked.inputs.values()))
            same = "the same graph as in" if is_known else "within"
            report.passes.append((subject.name, f"{same} {path.name}"))
    if not failures and (note := unused_note(studied.lock, locked)):
        report.warnings.append(note)


def _check_sizes(
    studied: Wanted,
    builds: Sequence[Artifact],
    limit: int,
    report: Report,
    *,
    build_enforces: bool,
    models: int = 0,
) -> None:
    """`models` are bytes that count besides the library's."""
    more = " with the models" * bool(models)
    for build in builds:
        check_size(Size(f"{build.library.path}{more}", build.library.size + models), limit, report)
    if builds:
        return
    least, most = (each + models for each in estimate_range(studied.lock, studied.release))
    if least == most or not least <= limit < most:
        bound = "" if least == most else ", at least" if least > limit else ", at most"
        size = Size(UNBUILT + more + bound, least if least > limit else most, is_estimate=True)
        check_size(size, limit, report)
        return
    message = (
        f"an estimated {least:,} to {most:,} bytes, depending on the trace; the limit is {limit:,}"
    )
    if build_enforces:
        report.warnings.append(f"{UNBUILT}{more}: {message}, and `selective build` will enforce it")
    else:
        hint = "Give --build DIR to measure it."
        report.failures.append(Failure("unproven", UNBUILT + more, message, hint=hint))


def _check_estimated_growth(studied: Wanted, before: Lock, limit: Growth, report: Report) -> None:
    goal = studied.lock.optimize
    before = replace(before, optimize=before.optimize or goal)
    if before.optimize != goal:
        report.warnings.append(
            f"growth is counted from a runtime optimized for {before.optimize} to one for {goal}"
        )
    # Both sides are estimated, so that the estimate's own error is not taken for growth.
    (_, old), (_, new) = (estimate_range(e, studied.release) for e in (before, studied.lock))
    subject = UNBUILT + ", before tracing" * studied.lock.is_trimmed
    check_growth(Size(subject, new, is_estimate=True), old, limit, report)
