"""Calls of an older PyTorch that cannot be given their old meaning."""

from __future__ import annotations

from collections.abc import Iterator

from selective.catalog.older_calls import OlderCall
from selective.core.findings import ERROR, Finding
from selective.core.inputs import Source
from selective.graph import ir
from selective.graph.lifting.calls import Unliftable
from selective.graph.lifting.sites import CallSite
from selective.lite.findings.context import Context
from selective.lite.findings.obstacles import Obstacle, Odds
from selective.lite.findings.paths import Paths
from selective.lite.resolve.typed.values import FALSE

OLDER_CALL = "older-call"
_FIX = "Export the model again with PyTorch 2.1 or later, and check its answers."


def older_obstacle(site: CallSite, older: OlderCall, paths: Paths) -> Obstacle | None:
    if older.is_refused:
        is_reached = paths.arguments(site) is not None
        return (
            Obstacle(OLDER_CALL, f" {older.problem}", _FIX, is_usual=True) if is_reached else None
        )
    # cpp/older_calls.cpp can only act once the model has loaded. An error is one either way.
    if site.function.name == "__setstate__" and site.operator != ir.RAISE:
        problem = " as an older PyTorch had it, which is not served while a model loads"
        return Obstacle(OLDER_CALL, problem, _FIX, is_usual=True)
    checks = paths.checks(site) if older.problem != OlderCall.problem else []
    if not any(FALSE in each for each in checks):
        return None
    odds = Odds.SURELY if {FALSE} in checks else Odds.MAYBE
    return Obstacle(OLDER_CALL, f" {older.problem}", _FIX, odds)


def uncounted_arguments(source: Source, context: Context) -> Iterator[Finding]:
    """Until 1.9 a file does not count them, and one wrong count misleads all later calls."""
    code = context.flows_of(source.name, source.model).code if source.model else None
    if not (code and (era := code.contents.era)):
        return
    for function in code.contents.functions:
        if any(count < 0 for _, _, count in function.operators):
            try:
                code.of(function)
            except Unliftable as reason:
                if reason.is_malformed:
                    message = (
                        f"the calls in {function.name[:100]} do not have the arguments of"
                        f" PyTorch {era}, whose format the file has"
                    )
                    yield Finding(ERROR, OLDER_CALL, source.name, message, _FIX, function.name)
