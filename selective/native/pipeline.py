"""From what the inputs demand to a linked library: closure, tracing, the final compile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from selective.catalog.facts import Catalog, Reach
from selective.catalog.link_graph import Node
from selective.catalog.probes import probed_dtypes
from selective.catalog.survey import Survey
from selective.core.errors import VerificationError
from selective.core.inputs import Source
from selective.core.model import Model
from selective.native.cache import scratch_folder
from selective.native.config import recipe
from selective.native.link import link
from selective.native.objects import Compiled, ObjectCompiler
from selective.native.parts import traced_parts
from selective.native.placeholders import part_missed
from selective.native.reporter import Reporter
from selective.native.samples import Call
from selective.native.tracing import trace_model
from selective.resolve.closure import files_needed
from selective.resolve.demand import Demand, enforce_deny_list
from selective.resolve.resolution import Reason, Resolution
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
        # No part that a trace decides is ruled out. The linker drops those that nothing reaches.
        start = self.demand.all_needs | traced_parts(self.catalog.files, Reason("closure"))
        compiled, _ = self.compiler.compile_closure(start, self.demand.edges)
        enforce_deny_list(compiled.resolution, self.deny)
        link(self.compiler, compiled, folder, tracing=False)
        return compiled

    def traced(self, folder: Path) -> tuple[Compiled, Mapping[str, list[str]]]:
        """Also gives the roots of each model that no sample reached."""
        resolution, unreached = self._trace() if self.demand.needs else (self.demand.given, {})
        enforce_deny_list(resolution, self.deny)
        self.reporter.step(f"Compiling the {len(resolution.operators)} selected operators")
        compiled = self.compiler.compile(resolution)
        link(self.compiler, compiled, folder, tracing=False)
        return compiled, unreached

    def _trace(self) -> tuple[Resolution, Mapping[str, list[str]]]:
        self.reporter.step("Compiling the static closure, to trace it")
        # With the traced files' backends too: their tensors may reach the other inputs' operators.
        start = self.demand.all_needs | Resolution(backends=self.demand.given.backends)
        closure, survey = self.compiler.compile_closure(start, self.demand.edges, tracing=True)
        traces: dict[str, Trace] = {}
        for source in self.sources:
            if source.model:
                self.reporter.step(f"Tracing {source.name}")
                closure, traces[source.name] = self._trace_one(closure, source, source.model)
        measured = _with_measurements(self.catalog, closure, survey)
        traced = resolve_traced(self.sources, self.demand, traces, measured)
        resolution = traced.resolution | Resolution(parts=closure.resolution.parts)
        static_files = files_needed(traced.static, self.catalog)
        if traced.static.operators.keys() - self.catalog.operators.keys():
            # Nothing says which of the custom code an operator that never ran would use.
            resolution |= closure.resolution
            static_files = set(self.catalog.files)
        return resolution | traced_parts(static_files, Reason("closure")), traced.unreached

    def _trace_one(self, closure: Compiled, source: Source, model: Model) -> tuple[Compiled, Trace]:
        """Adds each part that the samples turn out to enter, and so returns the closure too."""
        while True:
            with scratch_folder() as folder:
                link(self.compiler, closure, folder, tracing=True)
                try:
                    calls = self.calls[source.name]
                    return closure, trace_model(folder, source.name, model.path, calls)
                except VerificationError as error:
                    part = part_missed(error.message)
                    if part is None or not recipe().parts[part].traced:
                        raise
            self.reporter.step(f"Adding {part}, which {source.name} uses")
            wider = Resolution(parts={part: Reason("entered", source=source.name)})
            closure = self.compiler.compile(closure.resolution | wider, tracing=True)


def _with_measurements(catalog: Catalog, closure: Compiled, survey: Survey) -> Catalog:
    """The catalog, plus whatever these objects show beyond it."""

    def measure(sections: set[Node], known: Reach) -> Reach:
        reach = survey.describe(sections)
        return known | replace(reach, files=reach.files.intersection(catalog.files))

    operators = dict(catalog.operators)
    for name in closure.resolution.operators.keys() & operators.keys():
        kernels = dict(operators[name].kernels)
        for key, sections in survey.kernel_sections(name).items():
            kernels[key] = measure(sections, kernels.get(key, Reach()))
        operators[name] = replace(operators[name], kernels=kernels)
    files = dict(catalog.files)
    for name in files.keys() & survey.graph.objects.keys():
        files[name] = replace(
            files[name],
            tags={**files[name].tags, **probed_dtypes(survey.graph.objects[name].defined)},
            startup=measure(survey.startup_sections(name), files[name].startup),
        )
    return replace(catalog, operators=operators, files=files)
