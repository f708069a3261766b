"""What compiled objects and real runs say that a selection needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from selective.catalog.facts import Reach
from selective.core.plan import ExtraEdges
from selective.core.profile import Profile
from selective.core.reasons import Reason
from selective.lite.building.objects.compiled import Compiled
from selective.lite.building.objects.compiler import ObjectCompiler
from selective.lite.building.objects.custom import CustomObject
from selective.lite.building.objects.observe import Observation
from selective.lite.building.trace.tracer import Tracer
from selective.lite.resolve.demand import Demand
from selective.lite.resolve.parts import traced_parts, with_implied_parts
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.traced import Trace
from selective.lite.resolve.typed.closure import Observed, typed_closure
from selective.lite.resolve.typed.custom import CustomReach, with_custom_reach


class ObjectEvidence:
    """Closures as the target's own objects have them, and traces of real runs."""

    def __init__(
        self, compiler: ObjectCompiler, tracer: Tracer | None, custom: Sequence[CustomObject]
    ) -> None:
        self._compiler, self._tracer, self._custom = compiler, tracer, custom
        self._last_closure: Compiled | None = None

    def closure(self, start: Resolution, edges: ExtraEdges) -> Resolution:
        """With every part that only a trace could rule out, if any live code leads to it."""
        release, reason = self._compiler.release, Reason("closure")
        count = len(start.operators)
        self._compiler.reporter.step(f"Compiling the static closure of {count} operators")
        offered = start | traced_parts(release.catalog.files, reason, release.recipe)
        return self._with_live_parts(start, self._compiler.compile_closure(offered, edges))

    def typed_closure(self, start: Resolution, profile: Profile, edges: ExtraEdges) -> Resolution:
        """The catalog is a first guess. What each kernel's objects reach is added to it."""
        release, reporter = self._compiler.release, self._compiler.reporter
        observed: Observed = {}
        named = {n: Reason("objects", source=e.name) for e in self._custom for n in sorted(e.calls)}
        custom = CustomReach(calls=named)

        def closed() -> Resolution:
            if not self._custom:
                return typed_closure(start, profile, release, edges, observed)
            widened = with_custom_reach(start, profile, custom, release, edges)
            return typed_closure(*widened, release, edges, observed)

        wanted = closed()
        reporter.step(f"Compiling the typed closure of {len(wanted.operators)} operators")
        while True:
            compiled = self._compiler.compile(wanted)
            observation = Observation(compiled, release.catalog)
            observed = _merged(observed, observation.of_kernels())
            custom |= observation.of_custom_code()
            absent = sorted(set(compiled.absent.parts.values()))
            parts = (name for name in absent if release.recipe.parts[name].traced)
            wider = closed()
            wider |= Resolution(parts={**dict.fromkeys(parts, Reason("closure")), **wanted.parts})
            if _contents(wider) == _contents(wanted):
                return self._with_live_parts(start, replace(compiled, resolution=wider))
            reporter.step("Adding what the compiled code reaches")
            wanted = wider

    def _with_live_parts(self, start: Resolution, compiled: Compiled) -> Resolution:
        release, reason = self._compiler.release, Reason("closure")
        live_files = set(map(compiled.graph.file_of, compiled.live))
        reached = start | traced_parts(live_files, reason, release.recipe)
        resolution = replace(compiled.resolution, parts=with_implied_parts(reached, release).parts)
        self._last_closure = replace(compiled, resolution=resolution)
        return resolution

    def traces(self, demand: Demand) -> Mapping[str, Trace]:
        return self._tracer.trace(demand) if self._tracer else {}

    def objects_of(self, resolution: Resolution) -> Compiled:
        if self._last_closure and self._last_closure.resolution is resolution:
            return self._last_closure
        count = len(resolution.operators)
        self._compiler.reporter.step(f"Compiling the {count} selected operators")
        return self._compiler.compile(resolution)


def _merged(earlier: Observed, later: Observed) -> Observed:
    both = ((name, earlier.get(name, Reach()), reach) for name, reach in later.items())
    return {**earlier, **{n: Reach(a.calls | b.calls, a.tags | b.tags) for n, a, b in both}}


def _contents(resolution: Resolution) -> list[object]:
    """All that decides what is compiled, without the reasons."""
    names = (resolution.operators, resolution.classes, resolution.parts)
    return [*(each.keys() for each in names), resolution.dtypes.keys(), resolution.cuts]
