"""Growing the library that is traced until every sample runs on it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from selective.core.model import Model
from selective.core.plan import ExtraEdges
from selective.core.reasons import Reason
from selective.lite.building.objects.compiled import Compiled
from selective.lite.building.objects.compiler import ObjectCompiler
from selective.lite.building.objects.link import link
from selective.lite.building.trace.records import MISSING_FILE, TracingLibrary
from selective.lite.resolve.demand import Demand
from selective.lite.resolve.parts import UPGRADERS
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.traced import Trace
from selective.read.samples import Call
from selective.system.cache import scratch_folder
from selective.toolchain.machines import Machine


@dataclass(frozen=True)
class Tracer:
    compiler: ObjectCompiler
    machine: Machine
    calls: Mapping[str, Sequence[Call]]

    def trace(self, demand: Demand) -> dict[str, Trace]:
        self.compiler.reporter.step("Compiling the static closure, to trace it")
        # With the traced files' backends too: their tensors may reach the other inputs' operators.
        start = demand.all_needs | Resolution(backends=demand.given.backends)
        # A route may decline any call, so it is the kernels behind the routes that are traced.
        start = replace(start, optimize=None)
        self.compiler.expect_roots(start)
        closure = self.compiler.compile_closure(start, demand.edges, tracing=True)
        traces = {}
        for source in demand.sources:
            if source.model:
                self.compiler.reporter.step(f"Tracing {source.name}")
                closure, trace = self._trace_one(closure, source.name, source.model, demand.edges)
                # The upgraders may be there for another model's roots.
                parts = {k: why for k, why in closure.resolution.parts.items() if k != UPGRADERS}
                used = trace.used | Resolution(parts=parts)
                traces[source.name] = replace(trace, used=used)
        return traces

    def _trace_one(
        self, closure: Compiled, name: str, model: Model, edges: ExtraEdges
    ) -> tuple[Compiled, Trace]:
        """Adds each part and deferred file that the samples enter, so the closure changes too."""
        optional = [key for key, part in self.compiler.release.recipe.parts.items() if part.traced]
        while True:
            with scratch_folder() as folder:
                link(self.compiler, closure, folder, tracing=True)
                library = TracingLibrary(folder, self.machine, optional)
                outcome = library.trace(name, model.file, self.calls[name])
            if isinstance(outcome, Trace):
                return closure, outcome
            self.compiler.reporter.step(f"Adding {outcome.name}, which {name} uses")
            wider = closure.resolution
            if outcome.kind == MISSING_FILE:
                self.compiler.stop_deferring(outcome.name)
            else:
                wider |= Resolution(parts={outcome.name: Reason("entered", source=name)})
            closure = self.compiler.compile_closure(wider, edges, tracing=True)
