"""The report on an ExecuTorch selection. It has no sizes, as its users compile the kernels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from selective.audit.findings import with_chains
from selective.audit.graph_lines import from_graphs
from selective.audit.report import (
    OPERATOR,
    PART,
    TAG,
    AllOverloads,
    Entry,
    Input,
    Report,
    Step,
    with_variants,
)
from selective.core.findings import WARNING, Finding
from selective.core.inputs import Inputs
from selective.core.kernel_keys import dtype_names
from selective.core.project import SAFE
from selective.core.runtimes import EXECUTORCH
from selective.executorch import facts
from selective.executorch.findings import findings
from selective.executorch.manifest import WRITE_AGAIN, read_plan
from selective.executorch.plan import KernelPlan, overloads_of
from selective.executorch.switches import SWITCH_OF

Users = Sequence[tuple[str, str]]
"""Pairs of an input and its method. A list's method has no name."""


def audit_kernels(inputs: Inputs, plan: KernelPlan) -> Report:
    report = _describe(plan)
    wildcards = [
        AllOverloads(source.name, name, tuple(family))
        for source in inputs.sources
        for name, operator in source.selection.operators.items()
        if operator.include_all_overloads and "." not in name
        if (family := overloads_of(name, plan.offer.operators)) not in ([], [name])
    ]
    found = with_chains(findings(inputs, plan), report.entries)
    report = replace(report, all_overloads=tuple(wildcards), findings=tuple(found))
    if from_graphs(inputs):
        from selective.executorch.audit.graphs import as_forecast

        report = as_forecast(report, inputs)
    return _with_kernels(report, plan)


def audit_folder(folder: Path) -> Report:
    """A folder that `selective gen` wrote."""
    plan, changed = read_plan(folder)
    message = "it is not as `selective gen` wrote it, so this report may not describe it"
    found = (Finding(WARNING, "changed-file", name, message, WRITE_AGAIN) for name in changed)
    return _with_kernels(replace(_describe(plan), findings=tuple(found)), plan)


def _describe(plan: KernelPlan) -> Report:
    operators: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    delegates: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    dtypes: defaultdict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for source, methods in plan.inputs.items():
        for method in methods:
            for name, keys in method.kernel_keys.items():
                operators[name].append((source, method.name))
                for dtype in dtype_names(keys) if name not in plan.prim_operators else ():
                    dtypes[name, dtype].append((source, method.name))
            for name in method.delegates:
                delegates[name].append((source, method.name))
    libraries = ", ".join(plan.offer.libraries)
    return Report(
        runtime=EXECUTORCH,
        version=facts.VERSION,
        mode=SAFE,
        inputs=tuple(map(Input, plan.inputs)),
        entries=(
            *(_operator(name, operators[name]) for name in sorted(operators)),
            *_dtype_entries(dtypes, plan),
            *(_delegate(name, delegates[name]) for name in sorted(delegates)),
        ),
        notes=(
            f"The registry's capacity is {plan.capacity} (kernels: {len(plan.kernels)}, prim"
            f" operators: {len(plan.prim_operators)}). Kernel libraries on offer: {libraries}.",
            *(f"{note}." for note in plan.notes),
        ),
        on_offer=plan.offer.operators,
    )


def _with_kernels(report: Report, plan: KernelPlan) -> Report:
    """Each operator's reason goes on to say where its kernel comes from."""
    entries = (
        replace(each, reason=f"{each.reason}; {_kernel(each.name, plan)}")
        if each.kind == OPERATOR
        else each
        for each in report.entries
    )
    return replace(report, entries=tuple(entries))


def _kernel(name: str, plan: KernelPlan) -> str:
    if name in plan.missing:
        return "no kernel exists"
    libraries = sorted({kernel.library for kernel in plan.kernels if kernel.operator == name})
    return f"kernel from {' and '.join(libraries)}" if libraries else "a prim operator"


def _operator(name: str, users: Users) -> Entry:
    return Entry(
        kind=OPERATOR,
        name=name,
        is_root=True,
        needed_by=_inputs_of(users),
        reason=f"called by {users[0][1]}" if users[0][1] else "listed",
        chain=_chain(users, name),
    )


def _dtype_entries(
    dtypes: dict[tuple[str, str], list[tuple[str, str]]], plan: KernelPlan
) -> Iterator[Entry]:
    """An entry for each operator's dtypes that have the same users."""
    groups: defaultdict[tuple[str, Users], list[str]] = defaultdict(list)
    for name, dtype in sorted(dtypes):
        groups[name, tuple(dtypes[name, dtype])].append(dtype)
    switch_of = {kernel.operator: SWITCH_OF.get(kernel.symbol, "") for kernel in plan.kernels}
    for (name, users), group in groups.items():
        kept = plan.switches.get(switch_of.get(name, ""))
        yield Entry(
            kind=TAG,
            name=name,
            variants=tuple(group),
            needed_by=_inputs_of(users),
            reason=f"the header keeps {', '.join(kept) if kept else 'all dtypes'}",
            chain=_chain(users, with_variants(name, tuple(group))),
        )


def _delegate(name: str, users: Users) -> Entry:
    return Entry(
        kind=PART,
        name=name,
        needed_by=_inputs_of(users),
        reason="a delegate, which the app must link",
        chain=_chain(users, name),
    )


def _inputs_of(users: Users) -> tuple[str, ...]:
    return tuple(sorted({source for source, _ in users}))


def _chain(users: Users, name: str) -> tuple[Step, ...]:
    return tuple(Step(each) for each in (*users[0], name) if each)
