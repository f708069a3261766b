"""Compiling the files that a selection needs, until no symbol is missing that one could define."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from selective.binary.link_graph import LinkGraph
from selective.binary.mangling import is_function, is_kernel_pointer
from selective.binary.object_file import ObjectFile, read_object
from selective.catalog.recipe import matches
from selective.catalog.tuning import Tuning
from selective.core.plan import ExtraEdges
from selective.core.reasons import Reason
from selective.emit.header import render_header
from selective.lite.building.objects.compiled import Compiled, with_live_dtypes
from selective.lite.building.objects.cut_code import CutCode
from selective.lite.building.objects.homes import Homes
from selective.lite.building.objects.jobs import EVERYTHING, JobPlanner, guess_cost
from selective.lite.building.objects.lapack import lapack_jobs, lapack_wrapper
from selective.lite.building.objects.own_sources import (
    api_jobs,
    api_symbols,
    functionalizer_job,
    no_upgraders_job,
    placeholder_job,
    program_jobs,
    tracer_job,
    tuning_jobs,
)
from selective.lite.building.objects.placeholders import (
    Absent,
    BuiltFrom,
    render_about,
    render_placeholders,
)
from selective.lite.building.objects.slices import Slicer
from selective.lite.building.objects.torchvision import has_own_torchvision, torchvision_jobs
from selective.lite.building.source.registries import generate_registries
from selective.lite.building.survey.calls import Survey, stub_called
from selective.lite.resolve.closure import close, files_needed
from selective.lite.resolve.parts import (
    FUNCTIONALIZATION,
    UPGRADERS,
    files_left_out,
    registry_keys,
    replaced_function,
    self_registering,
    with_implied_parts,
)
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.tuning import tunings_of
from selective.system.reporter import Reporter
from selective.toolchain.ninja import Job, compile_jobs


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
        self._units = planner.workspace.units
        self.release = planner.workspace.release
        self._catalog, self._recipe = self.release.catalog, self.release.recipe
        self._built_from = built_from
        self._custom_sources = custom_sources
        self._parallelism = parallelism
        self.reporter = reporter
        self._homes = Homes(self._catalog, self._units)
        self._entered: set[str] = set()
        self._objects: dict[Path, ObjectFile] = {}

    def run(self, jobs: Collection[Job]) -> None:
        costs = {job: guess_cost(job, self._catalog.files) for job in jobs}
        compile_jobs(costs, self._parallelism, self.reporter)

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
        last = [*self._own_jobs(resolution, tracing), *tuning_jobs(self.planner, tunings), *users]
        # Other C++ may well call a function that no model does.
        cuts = {
            n: cut for n, cut in self.release.cuts.items() if n in resolution.cuts and not users
        }
        cut_code = CutCode(cuts, self._units, self._homes)
        without = cut_code.functions
        slicer = Slicer(resolution, self._catalog)
        job = cache(partial(self._job, slicer, resolution, without, tunings, tracing))
        left_out = files_left_out(self._units, resolution.parts, self._recipe)
        dropped = {file for each in tunings for file in each.drops}
        wanted = self._first_guess(resolution, tracing) - {*left_out, *dropped, *cut_code.files}

        def is_deferred(name: str) -> bool:
            can_wait = tracing and name not in self._entered and self._can_be_deferred(name)
            return can_wait and not job(name).output.exists()

        wanted = {name for name in wanted if not is_deferred(name)}
        # The first copy of an inline function wins, and a cut file's copies call what was cut.
        order = sorted(self._units, key=without.__contains__)
        while True:
            jobs = [*first, *(job(name) for name in order if name in wanted), *last]
            self.run([*jobs, *program_jobs(self.planner, tracing=tracing).values()])
            graph = LinkGraph({each.name: self._read(each) for each in jobs})
            kept = (symbol for each in users for symbol in graph.objects[each.name].strong)
            live = graph.live([*api_symbols(graph), *kept])
            missing = graph.missing(live)
            calls = {s: name for s in missing if (name := self._catalog.stubs.get(stub_called(s)))}
            cut = cut_code.among(missing)
            unplaced = sorted(missing.keys() - calls.keys() - cut.keys())
            homes = {symbol: self._homes.of(symbol) - wanted for symbol in unplaced}
            deferred = {
                symbol: min(files)
                for symbol, files in homes.items()
                if len(files) == 1 and (is_function(symbol) or is_kernel_pointer(symbol))
                if is_deferred(min(files))
            }
            homes = {symbol: files for symbol, files in homes.items() if symbol not in deferred}
            suspects = set().union(*homes.values()) - left_out.keys()
            more = self._defining(homes.keys(), map(job, suspects))
            parts = {s: left_out[min(out)] for s in homes if (out := homes[s] & left_out.keys())}
            if not more:
                strangers = homes.keys() - parts.keys()
                suspects = self._homes.mentioning(strangers, wanted | left_out.keys())
                more = self._defining(strangers, map(job, suspects))
            if not more:
                break
            wanted |= more
        absent = Absent(calls, parts, deferred, cut)
        placeholders = render_placeholders(absent, resolution, self.release)
        jobs.append(placeholder_job(self.planner, placeholders + render_about(self._built_from)))
        callers = {name: missing[symbol] for symbol, name in sorted(calls.items())}
        return Compiled(
            resolution, registries, jobs, graph, live, callers, frozenset(parts.values())
        )

    def stop_deferring(self, name: str) -> None:
        self._entered.add(name)

    def expect_roots(self, resolution: Resolution) -> None:
        """A root whose kernel leads to just one deferred file is all but sure to enter it.

        Compiled with the closure, that file does not keep the other cores waiting later.
        """
        for root in resolution.roots:
            facts = self._catalog.operators.get(root)
            files = facts.kernels["CPU"].files if facts and "CPU" in facts.kernels else ()
            if len(deferred := set(filter(self._can_be_deferred, files))) == 1:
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
                for operator, caller in (by_name | dict(compiled.unselected_calls)).items()
                if operator not in resolution.operators
            }
            if not absent:
                return with_live_dtypes(compiled)
            self.reporter.step(f"Adding {len(absent)} operators that the compiled code calls")
            start = resolution | Resolution(operators=absent)

    def _job(
        self,
        slicer: Slicer,
        resolution: Resolution,
        without: Mapping[str, str],
        tunings: Collection[Tuning],
        tracing: bool,
        name: str,
    ) -> Job:
        header = slicer.header(name, reads_allowlists=self.planner.reads_allowlists(name))
        facts = self._catalog.files.get(name)
        # Kernels with every dtype are most of a build's time, and gain little from LTO.
        is_heavy = header == EVERYTHING and (
            bool(facts and facts.tags) or self._can_be_deferred(name)
        )
        job = self.planner.pytorch(
            name,
            header,
            tracing=tracing,
            lto=not is_heavy,
            without=without.get(name) or replaced_function(name, resolution.parts, self._recipe),
            wrapper=lapack_wrapper(name, resolution),
            tunings=tunings,
        )
        if tracing and self._can_be_deferred(name) and not job.output.exists():
            return self.planner.unoptimised(name)
        return self.planner.with_trimming_shortcut(job) if slicer.trimmed_tags(name) else job

    def _can_be_deferred(self, name: str) -> bool:
        facts = self._catalog.files.get(name)
        is_passive = facts is not None and not facts.operators and not facts.classes
        return is_passive and matches(name, self._recipe.deferred_files)

    def _first_guess(self, resolution: Resolution, tracing: bool) -> set[str]:
        guessed = files_needed(resolution, self._catalog)
        return {
            *(name for name in guessed if not matches(name, self._recipe.unlikely_files)),
            # What the catalog has never seen is this tree's or this target's own, and may register
            # itself at start-up.
            *(self._units.keys() - self._catalog.files.keys()),
            *self_registering(self._units, resolution.parts, self._recipe),
            *self._recipe.always_linked,
            *(self._recipe.recording_files if tracing else ()),
        } & self._units.keys()

    def _defining(self, symbols: Set[str], suspects: Iterable[Job]) -> set[str]:
        jobs = sorted(suspects, key=lambda job: job.name)
        self.run(jobs)
        return {job.name for job in jobs if not symbols.isdisjoint(self._read(job).defined)}

    def _own_jobs(self, resolution: Resolution, tracing: bool) -> list[Job]:
        custom = self._custom_jobs(resolution, tracing)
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

    def _custom_jobs(self, resolution: Resolution, tracing: bool) -> list[Job]:
        keeps_all = resolution.keeps_all_dtypes
        header = EVERYTHING if keeps_all else render_header(resolution.selection(self._catalog))
        return [
            self.planner.custom(
                f"custom/{place}/{path.name}", path.resolve(), header, tracing=tracing
            )
            for place, path in enumerate(self._custom_sources)
        ]

    def _read(self, job: Job) -> ObjectFile:
        if job.output not in self._objects:
            self._objects[job.output] = read_object(job.output)
        return self._objects[job.output]
