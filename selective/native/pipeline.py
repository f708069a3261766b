"""From what the inputs demand to a linked library: closure, tracing, the final compile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from selective.catalog.facts import Catalog, OperatorFacts
from selective.catalog.probes import probed_dtypes
from selective.catalog.survey import Survey
from selective.core.inputs import Source
from selective.native.cache import scratch_folder
from selective.native.link import link
from selective.native.objects import Compiled, ObjectCompiler
from selective.native.reporter import Reporter
from selective.native.samples import Call
from selective.native.tracing import trace_model
from selective.resolve.demand import Demand, enforce_deny_list
from selective.resolve.resolution import Resolution
from selective.resolve.traced import Trace, resolve_traced


@dataclass(frozen=True)
class Pipeline:
    compiler: ObjectCompiler
    catalog: Catalog
    sources: Sequence[Source]
    calls: Mapping[str, Sequence[Call]]
    demand: Demand
    deny: Sequence[str]
    reporter: Reporter

    def safe(self, folder: Path) -> Compiled:
        self.reporter.step("Compiling the static closure")
        compiled, _ = self.compiler.compile_closure(self.demand.all_needs, self.demand.edges)
        enforce_deny_list(compiled.resolution, self.deny)
        link(self.compiler, compiled, folder, tracing=False)
        return compiled

    def traced(self, folder: Path) -> tuple[Compiled, dict[str, list[str]]]:
        """Also gives the roots of each model that no sample reached."""
        resolution, unreached = self._trace() if self.demand.needs else (self.demand.given, {})
        enforce_deny_list(resolution, self.deny)
        self.reporter.step(f"Compiling the {len(resolution.operators)} selected operators")
        compiled = self.compiler.compile(resolution)
        link(self.compiler, compiled, folder, tracing=False)
        return compiled, unreached

    def _trace(self) -> tuple[Resolution, dict[str, list[str]]]:
        self.reporter.step("Compiling the static closure, to trace it")
        # With the traced files' backends too: their tensors may reach the other inputs' operators.
        start = self.demand.all_needs | Resolution(backends=self.demand.given.backends)
        closure, survey = self.compiler.compile_closure(start, self.demand.edges, tracing=True)
        traces: dict[str, Trace] = {}
        with scratch_folder() as folder:
            link(self.compiler, closure, folder, tracing=True)
            for source in self.sources:
                if source.model:
                    self.reporter.step(f"Tracing {source.name}")
                    calls = self.calls[source.name]
                    traces[source.name] = trace_model(folder, source.name, source.model.path, calls)
        measured = _with_measurements(self.catalog, closure, survey)
        resolution, unreached = resolve_traced(self.sources, self.demand, traces, measured)
        if any(name not in self.catalog.operators for each in unreached.values() for name in each):
            # Nothing says which of the custom code an operator that never ran would use.
            resolution |= closure.resolution
        return resolution, unreached


def _with_measurements(catalog: Catalog, closure: Compiled, survey: Survey) -> Catalog:
    """The catalog, plus whatever these objects show beyond it."""
    operators = dict(catalog.operators)
    for name in closure.resolution.operators.keys() & operators.keys():
        facts = operators[name]
        kernels = dict(facts.kernels)
        for key, sections in survey.kernel_sections(name).items():
            reach = survey.describe(sections)
            kernels[key] = kernels[key] | reach if key in kernels else reach
        operators[name] = OperatorFacts(facts.schema, facts.is_generated, kernels)
    files = dict(catalog.files)
    for name in files.keys() & closure.graph.objects.keys():
        files[name] = replace(
            files[name],
            tags={**files[name].tags, **probed_dtypes(closure.graph.objects[name].defined)},
            startup=files[name].startup | survey.describe(survey.startup_sections(name)),
        )
    return replace(catalog, operators=operators, files=files)
