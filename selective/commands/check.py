"""`selective check`: every rule, in one report."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from selective.builds.targets import each_target
from selective.commands.lock import lock_path_of
from selective.commands.runtime_choice import require_no_goal
from selective.commands.runtimes import runtime_for
from selective.core.errors import InputError
from selective.core.inputs import Inputs
from selective.core.plan import Choice, decide
from selective.core.project import Project
from selective.core.runtimes import LITE
from selective.gate.lock_file import read_lock
from selective.gate.options import CheckOptions, Locks, as_checked, choice_of
from selective.gate.report import Report


def run_check(inputs: Inputs, options: CheckOptions | None = None) -> Report:
    """Failures are in the report. Raises `InputError` only when it cannot check."""
    options, project = options or CheckOptions(), inputs.project or Project(Path())
    require_no_goal(inputs.runtime, options.optimize)
    path = lock_path_of(inputs, options.lock)
    locked = read_lock(path) if options.use_lock else None
    baseline = read_lock(Path(options.baseline)) if options.baseline else locked
    options = replace(
        options,
        builds=each_target(options.builds),
        deny=(*project.deny, *options.deny),
        max_size=options.max_size or project.max_size,
        max_total_size=options.max_total_size or project.max_total_size,
        max_growth=options.max_growth or project.max_growth,
    )
    if options.max_growth and baseline is None:
        hint = "Drop --no-lock, or name a lock with --baseline."
        raise InputError("a growth budget needs a lock to count from", hint=hint)
    if options.max_total_size and inputs.runtime != LITE:
        raise InputError("a budget that covers models is for the lite interpreter")
    locked = locked and as_checked(locked, inputs, options.mode)
    plan = decide(inputs, Choice(options.mode, options.optimize), choice_of(locked, inputs))
    planned = runtime_for(inputs.runtime).planned(inputs, plan)
    report, builds = planned.check(options, Locks(path, locked, baseline))
    if options.max_size or options.max_growth:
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
