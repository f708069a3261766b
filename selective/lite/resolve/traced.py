"""A selection from traces: what the samples used, and the closure of what they left out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from selective.catalog.facts import BUILT_IN, Catalog
from selective.catalog.release import Release
from selective.core.inputs import Source
from selective.core.model import Model
from selective.core.plan import ExtraEdges
from selective.core.reasons import Reason
from selective.lite.resolve.demand import Demand, union
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.typed.flow import ModelFlows
from selective.lite.resolve.typed.operators import Lost
from selective.lite.resolve.typed.values import dtypes_in, joined
from selective.lite.resolve.upgraders import upgrader_calls

_FORMAT = "aten::format"


@dataclass(frozen=True)
class Trace:
    """What one model used while it loaded and ran its samples."""

    used: Resolution
    roots_run: frozenset[tuple[str, str]]
    """Pairs of a method's qualified name and an operator that it called."""


def unreached_roots(model: Model, trace: Trace, release: Release) -> set[str]:
    """Judged for each method: another's call of the same operator proves nothing about it."""
    unreached = {
        name
        for method in model.methods
        # It runs only during loading, which takes no input and was traced.
        if method.name != "__setstate__"
        for name in method.operators
        if (method.qualified_name, name) not in trace.roots_run
    }
    # An upgrader has branches of its own, and the tracer does not see into it.
    return unreached | {callee for _, callee in upgrader_calls(model, release)}


def roots_that_ran(model: Model, trace: Trace, release: Release) -> set[str]:
    upgraded = {
        name
        for pair in upgrader_calls(model, release)
        if pair[1] in trace.used.operators
        for name in pair
    }
    return {name for _, name in trace.roots_run} | upgraded


def unsampled_methods(source: Source) -> list[str]:
    """Of a model that has samples of others."""
    from selective.read.samples import calls_of, with_later

    bundled = source.model.bundled_inputs if source.model else ()
    run = {call.method for call in with_later(calls_of(source)) if call.method}
    run |= {name for pair in bundled for name in pair}
    return sorted(source.model.callable_names - run) if source.model and run else []


def without_unsampled_methods(demand: Demand) -> Demand | None:
    """None if there are none."""
    needs, flows, sources = dict(demand.needs), dict(demand.flows), []
    for source in demand.sources:
        if (names := unsampled_methods(source)) and (model := source.model):
            methods = (m for m in model.methods if not (m.is_callable and m.name in names))
            source = replace(source, model=(smaller := replace(model, methods=tuple(methods))))
            need, gone = needs[source.name], {*model.operators} - {*smaller.operators}
            kept = {name: why for name, why in need.operators.items() if name not in gone}
            needs[source.name] = replace(need, operators=kept, roots=need.roots - gone)
            flows[source.name] = flows[source.name].with_only(smaller)
        sources.append(source)
    if tuple(sources) == demand.sources:
        return None
    return replace(demand, needs=needs, flows=flows, sources=tuple(sources))


def unproven_share(demand: Demand, traces: Mapping[str, Trace], release: Release) -> Resolution:
    """What the inputs need that no trace covers, and so where the static closure starts."""
    shares, catalog = [], release.catalog
    for source in demand.sources:
        need = demand.needs.get(source.name)
        if need and source.model:
            model, idle = source.model, _idle_operators(demand.flows[source.name])
            names = sorted(unreached_roots(model, traces[source.name], release) - idle)
            reasons = {name: need.operators[name] for name in names if name in need.operators}
            shares.append(Resolution(operators=reasons))
            shares += (_instruction(e, catalog) for e in model.inlined_operators if e not in idle)
        elif need:
            shares.append(need)
    share = union(shares)
    return replace(demand.all_needs, operators=share.operators, dtypes=share.dtypes)


def _idle_operators(flows: ModelFlows) -> set[str]:
    """Those that no input can lead to, as in a branch for training, or to give a tensor."""
    model, release = flows.model, flows.release
    try:
        usages = flows.flow().usages
    except Lost:
        return set()
    idle = {*model.operators, *model.inlined_operators} - usages.keys()
    idle -= {callee for _, callee in upgrader_calls(model, release)}
    formatted = usages[_FORMAT].arguments.values() if _FORMAT in usages else ()
    return idle if dtypes_in(joined(formatted)) else idle | {_FORMAT}


def can_reach_tensors(share: Resolution, edges: ExtraEdges, catalog: Catalog) -> bool:
    """False when it is only work on numbers, strings and lists, which needs no closure."""
    return any(
        name not in catalog.operators
        or catalog.operators[name].is_generated
        or edges.get(name)
        or any(reach.calls or reach.tags for reach in share.kernels(name, catalog))
        for name in share.operators
    )


def _instruction(operator: str, catalog: Catalog) -> Resolution:
    """What an operator that became an instruction needs. No trace shows whether those ran."""
    reach = catalog.operators[operator].kernels[BUILT_IN]
    reason = Reason("instruction", source=operator)
    # Formatting can print a tensor. The others call operators only to word an error.
    calls = reach.calls if operator == _FORMAT else ()
    return Resolution(
        operators=dict.fromkeys(calls, reason),
        dtypes={(tag, dtype): reason for tag in reach.tags for dtype in catalog.dtypes[tag]},
    )
