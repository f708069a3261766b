"""Limits on a library's size, and on how much it may grow."""

from __future__ import annotations

from dataclasses import dataclass

from selective.core.project import Growth
from selective.gate.report import Failure, Report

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
