"""Operators that the deny list forbids."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from selective.core.deny import denying_pattern, unmatched_patterns
from selective.core.findings import WARNING, Finding, denial
from selective.core.instructions import INSTRUCTIONS
from selective.lite.resolve.names import is_pytorchs
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.study import Study, will_trace


def denied_in(resolution: Resolution, patterns: Collection[str]) -> list[Finding]:
    names = (name for name in sorted(resolution.operators) if denying_pattern(name, patterns))
    return [denial(name, resolution.chain(name)) for name in names]


def denied_operators(study: Study) -> list[Finding]:
    """One that only the closure holds is a warning, if the runtime may turn out to lack it."""
    inputs, plan = study.inputs, study.plan
    patterns = (*(inputs.project.deny if inputs.project else ()), *plan.deny)
    if not patterns:
        return []
    kept, may_keep_less = study.kept, plan.may_keep_less
    if may_keep_less is None:
        may_keep_less = will_trace(plan.mode, inputs.sources)
    certain = kept.demand.asked if may_keep_less else kept.resolution
    denied = [
        each if each.subject in certain.operators else replace(each, severity=WARNING)
        for each in denied_in(kept.resolution, patterns)
    ]
    known = {*study.release.catalog.operators, *inputs.selection.operators}
    return [*unmatched_patterns(patterns, known, INSTRUCTIONS, is_pytorchs), *denied]
