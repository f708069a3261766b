"""Compiling the files that a selection needs, until no symbol is missing that one could define."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from selective.catalog.elf import ObjectFile
from selective.catalog.facts import Catalog
from selective.catalog.link_graph import LinkGraph, Node
from selective.catalog.probes import PROBE_PREFIX, decode_probe
from selective.catalog.survey import Survey, stub_called
from selective.emit.header import render_header
from selective.native.compiler import compile_jobs, guess_cost
from selective.native.config import recipe
from selective.native.jobs import EVERYTHING, Job, JobPlanner
from selective.native.own_sources import (
    api_jobs,
    api_symbols,
    placeholder_job,
    runner_job,
    tracer_job,
)
from selective.native.parts import files_left_out, with_parts_of_parts
from selective.native.placeholders import render_placeholders
from selective.native.registries import Registries, generate_registries
from selective.native.reporter import Reporter
from selective.native.slices import Slicer
from selective.resolve.closure import ExtraEdges, close, files_needed
from selective.resolve.resolution import Reason, Resolution

_PYTORCH_NAME = re.compile(r"_ZNK?(?:2at|3c10|5torch|6caffe2)")


@dataclass(frozen=True)
class Compiled:
    resolution: Resolution
    registries: Registries
    jobs: Sequence[Job]
    """In link order."""
    graph: LinkGraph
    live: set[Node]
    unselected_calls: Mapping[str, str]
    """The operators that live code calls and that got a placeholder, each with a caller's file."""

    @property
    def live_probes(self) -> dict[str, Node]:
        definitions = self.graph.definitions.items()
        return {
            s: node for s, node in definitions if s.startswith(PROBE_PREFIX) and node in self.live
        }


class ObjectCompiler:
    def __init__(
        self,
        planner: JobPlanner,
        catalog: Catalog,
        *,
        custom_sources: Sequence[Path],
        parallelism: int,
        reporter: Reporter,
    ) -> None:
        self.planner = planner
        self._units = planner.workspace.units
        self._catalog = catalog
        self._custom_sources = custom_sources
        self._parallelism = parallelism
        self._reporter = reporter
        self._objects: dict[Path, ObjectFile] = {}

    def run(self, jobs: Collection[Job]) -> None:
        costs = {job: guess_cost(job, self._catalog.files) for job in jobs}
        compile_jobs(costs, self._parallelism, self._reporter)

    def compile(
        self,
        resolution: Resolution,
        *,
        tracing: bool = False,
        users: Sequence[Job] = (),
    ) -> Compiled:
        """`users` are more objects, whose global functions are kept as the C API's are."""
        resolution = with_parts_of_parts(resolution)
        workspace = self.planner.workspace
        registries = generate_registries(
            workspace.tree, resolution.operators, resolution.backends, self._reporter
        )
        first = [self.planner.ours(name, path) for name, path in registries.sources.items()]
        last = [*api_jobs(self.planner), *[tracer_job(self.planner)] * tracing]
        last += [*self._custom_jobs(resolution, tracing), *users]
        slicer = Slicer(resolution, self._catalog)
        planned: dict[str, Job] = {}

        def job(name: str) -> Job:
            if name not in planned:
                header = slicer.header(name, reads_allowlists=self.planner.reads_allowlists(name))
                planned[name] = self.planner.pytorch(name, header, tracing=tracing)
            return planned[name]

        # What the catalog has never seen is this tree's or this target's own, and may register
        # itself at start-up.
        wanted = files_needed(resolution, self._catalog) | (
            self._units.keys() - self._catalog.files.keys()
        )
        wanted.update(recipe().always_linked, recipe().recording_files if tracing else ())
        left_out = files_left_out(self._units, resolution.parts)
        wanted -= left_out.keys()
        while True:
            jobs = [*first, *(job(name) for name in self._units if name in wanted), *last]
            self.run([*jobs, runner_job(self.planner)])
            graph = LinkGraph({each.name: self._read(each) for each in jobs})
            kept = (symbol for each in users for symbol in graph.objects[each.name].strong)
            live = graph.live([*api_symbols(graph), *kept])
            missing = graph.missing(live)
            calls = {s: name for s in missing if (name := self._catalog.stubs.get(stub_called(s)))}
            homes = {symbol: self._catalog.symbols.get(symbol, "") for symbol in missing}
            parts = {symbol: left_out[home] for symbol, home in homes.items() if home in left_out}
            more = (set(homes.values()) & self._units.keys()) - wanted - left_out.keys()
            if not more:
                strangers = missing.keys() - calls.keys() - parts.keys()
                suspects = list(map(job, self._mentioning(strangers, wanted)))
                self.run(suspects)
                more = {each.name for each in suspects if strangers & self._read(each).strong}
            if not more:
                break
            wanted |= more
        jobs.append(placeholder_job(self.planner, render_placeholders(calls, parts)))
        callers = {name: missing[symbol] for symbol, name in sorted(calls.items())}
        return Compiled(resolution, registries, jobs, graph, live, callers)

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
                return _with_live_dtypes(compiled)
            self._reporter.step(f"Adding {len(absent)} operators that the compiled code calls")
            start = resolution | Resolution(operators=absent)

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
            self._objects[job.output] = ObjectFile(job.output)
        return self._objects[job.output]

    def _mentioning(self, symbols: Collection[str], linked: Collection[str]) -> list[str]:
        """Files that may define symbols new to the catalog: a patch's, or another compiler's."""
        words = {
            _last_identifier(symbol[match.end() :]).encode()
            for symbol in symbols
            if (match := _PYTORCH_NAME.match(symbol))
        } - {b""}
        if not words:
            return []
        pattern = re.compile(rb"\b(?:%b)\b" % b"|".join(map(re.escape, sorted(words))))
        return [
            name
            for name, unit in self._units.items()
            if name not in linked and pattern.search(unit.path.read_bytes())
        ]


def _with_live_dtypes(compiled: Compiled) -> Compiled:
    dtypes = {
        decode_probe(symbol): Reason("objects", source=compiled.graph.file_of(node))
        for symbol, node in compiled.live_probes.items()
    }
    return replace(compiled, resolution=compiled.resolution | Resolution(dtypes=dtypes))


def _last_identifier(nested: str) -> str:
    """Of `6native3addE...`, which is part of a mangled name, `add`."""
    identifier = ""
    while length := re.match(r"\d+", nested):
        end = length.end() + int(length[0])
        identifier, nested = nested[length.end() : end], nested[end:]
    return identifier
