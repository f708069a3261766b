"""Which operators and classes keep each section in a link.

One start-up function registers many kernels, and so seems to keep them all. Its references to
kernels, and everyone's to call stubs, are cut: each of those belongs to its own operator. Its own
bytes are divided evenly among them, as those of a switch are among its dtype cases.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set

from selective.binary.link_graph import LinkGraph, Node
from selective.catalog.release import Release
from selective.core.shares import Share
from selective.lite.building.measure.dtype_cases import DtypeCases
from selective.lite.building.objects.compiled import Compiled
from selective.lite.building.objects.own_sources import api_symbols, tuning_name
from selective.lite.building.survey.calls import Survey, stub_called
from selective.lite.building.survey.registrations import (
    OPERATOR_TEXT,
    find_registrations,
    machinery,
)
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.tuning import served_by, tunings_of

Mask = int
"""A set of keepers, with a bit for each operator, class and dtype case."""
Portions = list[tuple[Mask, int]]
"""The keepers of each part of a section, with the part's weight."""
CORE: Mask = 1
ALWAYS: Mask = 2
"""Set unless the keepers reach it only from within dtype cases."""

# Templates that are instantiated for each signature of a kernel.
_GLUE = re.compile(r"7Library4implI|11CppFunctionC\dI|14KernelFunction\d+make|3c104impl")


class Keepers:
    def __init__(self, compiled: Compiled, release: Release) -> None:
        catalog = release.catalog
        resolution, graph = compiled.resolution, compiled.graph
        self._graph = graph
        names = sorted({*resolution.operators, *resolution.classes})
        self._bits = {name: 4 << place for place, name in enumerate(names)}

        survey = Survey(graph, compiled.registries.kernels, catalog.operators)
        helpers = machinery(graph)
        starts = {
            name: set().union(*survey.entries.get(name, {}).values()) & compiled.live - helpers
            for name in names
        }
        self._registrars = set(_registrars(compiled, survey))
        generated = (n for n in self._registrars if graph.file_of(n) in compiled.registries.sources)
        for name, node in (pair for registrar in generated for pair in self._glue(registrar)):
            starts[name].add(node)
        self._kernels = set().union(*starts.values())
        self._stubs = set()
        for symbol, node in graph.definitions.items():
            called = catalog.stubs.get(stub_called(symbol)) if node in compiled.live else None
            if called is not None and called in starts:
                starts[called].add(node)
                self._stubs.add(node)

        core = {graph.definitions[symbol] for symbol in api_symbols(graph)}
        wanted = _wanted_by(resolution, release) | _routes_of(resolution, release)
        for file in graph.objects:
            initializers = graph.initializers(file)
            for nodes in [starts[name] for name in wanted.get(file, ())] or [core]:
                nodes |= initializers

        core = self._reach(core, frozenset())
        self.sections: dict[Node, Mask] = dict.fromkeys(core, CORE)
        for name, nodes in starts.items():
            bit = self._bits[name]
            for node in self._reach(nodes, core):
                self.sections[node] = self.sections.get(node, 0) | bit

        cases = DtypeCases(compiled, self.sections.keys() - core)
        always = self._reach(set().union(*starts.values()), core, cases.edges_outside)
        for node in always:
            self.sections[node] |= ALWAYS
        always |= core
        self._held = cases.held
        every_case = sorted(set().union(*cases.held.values()))
        self._case_bits = {case: 4 << place for place, case in enumerate(every_case, len(names))}
        for case, nodes in cases.starts.items():
            for node in self._reach(nodes - self._stubs, always):
                self.sections[node] |= self._case_bits[case]

    def _reach(
        self,
        starts: Iterable[Node],
        avoiding: Set[Node],
        edges: Callable[[Node], Set[Node]] | None = None,
    ) -> set[Node]:
        edges = edges or self._graph.edges
        seen: set[Node] = set()
        frontier = set(starts) - avoiding
        while frontier:
            seen |= frontier
            registered = set().union(*map(edges, frontier & self._registrars)) - self._kernels
            frontier = registered.union(*map(edges, frontier - self._registrars))
            frontier = frontier - seen - avoiding - self._stubs
        return seen

    def portions(self, node: Node, mask: Mask) -> Portions:
        """Of a section that these keepers keep."""
        file, section = self._graph.locate(node)
        masks = [mask]
        if node in self._registrars:
            texts = (text for _, _, text in file.references(section) if text)
            masks += filter(None, map(self._operator_in, texts))
        elif node in self._held and not mask & CORE:
            keepers = self.simplest(mask | ALWAYS) & ~ALWAYS
            masks += (keepers | self._case_bits[case] for case in self._held[node])
        return [(each, file.size(section) // len(masks) + 1) for each in masks]

    def _glue(self, registrar: Node) -> Iterator[tuple[str, Node]]:
        """What follows an operator's name wraps kernels of its signature for the dispatcher."""
        file, section = self._graph.locate(registrar)
        name = None
        for reference in file.references(section):
            if reference.text:
                name = self._name_in(reference.text) or name
            elif name and (target := self._graph.target(registrar, reference)) is not None:
                home, index = self._graph.locate(target)
                if _GLUE.search(home.name(index)):
                    yield name, target

    def strings(self) -> dict[str, Mask]:
        """The keepers of each string literal. An operator's name and schema are its own."""
        masks: defaultdict[str, Mask] = defaultdict(int)
        for node, mask in self.sections.items():
            file, section = self._graph.locate(node)
            is_registrar = node in self._registrars
            for _, _, text in file.references(section):
                if text:
                    masks[text] |= (is_registrar and self._operator_in(text)) or mask
        return masks

    def _operator_in(self, text: str) -> Mask:
        name = self._name_in(text)
        return self._bits[name] | ALWAYS if name else 0

    def _name_in(self, text: str) -> str | None:
        match = OPERATOR_TEXT.fullmatch(text) or OPERATOR_TEXT.fullmatch(f"aten::{text}")
        return match[1] if match and match[1] in self._bits else None

    def simplest(self, mask: Mask) -> Mask:
        """The core outlasts every keeper, and what is always reached outlasts every case."""
        if mask & CORE:
            return CORE
        return mask & (4 << len(self._bits)) - 1 if mask & ALWAYS else mask

    def share(self, mask: Mask, component: str, size: int) -> Share:
        keepers = frozenset(name for name, bit in self._bits.items() if mask & bit)
        cases = self._case_bits.items() if not mask & ALWAYS else ()
        return Share(keepers, component, size, frozenset(case for case, bit in cases if mask & bit))


def _registrars(compiled: Compiled, survey: Survey) -> Iterator[Node]:
    """The start-up code and the tables that hand kernels to the dispatcher or the interpreter."""
    graph = compiled.graph
    for name, registered in survey.registrations.items():
        if registered:
            yield from find_registrations(graph, name)[1]
    for name in compiled.registries.sources:
        yield from _start_up_functions(graph, name)


def _start_up_functions(graph: LinkGraph, name: str) -> Iterator[Node]:
    file = graph.objects[name]
    for section in filter(file.is_code, file.sections()):
        label = file.name(section)
        if "TORCH_LIBRARY" in label or label.startswith(".text.startup"):
            yield graph.node(name, section)


def _routes_of(resolution: Resolution, release: Release) -> dict[str, set[str]]:
    """The operators for whose sake each file of ours is linked."""
    wanted: defaultdict[str, set[str]] = defaultdict(set)
    for tuning in tunings_of(resolution, release).values():
        for source in tuning.sources:
            wanted[tuning_name(source)].update(served_by(tuning, resolution.operators))
    return wanted


def _wanted_by(resolution: Resolution, release: Release) -> dict[str, set[str]]:
    """For whom each file outside the core is linked, and with it its start-up code."""
    catalog = release.catalog
    wanted: defaultdict[str, set[str]] = defaultdict(set)
    for name in resolution.operators:
        for file in set().union(*(reach.files for reach in resolution.kernels(name, catalog))):
            wanted[file].add(name)
    for name in resolution.classes:
        for home in catalog.class_files.get(name, ()):
            for file in (home, *catalog.files[home].startup.files):
                wanted[file].add(name)
    parts = (catalog.parts[name].files for name in resolution.parts.keys() & catalog.parts.keys())
    core = catalog.runtime.files.union(release.recipe.always_linked, *parts)
    return {file: names for file, names in wanted.items() if file not in core}
