"""What each operator's compiled kernels call, and which kernel tags they switch on."""

from __future__ import annotations

from collections.abc import Set

from selective.binary.link_graph import Node
from selective.catalog.facts import Catalog, Reach
from selective.core.reasons import Reason
from selective.lite.building.objects.compiled import Compiled
from selective.lite.building.objects.own_sources import CUSTOM
from selective.lite.building.survey.calls import Survey, stub_called
from selective.lite.building.survey.registrations import machinery
from selective.lite.resolve.typed.closure import INTERPRETER_ITSELF, Observed
from selective.lite.resolve.typed.custom import CustomReach

_DTYPE_NOT_SELECTED = "_ZN9selective18dtype_not_selected"


class Observation:
    def __init__(self, compiled: Compiled, catalog: Catalog) -> None:
        self._compiled, self._graph, self._catalog = compiled, compiled.graph, catalog
        self._survey = Survey(compiled.graph, compiled.registries.kernels, catalog.operators)
        self._refusing = _refusing_dtypes(compiled, catalog)

    def of_kernels(self) -> Observed:
        live, operators = self._compiled.live, self._compiled.resolution.operators
        observed, in_kernels = {}, set[Node]()
        for name in operators:
            nodes = set[Node]().union(*self._survey.kernel_sections(name).values()) & live
            observed[name] = self._describe(nodes)
            in_kernels |= nodes
        rest = self._describe(live - in_kernels)
        # The call stub of a selected operator is no call of it.
        return observed | {INTERPRETER_ITSELF: Reach(rest.calls - operators.keys(), rest.tags)}

    def of_custom_code(self) -> CustomReach:
        """From all that is live in each file, whether or not it is known to be a kernel."""
        graph, total, cuts = self._graph, CustomReach(), self._compiled.absent.cuts
        for name in (each for each in graph.objects if each.startswith(CUSTOM)):
            file = graph.objects[name]
            # An inline function of its own may be linked from another file.
            own = {graph.definitions[symbol] for symbol in file.defined}
            own = (own | {graph.node(name, each) for each in file.sections()}) & self._compiled.live
            reach = self._describe(graph.reach(own, avoiding=machinery(graph)))
            # Further off, all code leads to printing, by way of some error message.
            near = own.union(*map(graph.edges, own))
            reason = Reason("objects", source=name)
            total |= CustomReach(
                reached=dict.fromkeys(sorted(reach.calls), reason),
                tags=dict.fromkeys(sorted(reach.tags), reason),
                cuts=frozenset(cuts[each] for each in graph.missing(near).keys() & cuts.keys()),
            )
        return total

    def _describe(self, nodes: Set[Node]) -> Reach:
        reach, stubs = self._survey.describe(nodes), self._catalog.stubs
        absent = {stubs.get(stub_called(symbol), "") for symbol in self._graph.missing(nodes)}
        tags = reach.tags.union(*(self._refusing[node] for node in self._refusing.keys() & nodes))
        return Reach(reach.calls | absent - {""}, tags)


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
