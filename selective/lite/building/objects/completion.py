"""Adding PyTorch's files until no symbol is missing that one of them could define."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from selective.binary.link_graph import LinkGraph, Node
from selective.binary.mangling import is_function, is_kernel_pointer
from selective.catalog.facts import Catalog
from selective.lite.building.objects.homes import Homes
from selective.lite.building.objects.own_sources import (
    api_symbols,
)
from selective.lite.building.objects.placeholders import (
    Absent,
)
from selective.lite.building.objects.selected_files import SelectedFiles
from selective.lite.building.objects.store import ObjectStore
from selective.lite.building.survey.calls import stub_called
from selective.toolchain.ninja import Job


class Linkable(NamedTuple):
    jobs: list[Job]
    graph: LinkGraph
    live: set[Node]
    absent: Absent
    """What live code uses, and gets a placeholder for."""


@dataclass(frozen=True, kw_only=True)
class Completion:
    files: SelectedFiles
    store: ObjectStore
    homes: Homes
    catalog: Catalog

    def run(self, first: Sequence[Job], last: Sequence[Job], users: Sequence[Job]) -> Linkable:
        """PyTorch's files go between `first` and `last`. All that `users` define stays live."""
        wanted = self.files.first_guess()
        while True:
            jobs = [*first, *self.files.in_link_order(wanted), *last, *users]
            self.store.make(jobs)
            graph = LinkGraph({each.name: self.store.read(each) for each in jobs})
            kept = (symbol for each in users for symbol in graph.objects[each.name].strong)
            live = graph.live([*api_symbols(graph), *kept])
            absent, homes = self._explained(graph.missing(live), wanted)
            if not (more := self._definers(homes, absent, wanted)):
                return Linkable(jobs, graph, live, absent)
            wanted |= more

    def _explained(
        self, missing: Mapping[str, str], wanted: Set[str]
    ) -> tuple[Absent, dict[str, set[str]]]:
        """Those that are left out on purpose, and the files that may define each of the rest."""
        stubs, left_out = self.catalog.stubs, self.files.left_out
        calls = {s: name for s in missing if (name := stubs.get(stub_called(s)))}
        cut = self.files.cut_code.among(missing)
        unplaced = sorted(missing.keys() - calls.keys() - cut.keys())
        homes = {symbol: self.homes.of(symbol) - wanted for symbol in unplaced}
        deferred = {
            symbol: min(files)
            for symbol, files in homes.items()
            if len(files) == 1 and (is_function(symbol) or is_kernel_pointer(symbol))
            if self.files.is_deferred(min(files))
        }
        homes = {symbol: files for symbol, files in homes.items() if symbol not in deferred}
        parts = {s: left_out[min(out)] for s in homes if (out := homes[s] & left_out.keys())}
        return Absent(calls, parts, deferred, cut), homes

    def _definers(
        self, homes: Mapping[str, set[str]], absent: Absent, wanted: Set[str]
    ) -> set[str]:
        left_out, job = self.files.left_out.keys(), self.files.job
        suspects = set[str]().union(*homes.values()) - left_out
        if found := self.store.defining(homes.keys(), map(job, suspects)):
            return found
        strangers = homes.keys() - absent.parts.keys()
        suspects = self.homes.mentioning(strangers, wanted | left_out)
        return self.store.defining(strangers, map(job, suspects))
