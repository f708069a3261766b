"""`selective check`: every rule, in one report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from selective.core.errors import InputError
from selective.core.inputs import Inputs
from selective.core.project import Growth, Project
from selective.gate.against_lock import left_the_lock, unused_note
from selective.gate.budgets import Size, check_growth, check_size
from selective.gate.builds import Build, open_build
from selective.gate.lite_closure import denied_operators, estimate_range, reachable
from selective.gate.lite_needs import LiteInputs, study_inputs
from selective.gate.lock import Lock
from selective.gate.lock_file import read_lock
from selective.gate.locked import chosen_mode, lock_path_of
from selective.gate.report import Failure, Report
from selective.resolve.demand import union

_ESTIMATED = "the runtime"
_ALLOW = "Change the model, or take it off the deny list."


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    """None leaves a choice to the project file."""

    lock: Path | None = None
    use_lock: bool = True
    builds: Sequence[Path] = ()
    """Build folders, or libraries, of which only the size and the alignment can be checked."""
    mode: str | None = None
    deny: Sequence[str] = ()
    """Patterns besides the project's."""
    max_size: int | None = None
    max_growth: Growth | None = None
    baseline: Path | None = None
    """Another lock to count growth from, such as the main branch's."""


def run_check(inputs: Inputs, options: CheckOptions | None = None) -> Report:
    """Failures are in the report. Raises `InputError` only when it cannot check."""
    options, project = options or CheckOptions(), inputs.project or Project(Path())
    path = lock_path_of(inputs, options.lock)
    locked = read_lock(path) if options.use_lock else None
    baseline = read_lock(options.baseline) if options.baseline else locked
    builds = [open_build(Path(each)) for each in options.builds]
    folders = [build for build in builds if build.manifest]
    deny = (*project.deny, *options.deny)
    max_growth = options.max_growth or project.max_growth
    if not (locked or builds or deny or max_growth or options.max_size or project.max_size):
        hint = "Drop --no-lock, or give --build, --deny or a budget."
        raise InputError("there is nothing to check the inputs against", hint=hint)

    mode = chosen_mode(inputs, options.mode, default=locked.mode if locked else "traced")
    studied = study_inputs(inputs, mode, allow_custom=bool(locked or folders))
    report = Report(failures=list(studied.unsupported), is_covered=bool(locked or folders))
    if locked:
        _check_lock(studied, locked, path, report, has_build=bool(folders))
    for build in builds:
        _check_build(studied, build, report)
    if deny:
        _check_deny_list(studied, folders, deny, report)
    if limit := options.max_size or project.max_size:
        _check_sizes(studied, builds, limit, report, build_enforces=limit == project.max_size)
    if max_growth:
        _check_growth(studied, builds, baseline, max_growth, report)
    if limit or max_growth:
        report.warnings += [
            f"{build.library.path} is a static archive, so this is not the size that ships: the"
            " app's linker drops much of it. Put the budget on the linked, stripped library"
            for build in builds
            if build.library.is_archive
        ]
    # GitHub shows an annotation with a pull request only if it names a file.
    policy = inputs.project.path if inputs.project else path if locked else None
    report.failures = [replace(each, file=each.file or policy) for each in report.failures]
    return report


def _check_lock(
    studied: LiteInputs, locked: Lock, path: Path, report: Report, *, has_build: bool
) -> None:
    failures = list(left_the_lock(studied.subjects, studied.lock, locked, path))
    refused = {failure.subject for failure in studied.unsupported}
    doubted = refused | {failure.subject for failure in failures}
    for failure in failures:
        if failure.kind != "unproven":
            report.failures.append(failure)
        elif has_build:
            # The build settles what the lock cannot.
            report.warnings.append(f"{failure.subject} is not as {path.name} records it")
        elif failure.subject not in refused:
            report.failures.append(failure)
    graphs = {entry.fingerprint for entry in locked.inputs.values()} - {None}
    for subject in studied.subjects:
        if subject.name not in doubted:
            same = "the same graph as in" if subject.needs.fingerprint in graphs else "within"
            report.passes.append((subject.name, f"{same} {path.name}"))
    if not failures and (note := unused_note(studied.lock, locked)):
        report.warnings.append(note)


def _check_build(studied: LiteInputs, build: Build, report: Report) -> None:
    report.failures += build.faults()
    if build.manifest:
        from selective.gate.lite_build import BuildCheck

        BuildCheck(build.path, build.manifest, studied, report).run()
    else:
        report.warnings.append(f"{build.path} has no manifest, so no model was checked against it")


def _check_deny_list(
    studied: LiteInputs, folders: Sequence[Build], deny: Sequence[str], report: Report
) -> None:
    asked = union(studied.needs.values())
    found = list(denied_operators(asked, deny, "the inputs need it", _ALLOW))
    for build in folders:
        from selective.native.manifest import resolution_of

        held = resolution_of(build.manifest or {})
        found += denied_operators(held, deny, f"{build.path} holds it", _ALLOW)
    if not folders:
        spared = " A trace may leave it out: give --build DIR to check what a build holds."
        hint = _ALLOW + spared * studied.lock.is_trimmed
        found += denied_operators(reachable(studied), deny, "the inputs can reach it", hint)
    first: dict[str, Failure] = {}
    for failure in found:
        first.setdefault(failure.subject, failure)
    report.failures += (first[name] for name in sorted(first))
    if not found:
        report.passes.append(("the deny list", "no operator matches it"))


def _check_sizes(
    studied: LiteInputs,
    builds: Sequence[Build],
    limit: int,
    report: Report,
    *,
    build_enforces: bool,
) -> None:
    for build in builds:
        check_size(Size(str(build.library.path), build.library.size), limit, report)
    if builds:
        return
    least, most = estimate_range(studied.lock, studied.catalog)
    if least == most or not least <= limit < most:
        bound = "" if least == most else ", at least" if least > limit else ", at most"
        size = Size(_ESTIMATED + bound, least if least > limit else most, is_estimate=True)
        check_size(size, limit, report)
        return
    message = (
        f"an estimated {least:,} to {most:,} bytes, depending on the trace; the limit is {limit:,}"
    )
    if build_enforces:
        report.warnings.append(f"{_ESTIMATED}: {message}, and `selective build` will enforce it")
    else:
        hint = "Give --build DIR to measure it."
        report.failures.append(Failure("unproven", _ESTIMATED, message, hint=hint))


def _check_growth(
    studied: LiteInputs, builds: Sequence[Build], before: Lock | None, limit: Growth, report: Report
) -> None:
    if before is None:
        hint = "Drop --no-lock, or name a lock with --baseline."
        raise InputError("a growth budget needs a lock to count from", hint=hint)
    for build in builds:
        size = Size(str(build.library.path), build.library.size)
        if build.name in before.sizes:
            check_growth(size, before.sizes[build.name], limit, report)
        else:
            message = f"the lock has no size of {build.name} to count growth from"
            hint = f"Record one with `selective lock --build {build.path}`."
            report.failures.append(Failure("unproven", size.subject, message, hint=hint))
    if not builds:
        # Both sides are estimated, so that the estimate's own error is not taken for growth.
        (_, old), (_, new) = (estimate_range(e, studied.catalog) for e in (before, studied.lock))
        subject = _ESTIMATED + ", before tracing" * studied.lock.is_trimmed
        check_growth(Size(subject, new, is_estimate=True), old, limit, report)
