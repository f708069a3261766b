"""The code that a kernel uses for one dtype only.

A dtype case starts by setting its probe, so a loop is the case's whose probe came last before it.
Where the compiler moved code, a loop may go to a neighbour, whose own is about as large.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Set
from itertools import cycle, pairwise

from selective.binary.link_graph import Node
from selective.core.shares import Case, Share
from selective.lite.building.objects.compiled import Compiled
from selective.lite.building.survey.probes import decode_probe

# A case is a lambda, whose `operator()()` is part of the name of each loop that it holds. Or else
# it calls one of ATen's templates, with its type as the first argument.
_OF_ONE_CASE = re.compile(r"clEv|_ZN2at6native\w+[a-z_]I(?:Lb[01]E)?[fdlxisahbN]")
# More after one probe means that the compiler has gathered the loops of several cases.
_MOST_LOOPS = 3
# Its switch is nested in itself, with a loop for each pair of dtypes.
_CONVERSIONS = "copy_"
_COMMONEST = ("Float", "Double", "Long", "Bool", "Int", "Byte")


class DtypeCases:
    def __init__(self, compiled: Compiled, nodes: Iterable[Node]) -> None:
        self._graph = compiled.graph
        self._probes = {node: decode_probe(name) for name, node in compiled.live_probes.items()}
        self._outside: dict[Node, Set[Node]] = {}
        self.starts: defaultdict[Case, set[Node]] = defaultdict(set)
        """What each case refers to."""
        self.held: dict[Node, list[Case]] = {}
        """The cases that are inlined in each function."""
        for node in sorted(nodes):
            if not self._probes.keys().isdisjoint(self._graph.edges(node)):
                self._divide(node)

    def edges_outside(self, node: Node) -> Set[Node]:
        """Those that would be left with no dtype selected."""
        return self._outside[node] if node in self._outside else self._graph.edges(node)

    def _divide(self, node: Node) -> None:
        graph = self._graph
        file, section = graph.locate(node)
        cases: list[Case] = []
        stretches: list[set[Node]] = [set()]
        for reference in file.references(section):
            target = graph.target(node, reference)
            if target in self._probes:
                cases.append(self._probes[target])
                stretches.append(set())
            elif target is not None and target != node:
                home, index = graph.locate(target)
                if _OF_ONE_CASE.search(home.name(index)):
                    stretches[-1].add(target)
        if not cases:
            return
        for case, loops in zip([cases[0], *cases], stretches, strict=True):
            owners = cases if len(loops) > _MOST_LOOPS else [case]
            for loop, owner in zip(sorted(loops), cycle(owners)):
                self.starts[owner].add(loop)
        self.held[node] = sorted(set(cases))
        self._outside[node] = graph.edges(node).difference(*stretches)


def with_conversions_divided(shares: Iterable[Share]) -> Iterator[Share]:
    """A conversion needs both of its dtypes, so its bytes are given to the rarer."""
    sizes: Counter[tuple[frozenset[str], str]] = Counter()
    dtypes: set[str] = set()
    for share in shares:
        if converted := {dtype for tag, dtype in share.cases if tag == _CONVERSIONS}:
            sizes[share.keepers, share.component] += share.size
            dtypes |= converted
        else:
            yield share
    order = [*(each for each in _COMMONEST if each in dtypes), *sorted(dtypes - {*_COMMONEST})]
    for owner, size in sizes.items():
        up_to = [size * count**2 // len(order) ** 2 for count in range(len(order) + 1)]
        for dtype, (before, after) in zip(order, pairwise(up_to), strict=True):
            yield Share(*owner, after - before, frozenset({(_CONVERSIONS, dtype)}))
