"""Limits on a library's size, and on how much it may grow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from selective.core.project import Growth
from selective.gate.artifacts import Artifact
from selective.gate.lock import Lock
from selective.gate.report import Failure, Report

UNBUILT = "the runtime"
"""The subject of a budget when there is no library to measure."""
_HINT = "`selective audit` shows what the bytes are for."


@dataclass(frozen=True)
class Size:
    subject: str
    bytes: int
    is_estimate: bool = False

    def __str__(self) -> str:
        return f"{'an estimated ' * self.is_estimate}{self.bytes:,} bytes"


def check_size(size: Size, limit: int, report: Report) -> None:
    if size.bytes <= limit:
        report.passes.append((size.subject, f"{size}, within the limit of {limit:,}"))
        return
    message = f"{size}, which is {size.bytes - limit:,} over the limit of {limit:,}"
    report.failures.append(Failure("size", size.subject, message, hint=_HINT))


def check_growth(size: Size, before: int, limit: Growth, report: Report) -> None:
    grown, allowed = size.bytes - before, limit.allowed(before)
    change = f"{size}, {grown:+,} from {before:,}"
    budget = f"the limit of {allowed:+,}" + (f" ({limit.amount:g}%)" if limit.is_percent else "")
    if grown <= allowed:
        report.passes.append((size.subject, f"{change}, within {budget}"))
        return
    message = f"{change}, which is {grown - allowed:,} over {budget}"
    hint = "`selective diff` shows what was added. To accept it, run `selective lock --build DIR`."
    report.failures.append(Failure("growth", size.subject, message, hint=hint))


def check_measured_growth(
    builds: Sequence[Artifact], before: Lock, limit: Growth, report: Report
) -> None:
    for build in builds:
        size = Size(str(build.library.path), build.library.size)
        goal = f" --optimize {build.optimize}" * build.has_other_goal(before.optimize)
        hint = f"Record one with `selective lock{goal} --build {build.path}`."
        if goal or build.name not in before.sizes:
            what = build.name + f", optimized for {build.optimize}," * bool(goal)
            message = f"the lock has no size of {what} to count growth from"
            report.failures.append(Failure("unproven", size.subject, message, hint=hint))
            continue
        if build.optimize and not before.optimize:
            report.warnings.append(
                f"the lock's size of {build.name} is from an earlier release, and not of a build"
                f" optimized for {build.optimize}. {hint}"
            )
        check_growth(size, before.sizes[build.name], limit, report)
