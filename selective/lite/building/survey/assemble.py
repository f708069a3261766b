"""A catalog from the survey of a complete compile."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from pathlib import Path

from selective.binary.link_graph import LinkGraph, Node
from selective.catalog.facts import INTERPRETER, Catalog, FileFacts, OperatorFacts, Reach
from selective.lite.building.survey import source_facts
from selective.lite.building.survey.calls import Survey
from selective.lite.building.survey.probes import probed_dtypes


class _Scale:
    """Weighs sections as a link would: an inline function once, however many files hold it."""

    def __init__(self, graph: LinkGraph, runtime: Set[Node]) -> None:
        self._graph = graph
        self._kept_copy = {
            graph.node(name, section): graph.definitions[symbol]
            for name, file in graph.objects.items()
            for symbol, section in file.defined.items()
        }
        self._runtime = self._copies(runtime)

    def _copies(self, nodes: Iterable[Node]) -> set[Node]:
        return {self._kept_copy.get(node, node) for node in nodes}

    def total(self, nodes: Iterable[Node]) -> int:
        return sum(file.size(section) for file, section in map(self._graph.locate, nodes))

    def runtime(self) -> int:
        return self.total(self._runtime)

    def beyond_runtime(self, nodes: Iterable[Node]) -> int:
        return self.total(self._copies(nodes) - self._runtime)


def assemble_catalog(
    survey: Survey,
    *,
    tree: Path,
    sources: Mapping[str, Path],
    generated_schemas: Mapping[str, str],
    runtime: Set[Node],
    parts: Mapping[str, Set[Node]],
    optional: Set[Node],
) -> Catalog:
    """`sources` are PyTorch's own files.

    `runtime` is what is live with nothing selected, and `parts` the same with each part added.
    `optional` are the ways into those parts.
    """
    graph = survey.graph
    scale = _Scale(graph, runtime)

    schemas = dict.fromkeys(survey.entries, "")
    for _, registered in sorted(survey.registrations.items()):
        schemas.update((name, each.schema) for name, each in registered.items() if each.schema)
    schemas.update(generated_schemas)

    def describe(nodes: Set[Node]) -> Reach:
        reach = survey.describe(nodes)
        files = reach.files.intersection(sources)
        return replace(reach, files=files, size=scale.beyond_runtime(nodes))

    operators = {
        name: OperatorFacts(
            schema,
            is_generated=name in generated_schemas,
            kernels={key: describe(nodes) for key, nodes in survey.kernel_sections(name).items()},
        )
        for name, schema in schemas.items()
    }
    named_classes = {name for facts in operators.values() for name in facts.classes}
    files = {}
    for name, path in sources.items():
        file = graph.objects[name]
        text = path.read_text(errors="replace") if file.initializers() else ""
        files[name] = FileFacts(
            tags=probed_dtypes(file.defined),
            operators=frozenset(survey.registrations[name]),
            classes=source_facts.registered_classes(text, named_classes),
            startup=describe(survey.startup_sections(name, avoiding=optional)),
            size=scale.total(graph.node(name, section) for section in file.sections()),
        )
        if survey.registrations[name]:
            # Linking the file is all it takes, and its start-up code reaches their kernels.
            facts = OperatorFacts("", False, {INTERPRETER: describe(survey.startup_sections(name))})
            operators = dict.fromkeys(source_facts.unconditional_operators(text), facts) | operators
    # An inline function matters only where some file counts on another's copy of it.
    wanted = set().union(*(file.undefined | file.strong for file in graph.objects.values()))
    homes = {
        symbol: graph.file_of(graph.definitions[symbol])
        for symbol in wanted & graph.definitions.keys()
    }
    return Catalog(
        version=source_facts.tree_version(tree),
        bytecode_versions=source_facts.bytecode_versions(tree),
        operators=operators,
        files=files,
        symbols={symbol: home for symbol, home in homes.items() if home in sources},
        runtime=replace(describe(runtime), size=scale.runtime()),
        parts={name: describe(nodes) for name, nodes in parts.items()},
        upgraders=source_facts.upgraders(tree),
    )
