"""Adds to a report what graphs say of their operators: the lines, and the pass's reasons."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from selective.audit.report import (
    OPERATOR,
    RUNS_AS,
    TAG,
    WARNING,
    Entry,
    Finding,
    Location,
    Report,
    Step,
    Use,
)
from selective.core.builder import Operator
from selective.core.errors import first_few
from selective.core.inputs import Inputs
from selective.core.runtimes import EXECUTORCH
from selective.graph.uses import stands_for, uses_of

FromGraphs = Mapping[tuple[str, str], Operator]
"""By the input's name and the operator's."""


def with_graph_lines(report: Report, inputs: Inputs) -> Report:
    operators = {
        (source.name, name): operator
        for source in inputs.sources
        for name, operator in source.selection.operators.items()
        if operator.debug_info and uses_of(operator)
    }
    if not operators:
        return report
    uses = {key: _uses(key[0], operator) for key, operator in operators.items()}
    entries = tuple(_located(entry, uses) for entry in report.entries)
    if report.runtime != EXECUTORCH:
        return replace(report, entries=entries)
    # A graph's selection keeps every dtype, which needs no row for each operator.
    entries = tuple(
        _as_kernel(entry, operators)
        for entry in entries
        if entry.kind != TAG or not _is_only_in_graphs(entry, operators)
    )
    findings = sorted(_forecast(report, entries, operators), key=lambda each: each.severity)
    return replace(report, entries=entries, findings=tuple(findings))


def _uses(source: str, operator: Operator) -> list[Use]:
    return [
        Use(source, Location(at.file, at.line) if (at := use.location) else None, use.reason)
        for use in uses_of(operator)
        if use.location or use.reason
    ]


def _located(entry: Entry, uses: Mapping[tuple[str, str], list[Use]]) -> Entry:
    """Every entry gets the line at which its chain starts, and a root all of its own."""
    start = uses.get((entry.chain[0].name, entry.chain[1].name), []) if entry.chain[1:] else []
    if start:
        entry = replace(entry, location=start[0].location)
    if entry.kind != OPERATOR:
        return entry
    own = tuple(use for source in entry.needed_by for use in uses.get((source, entry.name), ()))
    if start and start[0] in own and start[0].reason and len(entry.chain) == 2:
        # What follows the semicolon is where an ExecuTorch kernel comes from.
        entry = replace(entry, reason="".join([start[0].reason, *entry.reason.partition(";")[1:]]))
    return replace(entry, uses=own)


def _is_only_in_graphs(entry: Entry, operators: FromGraphs) -> bool:
    return all((source, entry.name) in operators for source in entry.needed_by)


def _as_kernel(entry: Entry, operators: FromGraphs) -> Entry:
    operator = operators.get((entry.chain[0].name, entry.name))
    if operator is None or entry.kind != OPERATOR:
        return entry
    entry = replace(entry, reason=entry.reason.replace("listed;", "in the graph;", 1))
    if names := stands_for(operator):
        chain = (entry.chain[0], Step(names[0]), Step(entry.name, RUNS_AS))
        entry = replace(entry, chain=chain)
    return entry


def _forecast(
    report: Report, entries: tuple[Entry, ...], operators: FromGraphs
) -> Iterator[Finding]:
    """An operator of a graph that has no kernel is only a warning: export may yet decompose it."""
    only_in_graphs = {
        entry.name: entry
        for entry in entries
        if entry.kind == OPERATOR and _is_only_in_graphs(entry, operators)
    }
    for finding in report.findings:
        names = finding.message.split() if finding.code == "no-kernel" else []
        if entry := next((only_in_graphs[name] for name in names if name in only_in_graphs), None):
            lines = [*dict.fromkeys(str(use.location) for use in entry.uses if use.location)]
            at = f", used at {first_few(lines, 3)}" if lines else ""
            fix = _next_step(entry.name)
            yield replace(finding, severity=WARNING, message=f"{finding.message}{at}", fix=fix)
        else:
            yield finding


def _next_step(name: str) -> str:
    from selective.executorch import facts
    from selective.executorch.libraries import load_offer
    from selective.executorch.out_variants import serving_operator
    from selective.graph.schemas import shipped_schemas

    schema = shipped_schemas().get(name)
    if schema and (schema.written or (schema.is_view and not schema.is_composite)):
        return "Export replaces writes and views. Pass --functionalize to see with what."
    step = "It needs a decomposition or a delegate."
    if schema and schema.is_composite:
        step = "It needs a decomposition, which export applies by default, or a delegate."
    for library in facts.built_in_libraries():
        if serving_operator(name, load_offer([library])):
            return f"{step} Or offer the {library} library's kernel with --kernels."
    return step
