"""From a command's arguments to a report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from selective.audit.report import Report
from selective.builds.targets import target_folders
from selective.commands.inputs import read_inputs
from selective.commands.lock import lock_in_use
from selective.commands.runtime_choice import require_no_goal
from selective.commands.runtimes import runtime_for
from selective.core.deny import UNMATCHED
from selective.core.errors import InputError, first_few
from selective.core.findings import cautions
from selective.core.plan import Choice, decide
from selective.core.project import SAFE, TRACED, require_mode
from selective.core.runtimes import EXECUTORCH, LITE, RUNTIMES
from selective.gate.options import choice_of
from selective.read.discovery import files_in_folder
from selective.read.lists.op_deps import read_op_deps


def run_audit(
    arguments: Sequence[str | Path],
    *,
    mode: str | None = None,
    optimize: str | None = None,
    source: str | Path | None = None,
    op_deps: str | Path | None = None,
    source_lines: bool = True,
    runtime: str | None = None,
    kernels: Sequence[str | Path] = (),
    functionalize: str | None = None,
    methods: Sequence[str] = (),
) -> Report:
    """The report on some inputs, or on one build folder and perhaps its models.

    What is wrong with a selection is in the report's findings. Only arguments that cannot be read
    raise `InputError`. Without `source_lines`, models' debug records are not read.
    """
    if isinstance(arguments, str):
        raise TypeError("expected a list of paths, not one string")
    require_mode(mode)
    source, op_deps = (Path(each) if each else None for each in (source, op_deps))
    for argument in arguments:
        if inside := _targets_in(argument):
            hint = f"Name the folder of one: {first_few([each.name for each in inside])}."
            raise InputError("holds a build for each target", where=str(argument), hint=hint)
    runtimes = {name: runtime_for(name) for name in RUNTIMES}
    builds = [each for each in arguments if any(r.wrote(each) for r in runtimes.values())]
    others = [each for each in arguments if each not in builds]
    if len(builds) > 1:
        hint = "Give one, or compare them with `selective diff`."
        raise InputError("is a second build folder", where=str(builds[1]), hint=hint)
    if builds and runtimes[EXECUTORCH].wrote(builds[0]):
        if others or kernels or runtime == LITE:
            message = "holds a finished selection for ExecuTorch, which is audited by itself"
            hint = "Leave out the other inputs and options, or give the models instead."
            raise InputError(message, where=str(builds[0]), hint=hint)
        _refuse_lite_options(mode, optimize, source, op_deps)
        return runtimes[EXECUTORCH].audit_folder(Path(builds[0]), None, source_lines=False)
    if builds:
        if mode or optimize or op_deps or methods:
            raise InputError(
                "a build's mode, goal, methods and dependencies were settled when it was made",
                where=str(builds[0]),
                hint="Leave out --mode, --optimize, --method and --op-deps, or give the models.",
            )
        if kernels or runtime not in (None, LITE):
            hint = "Leave out --runtime and --kernels."
            raise InputError("is a build of the lite interpreter", where=str(builds[0]), hint=hint)
        models = read_inputs(others, runtime=LITE, functionalize=functionalize) if others else None
        folder = Path(builds[0])
        return runtime_for(LITE, source).audit_folder(folder, models, source_lines=source_lines)

    inputs = read_inputs(
        others, runtime=runtime, kernels=kernels, functionalize=functionalize, methods=methods
    )
    if inputs.runtime != LITE:
        _refuse_lite_options(mode, optimize, source, op_deps)
    locked = lock_in_use(inputs) if inputs.runtime == LITE else None
    plan = decide(inputs, Choice(mode, optimize), choice_of(locked, inputs))
    plan = replace(plan, op_deps=read_op_deps(op_deps) if op_deps else None)
    planned = runtime_for(inputs.runtime, source).planned(inputs, plan)
    report = planned.audit(source_lines=source_lines)
    # A pattern for a custom operator that no input uses is no fault, even with --strict.
    idle = [each for each in report.findings if each.code == UNMATCHED and each.may_fail]
    findings = tuple(each for each in report.findings if each not in idle)
    return replace(report, findings=findings, reading_notes=(*inputs.file_notes, *cautions(idle)))


def audit_each_target(arguments: Sequence[str | Path], **chosen: Any) -> dict[str, Report]:
    """By target, if a folder of several is among the arguments. Otherwise one, with no name."""
    for place, argument in enumerate(arguments):
        if inside := _targets_in(argument):
            others = (*arguments[:place], *arguments[place + 1 :])
            return {each.name: run_audit([each, *others], **chosen) for each in inside}
    return {"": run_audit(arguments, **chosen)}


def paired_targets(
    old: Mapping[str, Report], new: Mapping[str, Report]
) -> dict[str, tuple[Report, Report]]:
    """Each target with its namesake, or with the other side's only report."""
    if "" in old or "" in new:
        names = new if "" in old else old
        return {name: (old.get(name) or old[""], new.get(name) or new[""]) for name in names}
    if not (shared := sorted(old.keys() & new.keys())):
        hint = "Name the folder of one target on each side."
        raise InputError("the two folders have no target in common", hint=hint)
    return {name: (old[name], new[name]) for name in shared}


def _targets_in(argument: str | Path) -> list[Path]:
    """A folder of models stands for them, even if it holds a build too."""
    inside = target_folders(argument)
    return inside if inside and not files_in_folder(Path(argument))[0] else []


def _refuse_lite_options(
    mode: str | None, optimize: str | None, source: Path | None, op_deps: Path | None
) -> None:
    require_no_goal(EXECUTORCH, optimize)
    if mode not in (None, SAFE) or source or op_deps:
        named = TRACED if mode in (None, SAFE) else mode
        message = f"--mode {named}, --source and --op-deps are for the lite interpreter"
        raise InputError(message, hint="Leave them out: these inputs are for ExecuTorch.")
