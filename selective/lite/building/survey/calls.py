"""What compiled objects say about operators: who calls whom, and which kernel tags they reach."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass

from selective.binary.link_graph import LinkGraph, Node
from selective.catalog.facts import LIBRARY, Reach, operators_by_stub
from selective.lite.building.survey.probes import PROBE_PREFIX, decode_probe
from selective.lite.building.survey.registrations import (
    OPERATOR_TEXT,
    Registration,
    find_registrations,
    machinery,
)

_STUB = re.compile(r"_ZN2at4_ops(\d+)")
_ANONYMOUS_NAME = re.compile(r"_GLOBAL__N_1(\d+)")
_LOOKUP = re.compile(r"_ZN3c1010Dispatcher(17findSchemaOrThrow|10findSchema|6findOp)E")


@dataclass(frozen=True)
class GeneratedKernel:
    """A kernel in a generated registry: the file, and the wrapper function's name in it."""

    operator: str
    key: str
    file: str
    function: str


def _named(pattern_match: re.Match[str]) -> str:
    """The identifier that follows a length in a mangled name."""
    start = pattern_match.end()
    return pattern_match.string[start : start + int(pattern_match[1])]


def stub_called(symbol: str) -> str:
    """`X`, for the symbols of `at::_ops::X::call` and `redispatch`. Otherwise nothing."""
    stub = _STUB.match(symbol)
    if stub and symbol[stub.end() + int(stub[1]) :].startswith(("4call", "10redispatch")):
        return _named(stub)
    return ""


class Survey:
    def __init__(
        self, graph: LinkGraph, generated: Collection[GeneratedKernel], known: Collection[str]
    ) -> None:
        """`known` are the names of operators, whether or not these objects register them."""
        self.graph = graph
        self._machinery = machinery(graph)
        self.registrations: dict[str, dict[str, Registration]] = {}
        """By file, then by operator."""
        self._holders: set[Node] = set()
        registries = {kernel.file for kernel in generated}
        for name in graph.objects.keys() - registries:
            self.registrations[name], holders = find_registrations(graph, name)
            self._holders |= holders

        self.entries: defaultdict[str, dict[str, set[Node]]] = defaultdict(dict)
        """Where each kernel starts, by operator and then by key."""
        self._find_generated(generated)
        self._homes: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for name, registered in self.registrations.items():
            for operator, each in registered.items():
                self.entries[operator].setdefault(each.key, set()).update(each.entries)
                self._homes[operator, each.key].add(name)

        self._calls: defaultdict[Node, set[str]] = defaultdict(set)
        self._tags: dict[Node, str] = {}
        self._label({*known, *self.entries})

    def _find_generated(self, generated: Collection[GeneratedKernel]) -> None:
        # A wrapper may be inlined, but only into templates whose own names mention it.
        mentions: defaultdict[tuple[str, str], set[Node]] = defaultdict(set)
        for name in {kernel.file for kernel in generated}:
            file = self.graph.objects[name]
            for section in file.sections():
                for match in _ANONYMOUS_NAME.finditer(file.name(section)):
                    mentions[name, _named(match)].add(self.graph.node(name, section))
        for kernel in generated:
            self.entries[kernel.operator][kernel.key] = mentions[kernel.file, kernel.function]

    def _label(self, known: Set[str]) -> None:
        stubs = operators_by_stub(known)
        lookups = set()
        for symbol, node in self.graph.definitions.items():
            if operator := stubs.get(stub_called(symbol)):
                self._calls[node].add(operator)
            elif _LOOKUP.match(symbol):
                lookups.add(symbol)
        for name, file in self.graph.objects.items():
            for symbol, section in file.defined.items():
                if symbol.startswith(PROBE_PREFIX):
                    self._tags[self.graph.node(name, section)] = decode_probe(symbol)[0]
            has_stubs = any(map(stub_called, file.strong))
            if not has_stubs and not lookups.isdisjoint(file.undefined):
                self._label_lookups(name, {self.graph.definitions[s] for s in lookups}, known)

    def _label_lookups(self, name: str, lookups: Set[Node], known: Set[str]) -> None:
        """Marks code that has an operator's name as a string and asks the dispatcher for it."""
        file = self.graph.objects[name]
        for section in filter(file.is_code, file.sections()):
            node = self.graph.node(name, section)
            texts = {reference.text or "" for reference in file.references(section)}
            families = set(filter(OPERATOR_TEXT.fullmatch, texts))
            if not families or node in self._holders:
                continue
            callees = self.graph.edges(node)
            if any(not lookups.isdisjoint(self.graph.edges(each)) for each in (node, *callees)):
                # The overload is a second string, often too short to be kept as a literal.
                self._calls[node] |= {n for n in known if n.partition(".")[0] in families}

    def describe(self, nodes: Set[Node]) -> Reach:
        return Reach(
            calls=frozenset().union(*(self._calls[node] for node in self._calls.keys() & nodes)),
            tags=frozenset(self._tags[node] for node in self._tags.keys() & nodes),
            files=frozenset(map(self.graph.file_of, nodes)),
        )

    def kernel_sections(self, operator: str) -> Mapping[str, set[Node]]:
        """All that each of the operator's kernels reaches, and the files that register it."""
        return {
            key: self.graph.reach(entries, avoiding=self._machinery)
            | {
                section
                for home in self._homes[operator, key]
                for section in self.graph.initializers(home)
            }
            for key, entries in self.entries.get(operator, {}).items()
        }

    def startup_sections(self, name: str, avoiding: Set[Node] = frozenset()) -> set[Node]:
        """What a file keeps alive by being linked, with none of its operators selected."""
        # A library's classes are registered among its operators, so there the neighbours of
        # an operator's name count as the file's own, unless they are kernels beyond doubt.
        kernels = {
            node
            for each in self.registrations.get(name, {}).values()
            for node in each.entries
            if each.key != LIBRARY or not self._registers_class(node)
        }
        return self.graph.reach(self.graph.initializers(name), avoiding=kernels | avoiding)

    def _registers_class(self, node: Node) -> bool:
        file, section = self.graph.locate(node)
        return bool(re.search(r"6class_I|register_\w+_params", file.name(section)))
