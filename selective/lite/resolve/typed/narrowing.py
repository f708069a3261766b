"""What a test of a tensor's dtype or rank rules out, in each branch and after one that raises."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter

from selective.graph import ir
from selective.lite.resolve.typed.evaluated import EVALUATED
from selective.lite.resolve.typed.values import FALSE, RANKS, TRUE, Scalar, TensorKind, Value, one

_OF_DTYPES = ("prim::dtype", "aten::is_floating_point", "aten::is_complex")
_OF_RANKS = ("aten::dim",)
_COMPARING = ("aten::eq.int", "aten::ne.int", "aten::gt.int", "aten::__not__")
_LONGEST_TEST, _MOST_IMPLIED = 4, 200
_Outcome = tuple[ir.Argument, bool]


class Narrowing:
    def __init__(self, held: dict[ir.Value, Value], *, knows_ranks: bool) -> None:
        """It changes `held`, which has what each value may be."""
        self._held = held
        self._looking = {*_OF_DTYPES, *(_OF_RANKS if knows_ranks else ())}
        self._tests: dict[ir.Argument, tuple[ir.Value, tuple[ir.Node, ...]]] = {}
        """For a value that follows from one tensor's kind: the tensor, and the nodes between."""
        self._implied: dict[_Outcome, list[_Outcome]] = {}
        """What must have held for an `and` to be true, or an `or` to be false."""
        self._replaced: list[tuple[ir.Value, Value]] = []

    def note(self, node: ir.Node) -> None:
        if node.operator in self._looking and isinstance(tensor := node.arguments[0], ir.Value):
            self._tests[node.outputs[0]] = tensor, (node,)
        elif node.operator in _COMPARING:
            for each in ir.values_in(node.arguments):
                if each in self._tests and len(self._tests[each][1]) < _LONGEST_TEST:
                    tensor, nodes = self._tests[each]
                    self._tests[node.outputs[0]] = tensor, (*nodes, node)
                    break
        elif node.operator == ir.IF and len(node.outputs) == 1:
            (first,), (second,) = (block.outputs for block in node.blocks)
            for is_first, taken, other in ((True, first, second), (False, second, first)):
                if isinstance(other, bool):
                    needs = [(node.arguments[0], is_first), (taken, not other)]
                    self._implied[node.outputs[0], not other] = needs

    def narrow(self, condition: ir.Argument, *, holds: bool) -> None:
        pending, seen = [(condition, holds)], set[_Outcome]()
        while pending and len(seen) < _MOST_IMPLIED:
            if (outcome := pending.pop()) not in seen:
                seen.add(outcome)
                pending += self._implied.get(outcome, ())
                if outcome[0] in self._tests:
                    self._keep(*self._tests[outcome[0]], TRUE if outcome[1] else FALSE)

    def _keep(self, tensor: ir.Value, nodes: tuple[ir.Node, ...], wanted: Scalar) -> None:
        before = self._held[tensor]
        self._replaced.append((tensor, before))
        facet = attrgetter("rank" if nodes[0].operator in _OF_RANKS else "dtype")
        kinds = [each for each in before if isinstance(each, TensorKind)]
        examples = {facet(each): each for each in kinds}
        gone = {k for k, e in examples.items() if wanted not in self._outcomes(tensor, e, nodes)}
        self._held[tensor] = before.difference(each for each in kinds if facet(each) in gone)

    @contextmanager
    def only_within(self, condition: ir.Argument, *, holds: bool) -> Iterator[None]:
        """Afterwards, all that was narrowed meanwhile is as it was."""
        mark = len(self._replaced)
        self.narrow(condition, holds=holds)
        yield
        self._held.update(reversed(self._replaced[mark:]))
        del self._replaced[mark:]

    def _outcomes(self, tensor: ir.Value, kind: TensorKind, nodes: tuple[ir.Node, ...]) -> Value:
        subject, known = tensor, one(kind)
        if nodes[0].operator in _OF_RANKS and nodes[1:]:
            (rank,), operands = nodes[0].outputs, nodes[1].arguments
            # Beside a lower number, the highest rank compares like all those that it stands for.
            if all(e is rank or (isinstance(e, int) and e < RANKS[-1]) for e in operands):
                subject, known, nodes = rank, one(Scalar("int", kind.rank)), nodes[1:]
        for node in nodes:
            given = (known if each is subject else self._value(each) for each in node.arguments)
            subject, known = node.outputs[0], EVALUATED[node.operator](*given)
        return known

    def _value(self, argument: ir.Argument) -> Value:
        if isinstance(argument, ir.Value):
            return self._held[argument]
        return one(Scalar("int", argument if isinstance(argument, int) else ...))
