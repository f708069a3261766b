"""A selection from traces: what the samples used, and the closure of what they left out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from selective.catalog.facts import BUILT_IN, Catalog
from selective.core.inputs import Source
from selective.core.model import Model
from selective.resolve.closure import close, close_operators, with_required_classes
from selective.resolve.demand import Demand, union, upgrader_calls
from selective.resolve.resolution import Reason, Resolution


@dataclass(frozen=True)
class Trace:
    """What one model used while it loaded and ran its samples."""

    used: Resolution
    roots_run: frozenset[tuple[str, str]]
    """Pairs of a method's qualified name and an operator that it called."""


@dataclass(frozen=True)
class TracedSelection:
    resolution: Resolution
    static: Resolution
    """The share of it that is a closure."""
    unreached: Mapping[str, list[str]]
    """The roots of each model that no sample reached."""


def unreached_roots(model: Model, trace: Trace, catalog: Catalog) -> set[str]:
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
    return unreached | {callee for _, callee in upgrader_calls(model, catalog)}


def resolve_traced(
    sources: Sequence[Source], demand: Demand, traces: Mapping[str, Trace], catalog: Catalog
) -> TracedSelection:
    everything = demand.all_needs
    unproven, unreached = [], {}
    for source in sources:
        need = demand.needs.get(source.name)
        if need and source.model:
            names = unreached_roots(source.model, traces[source.name], catalog)
            unreached[source.name] = sorted(names)
            unproven.append(Resolution(operators={name: need.operators[name] for name in names}))
            unproven += (_instruction(each, catalog) for each in source.model.inlined_operators)
        elif need:
            unproven.append(need)
    start = replace(
        union(unproven),
        roots=everything.roots,
        classes=everything.classes,
        parts=everything.parts,
        backends=everything.backends,
    )
    static = close_operators(start, catalog, demand.edges)
    # Arithmetic on numbers and lists never gets near a tensor. Anything else may.
    if any(reach.calls for name in static.operators for reach in static.kernels(name, catalog)):
        static = close(start, catalog, demand.edges)
    used = union(traces[name].used for name in sorted(traces))
    resolution = with_required_classes(everything | demand.given | used | static, catalog)
    return TracedSelection(resolution, static, unreached)


def _instruction(operator: str, catalog: Catalog) -> Resolution:
    """What an operator that became an instruction needs. No trace shows whether those ran."""
    reach = catalog.operators[operator].kernels[BUILT_IN]
    reason = Reason("instruction", source=operator)
    # Formatting can print a tensor. The others call operators only to word an error.
    calls = reach.calls if operator == "aten::format" else ()
    return Resolution(
        operators=dict.fromkeys(calls, reason),
        dtypes={(tag, dtype): reason for tag in reach.tags for dtype in catalog.dtypes[tag]},
    )
