"""Following a model's lifted code with sets of possibilities in place of values.

Nothing of the model is run.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from selective.core.bytecode import Function
from selective.graph import ir
from selective.graph.ir import Graph, Literal, Node
from selective.graph.lifting.calls import Unliftable
from selective.graph.lifting.code import LiftedCode
from selective.lite.resolve.typed.narrowing import Narrowing
from selective.lite.resolve.typed.operators import Lost, Operators, Usage
from selective.lite.resolve.typed.stored import StoredValues
from selective.lite.resolve.typed.values import (
    ANY_ARGUMENT,
    ANY_BOOL,
    FALSE,
    NOTHING,
    TRUE,
    Container,
    Scalar,
    Value,
    constants,
    containers,
    item_at,
    joined,
    one,
)

Values = list[Value]
Arguments = Callable[[Function], Sequence[Value]]
"""What an app may pass to a method, besides `self`."""

# Real models settle in a few passes. A file that would take longer is not followed.
_MOST_STEPS = 2_000_000


class Follower:
    """Raises `Lost` for code that it cannot follow."""

    def __init__(self, code: LiftedCode, operators: Operators) -> None:
        self._code, contents = code, code.contents
        self._heap, self._operators = operators.heap, operators
        self._stored = StoredValues(knows_ranks=operators.knows_ranks)
        self._module = self._stored.convert(contents.module)
        for function in contents.functions:
            for constant in function.constants:
                self._stored.convert(constant)
        self._held: dict[ir.Value, Value] = {}
        self._narrowing = Narrowing(self._held, knows_ranks=operators.knows_ranks)
        self._entries: dict[Function | Node, Values] = {}
        """All that each function, and the body of each loop, is entered with."""
        self._results: dict[Function, Value] = {}
        self.conditions: dict[Node, Value] = {}
        """Whether each branch, and the body of each loop, is entered."""
        self._steps = 0
        for container, state in self._stored.objects:
            for function in self._methods(container, "__setstate__"):
                # What was stored is its argument, and no longer the attributes.
                container.slots, container.items = [], NOTHING
                self._enter(function, [one(container), state])

    def follow(self, methods: Sequence[Function], arguments: Arguments) -> None:
        """Until all that these methods can do, in any order and any number of times, is known."""
        self._heap.has_widened = True
        while self._heap.has_widened:
            self._heap.has_widened = False
            for method in methods:
                self._enter(method, [self._module, *arguments(method)])
            for function in [each for each in self._entries if isinstance(each, Function)]:
                self._pass_over(function)

    def result_of(self, function: Function) -> Value:
        return self._results.get(function, NOTHING)

    def stored(self, value: object) -> Value:
        return self._stored.convert(value)

    def _methods(self, owner: Container, name: str) -> list[Function]:
        # The exporter renames classes whose names clash: in types, but not in method names.
        return [
            function
            for function in self._code.contents.functions
            if function.qualified_name.endswith(f".{name}")
            if function.qualified_name == f"{owner.type_name}.{name}"
            or (function.arguments and function.arguments[0][1] == owner.type_name)
        ]

    def _enter(self, place: Function | Node, values: Values, *, is_late: bool = True) -> Values:
        """`is_late` if what follows from them has been worked out already in this pass."""
        before = self._entries.get(place)
        if before is not None and len(before) != len(values):
            raise Lost("a method is called with the wrong number of arguments")
        after = values if before is None else list(map(frozenset.union, before, values))
        self._entries[place] = after
        self._heap.has_widened |= is_late and after != before
        return after

    def _pass_over(self, function: Function) -> None:
        self._steps += len(function.instructions)
        if self._steps > _MOST_STEPS:
            raise Lost("its code is too long")
        try:
            graph = self._code.of(function).graph
        except Unliftable as reason:
            raise Lost(str(reason)) from None
        if len(graph.inputs) != len(self._entries[function]):
            raise Lost("a method is called with the wrong number of arguments")
        before = self.result_of(function)
        self._results[function] = before.union(*self._block(graph, self._entries[function]) or ())
        self._heap.has_widened |= self.result_of(function) != before

    def _block(self, block: Graph, inputs: Values) -> Values | None:
        """None if it always raises."""
        self._held.update(zip(block.inputs, inputs, strict=True))
        for node in block.nodes:
            if (results := self._node(node)) is None:
                return None
            self._held.update(zip(node.outputs, results, strict=False))
            self._narrowing.note(node)
        return self._values(block, block.outputs)

    def _values(self, site: object, arguments: Iterable[ir.Argument]) -> Values:
        return [
            self._held[each] if type(each) is ir.Value else self._constant((site, place), each)
            for place, each in enumerate(arguments)
        ]

    def _constant(self, site: object, argument: ir.Argument) -> Value:
        if isinstance(argument, tuple):
            return one(self._heap.at(site, self._values(site, argument)))
        return self._stored.convert(argument.stored if isinstance(argument, Literal) else argument)

    def _node(self, node: Node) -> Sequence[Value] | None:
        given, heap = self._values(node, node.arguments), self._heap
        match node.operator, node.arguments:
            case ir.GET_ATTR, (_, int(place)):
                return [item_at(given[0], place)]
            case ir.IF, _:
                return self._branch(node, given[0])
            case ir.LOOP, _:
                return self._loop(node, *given)
            case ir.RAISE, _:
                return None
            case ir.SET_ATTR, (_, int(place), _):
                for owner in containers(given[0]):
                    heap.store(owner, place, given[2])
                return []
            case ir.LIST_UNPACK | ir.TUPLE_UNPACK, (_,):
                if node.operator == ir.TUPLE_UNPACK:
                    self._operators.usages.setdefault(node.operator, Usage())
                return [item_at(given[0], place) for place in range(len(node.outputs))]
            case ir.TUPLE_SLICE, (_, int(first), int(count)):
                items = [item_at(given[0], place) for place in range(first, first + count)]
                return [one(heap.at(node, items))]
            case ir.TUPLE | ir.LIST, _:
                return [one(heap.at(node, given))]
            case ir.DICT, _:
                return [one(heap.holding(node, joined(given)))]
            case ir.CREATE_OBJECT, ():
                return [one(heap.at(node, [], node.outputs[0].type.name))]
            case ir.IS_INSTANCE, (_,):
                return [_is_instance(given[0], [name for _, name in node.attributes])]
            case ir.CALL_METHOD, _ if node.attributes:
                return [self._method_call(node, node.attributes[0][1], given)]
            case "aten::warn", _:
                return []
        return self._operators.call(node, node.operator, given)

    def _branch(self, node: Node, condition: Value) -> Values | None:
        self.conditions[node] = condition
        finished: list[tuple[bool, Values]] = []
        for holds, block in zip((True, False), node.blocks, strict=True):
            if condition != {FALSE if holds else TRUE}:
                with self._narrowing.only_within(node.arguments[0], holds=holds):
                    if (outputs := self._block(block, [])) is not None:
                        finished.append((holds, outputs))
        if len(finished) == 1:
            self._narrowing.narrow(node.arguments[0], holds=finished[0][0])
        cases = (outputs for _, outputs in finished)
        return list(map(joined, zip(*cases, strict=True))) if finished else None

    def _loop(self, node: Node, limit: Value, *first: Value) -> Values:
        condition, *carried = self._enter(node, list(first), is_late=False)
        is_sure = all(isinstance(n, int) and n > 0 for n in constants(limit) or [0])
        self.conditions[node] = condition if is_sure else ANY_BOOL
        # The body may never run, so what it rules out still holds after it.
        with self._narrowing.only_within(None, holds=True):
            outputs = self._block(node.blocks[0], [one(Scalar("int")), *carried])
        return carried if outputs is None else self._enter(node, outputs)[1:]

    def _method_call(self, site: object, name: str, arguments: Values) -> Value:
        result = NOTHING
        for owner in containers(arguments[0]):
            methods = self._methods(owner, name)
            for method in methods:
                self._enter(method, [one(owner), *arguments[1:]])
                result |= self.result_of(method)
            if not methods:
                made = self._operators.call_native_method(joined(arguments)) | ANY_ARGUMENT
                result |= made | {self._heap.nesting(site, made)}
        return result


def _is_instance(value: Value, types: Sequence[str]) -> Value:
    if types != ["float"]:
        return ANY_BOOL
    return frozenset(TRUE if isinstance(e, Scalar) and e.kind == "float" else FALSE for e in value)
