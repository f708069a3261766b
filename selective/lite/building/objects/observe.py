"""What each operator's compiled kernels call, and which kernel tags they switch on."""

from __future__ import annotations

from collections.abc import Set

from selective.binary.link_graph import Node
from selective.catalog.facts import Catalog, Reach
from selective.lite.building.objects.compiled import Compiled
from selective.lite.building.survey.calls import Survey, stub_called
from selective.lite.resolve.typed.closure import INTERPRETER_ITSELF, Observed

_DTYPE_NOT_SELECTED = "_ZN9selective18dtype_not_selected"


def observe(compiled: Compiled, catalog: Catalog) -> Observed:
    graph = compiled.graph
    survey = Survey(graph, compiled.registries.kernels, catalog.operators)
    refusing = _refusing_dtypes(compiled, catalog)

    def describe(nodes: Set[Node]) -> Reach:
        reach = survey.describe(nodes)
        absent = {catalog.stubs.get(stub_called(symbol), "") for symbol in graph.missing(nodes)}
        tags = reach.tags.union(*(refusing[node] for node in refusing.keys() & nodes))
        return Reach(reach.calls | absent - {""}, tags)

    observed, in_kernels = {}, set[Node]()
    for name in compiled.resolution.operators:
        nodes = set[Node]().union(*survey.kernel_sections(name).values()) & compiled.live
        observed[name] = describe(nodes)
        in_kernels |= nodes
    rest = describe(compiled.live - in_kernels)
    # The call stub of a selected operator is no call of it.
    calls = rest.calls - compiled.resolution.operators.keys()
    return observed | {INTERPRETER_ITSELF: Reach(calls, rest.tags)}


def _refusing_dtypes(compiled: Compiled, catalog: Catalog) -> dict[Node, set[str]]:
    """A switch with no case left has no probe, but still names its tag to say so."""
    graph = compiled.graph
    refusals = {
        n for symbol, n in graph.definitions.items() if symbol.startswith(_DTYPE_NOT_SELECTED)
    }
    found = {}
    for node in compiled.live:
        if not refusals.isdisjoint(graph.edges(node)):
            file, section = graph.locate(node)
            found[node] = {
                each.text or "" for each in file.references(section)
            } & catalog.dtypes.keys()
    return found
