"""Compiling the objects of a resolution: generated files, PyTorch's, ours and the user's."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from selective.core.plan import ExtraEdges
from selective.core.project import TRACED
from selective.core.reasons import Reason
from selective.emit.header import render_header
from selective.lite.building.objects.compiled import Compiled, with_live_dtypes
from selective.lite.building.objects.completion import Completion
from selective.lite.building.objects.custom import CustomObject, read_custom_objects
from selective.lite.building.objects.cut_code import CutCode
from selective.lite.building.objects.homes import Homes
from selective.lite.building.objects.jobs import EVERYTHING, JobPlanner
from selective.lite.building.objects.lapack import lapack_jobs
from selective.lite.building.objects.own_sources import (
    CUSTOM,
    api_jobs,
    functionalizer_job,
    no_upgraders_job,
    placeholder_job,
    program_jobs,
    tracer_job,
    tuning_jobs,
)
from selective.lite.building.objects.placeholders import (
    BuiltFrom,
    render_about,
    render_placeholders,
)
from selective.lite.building.objects.selected_files import SelectedFiles, can_be_deferred
from selective.lite.building.objects.store import ObjectStore
from selective.lite.building.objects.torchvision import has_own_torchvision, torchvision_jobs
from selective.lite.building.source.registries import generate_registries
from selective.lite.building.survey.calls import Survey
from selective.lite.resolve.closure import close
from selective.lite.resolve.parts import (
    FUNCTIONALIZATION,
    UPGRADERS,
    registry_keys,
    with_implied_parts,
)
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.tuning import tunings_of
from selective.system.reporter import Reporter
from selective.toolchain.ninja import Job


class ObjectCompiler:
    def __init__(
        self,
        planner: JobPlanner,
        *,
        built_from: BuiltFrom,
        custom_sources: Sequence[Path],
        parallelism: int,
        reporter: Reporter,
    ) -> None:
        self.planner = planner
        self.release, self.reporter = planner.workspace.release, reporter
        self._catalog = self.release.catalog
        self._built_from, self._custom_sources = built_from, custom_sources
        self._store = ObjectStore(self._catalog, parallelism, reporter)
        self._homes = Homes(self._catalog, planner.workspace.units)
        self._entered: set[str] = set()
        self._custom_jobs: dict[tuple[str, bool], list[Job]] = {}

    def custom_objects(self) -> list[CustomObject]:
        """With every dtype and feature, as a build that is not traced has them."""
        self.run(jobs := self._custom(Resolution(keeps_all_dtypes=True), tracing=False))
        return read_custom_objects(jobs, self._catalog)

    def run(self, jobs: Collection[Job]) -> None:
        self._store.make(jobs)

    def compile(
        self,
        resolution: Resolution,
        *,
        tracing: bool = False,
        users: Sequence[Job] = (),
    ) -> Compiled:
        """`users` are more objects, whose global functions are kept as the C API's are."""
        resolution = with_implied_parts(resolution, self.release)
        registries = generate_registries(
            self.planner.workspace.tree,
            resolution.operators,
            registry_keys(resolution),
            self.reporter,
        )
        # The C API has no way to watch operators, so only other C++ in the library could.
        is_watched = tracing or bool(self._custom_sources or users)
        first = [
            self.planner.ours(name, path, observed=is_watched or name not in registries.call_stubs)
            for name, path in registries.sources.items()
        ]
        tunings = tunings_of(resolution, self.release, has_cpp_api=bool(users)).values()
        last = [*self._own_jobs(resolution, tracing), *tuning_jobs(self.planner, tunings)]
        # Other C++ may well call a function that no model does.
        cuts = {
            n: cut for n, cut in self.release.cuts.items() if n in resolution.cuts and not users
        }
        cut_code = CutCode(cuts, self.planner.workspace.units, self._homes)
        entered = self._entered if tracing else None
        files = SelectedFiles(self.planner, resolution, tunings, cut_code, entered)
        # All at once, so that no core waits for another.
        programs = program_jobs(self.planner, tracing=tracing).values()
        self.run([*first, *files.in_link_order(files.first_guess()), *last, *users, *programs])
        completion = Completion(
            files=files, store=self._store, homes=self._homes, catalog=self._catalog
        )
        jobs, graph, live, absent = completion.run(first, last, users)
        placeholders = render_placeholders(absent, resolution, self.release)
        jobs.append(placeholder_job(self.planner, placeholders + render_about(self._built_from)))
        return Compiled(resolution, registries, jobs, graph, live, absent)

    def stop_deferring(self, name: str) -> None:
        self._entered.add(name)

    def expect_roots(self, resolution: Resolution) -> None:
        """A root whose kernel leads to just one deferred file is all but sure to enter it.

        Compiled with the closure, that file does not keep the other cores waiting later.
        """
        for root in resolution.roots:
            facts = self._catalog.operators.get(root)
            files = facts.kernels["CPU"].files if facts and "CPU" in facts.kernels else ()
            if len(deferred := {f for f in files if can_be_deferred(f, self.release)}) == 1:
                self._entered |= deferred

    def compile_closure(
        self, start: Resolution, edges: ExtraEdges, *, tracing: bool = False
    ) -> Compiled:
        """The catalog is a first guess. Whatever else the live code turns out to call is added."""
        while True:
            resolution = replace(close(start, self._catalog, edges), keeps_all_dtypes=True)
            compiled = self.compile(resolution, tracing=tracing)
            survey = Survey(compiled.graph, (), self._catalog.operators)
            by_name = dict.fromkeys(survey.describe(compiled.live).calls, "a look-up by name")
            absent = {
                operator: Reason("objects", source=caller)
                for operator, caller in (by_name | compiled.unselected_calls).items()
                if operator not in resolution.operators
            }
            if not absent:
                return with_live_dtypes(compiled)
            self.reporter.step(f"Adding {len(absent)} operators that the compiled code calls")
            start = resolution | Resolution(operators=absent)

    def _own_jobs(self, resolution: Resolution, tracing: bool) -> list[Job]:
        custom = self._custom(resolution, tracing)
        self.run(custom)
        vision = torchvision_jobs(self.planner, resolution, self.reporter)
        return [
            *api_jobs(self.planner),
            *[functionalizer_job(self.planner)] * (FUNCTIONALIZATION in resolution.parts),
            *[no_upgraders_job(self.planner)] * (UPGRADERS not in resolution.parts),
            *lapack_jobs(self.planner, resolution),
            *[tracer_job(self.planner)] * tracing,
            *(() if has_own_torchvision(custom) else vision),
            *custom,
        ]

    def _custom(self, resolution: Resolution, tracing: bool) -> list[Job]:
        """Only a trace tells which of the user's own dtype cases and features can go."""
        is_trimmed = self._built_from.mode == TRACED and not resolution.keeps_all_dtypes
        header = render_header(resolution.selection(self._catalog)) if is_trimmed else EVERYTHING
        # Each takes a run of the preprocessor.
        if (header, tracing) not in self._custom_jobs:
            self._custom_jobs[header, tracing] = [
                self.planner.custom(
                    f"{CUSTOM}{n}/{path.name}", path.resolve(), header, tracing=tracing
                )
                for n, path in enumerate(self._custom_sources)
            ]
        return self._custom_jobs[header, tracing]
