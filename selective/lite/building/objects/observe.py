"""What each operator's compiled kernels call, and which kernel tags they switch on."""

from __future__ import annotations

import re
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

# Of a tensor under every name that it has, or of new ones; and registering without the macros.
_CHANGES_DTYPES = "8set_data|_ZN3c1017set_default_dtype|_ZN3c1010Dispatcher12registerImpl"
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
        for name in custom_files(self._compiled):
            own = (node for node in self._compiled.live if graph.file_of(node) == name)
            nodes = graph.reach(own, avoiding=machinery(graph))
            reach, reason = self._describe(nodes), Reason("objects", source=name)
            total |= CustomReach(
                dict.fromkeys(sorted(reach.calls), reason),
                dict.fromkeys(sorted(reach.tags), reason),
                frozenset(cuts[symbol] for symbol in graph.missing(nodes).keys() & cuts.keys()),
            )
        return total

    def _describe(self, nodes: Set[Node]) -> Reach:
        reach, stubs = self._survey.describe(nodes), self._catalog.stubs
        absent = {stubs.get(stub_called(symbol), "") for symbol in self._graph.missing(nodes)}
        tags = reach.tags.union(*(self._refusing[node] for node in self._refusing.keys() & nodes))
        return Reach(reach.calls | absent - {""}, tags)


def custom_files(compiled: Compiled) -> list[str]:
    return [name for name in compiled.graph.objects if name.startswith(CUSTOM)]


def file_changing_pytorch(compiled: Compiled, catalog: Catalog) -> str | None:
    """One of the user's, after which PyTorch's own operators need not keep their dtype rules."""
    namespaces = {name.partition("::")[0] for name in catalog.pytorchs_operators}
    # `_` registers a fallback for every operator.
    overrides = (
        rf"TORCH_LIBRARY_IMPL_static_init_(?:_|{'|'.join(map(re.escape, namespaces))})_[A-Z]"
    )
    pattern = re.compile(f"{overrides}|{_CHANGES_DTYPES}".encode())
    jobs = (job for job in compiled.jobs if job.name.startswith(CUSTOM))
    return next((job.name for job in jobs if pattern.search(job.output.read_bytes())), None)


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
