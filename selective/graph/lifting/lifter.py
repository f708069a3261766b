"""Turns the interpreter's stack, registers and jumps back into values and blocks.

Each instruction is as in torch/csrc/jit/mobile/interpreter.cpp. Jumps must nest as they do in
what PyTorch writes, where an early exit has already become a flag and an `If`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from selective.catalog.release import Release
from selective.core.bytecode import Contents, Function
from selective.core.instructions import INSTRUCTIONS
from selective.graph import ir
from selective.graph.builder import Builder
from selective.graph.ir import ANY, Argument, Graph, Literal, Node, Type, Value, type_of
from selective.graph.lifting.calls import Calls, Unliftable
from selective.graph.lifting.instructions import MOST_OUTPUTS, operation_of
from selective.graph.schemas import schemas_of

Stack = list[Argument]
_MOST_ARGUMENTS = 256
_PLAIN = (bool, int, float, complex, str, type(None))


@dataclass(frozen=True)
class Lifted:
    graph: Graph
    """Its first input is the object. A constant that is no number or text is a `Literal`."""
    calls: Mapping[int, Node]
    """The node of each call of an operator, by its place in the bytecode."""
    checks: Mapping[int, Sequence[Node]]
    """In the same way, the `If`s that raise where an old call cannot have its old meaning."""


def lift(function: Function, code: Contents, release: Release) -> Lifted:
    """Raises `Unliftable`."""
    try:
        return _Lifter(function, code, release).lifted()
    except LookupError:
        message = f"{function.qualified_name[:200]} is not well formed"
        raise Unliftable(message, is_malformed=True) from None


class _Lifter:
    """Raises `LookupError` for code that is not well formed."""

    def __init__(self, function: Function, code: Contents, release: Release) -> None:
        self._function, self._code = function, function.instructions
        self._builder = Builder(schemas_of(release))
        self._calls = Calls(self._builder, code, release)
        self._constants: Stack = [
            each if isinstance(each, _PLAIN) else Literal(each) for each in function.constants
        ]
        self._registers: dict[int, Argument] = {}
        self._scopes: list[set[int]] = []
        """The full registers that each open block has written. Only it may empty them."""
        self._unsure: dict[Argument, Node] = {}
        """Results of operators without a schema, which may turn out to give none."""

    def lifted(self) -> Lifted:
        _require(self._code[-1][0] == "RET")
        graph = self._leaving(1, self._block(self._inputs(), 0, len(self._code) - 1))
        return Lifted(graph, self._calls.nodes, self._calls.checks)

    def _inputs(self) -> list[Value]:
        if declared := self._function.arguments:
            return [Value(Type(annotation), name) for name, annotation, _ in declared]
        # An old model has no schemas, but each method starts by storing its arguments.
        count = self._stored_at(0, len(self._code)) or 0
        _require(0 < count <= _MOST_ARGUMENTS)
        owner = Value(Type(self._function.qualified_name.rpartition(".")[0]), "self")
        return [owner, *(Value(ANY, f"input_{place}") for place in range(count - 1))]

    def _block(self, inputs: list[Value], start: int, end: int) -> Graph:
        if len(self._scopes) > ir.MAX_DEPTH:
            raise Unliftable(f"it has blocks nested more than {ir.MAX_DEPTH} deep")
        self._scopes.append(set())
        stack: Stack = list(inputs)
        with self._builder.block(*inputs) as block:
            while start < end:
                start = self._step(start, end, stack)
        for register in self._scopes.pop():
            del self._registers[register]
        block.outputs = stack
        return block

    def _leaving(self, count: int, block: Graph) -> Graph:
        while len(block.outputs) > count and block.outputs[0] in self._unsure:
            self._unsure.pop(block.outputs.pop(0)).outputs = ()
        _require(len(block.outputs) == count)
        return block

    def _step(self, place: int, end: int, stack: Stack) -> int:
        """Gives the place of the next instruction."""
        opcode, x, n = self._code[place]
        match opcode:
            case "LOADC":
                _require(x >= 0)
                stack.append(self._constants[x])
            case "MOVE":
                stack.append(self._empty(x))
            case "LOAD":
                stack.append(self._registers[x])
            case "STORE" | "STOREN":
                self._store(x, _pop(stack, n if opcode == "STOREN" else 1))
            case "DROPR":
                self._empty(x)
            case "DROP":
                stack.pop()
            case "JF":
                return self._branch(place, end, stack)
            case "LOOP":
                return self._loop(place, end, stack)
            case "OP" | "OPN" | "CALL":
                stack += self._call(place, end, stack)
            case _:
                stack += self._operation(place, stack)
        return place + 1

    def _store(self, first: int, values: Iterable[Argument]) -> None:
        for register, value in enumerate(values, first):
            # A block hands its results on through the stack.
            _require(register > 0 and register not in self._registers)
            self._registers[register] = value
            self._scopes[-1].add(register)

    def _empty(self, register: int) -> Argument:
        self._scopes[-1].remove(register)
        return self._registers.pop(register)

    def _stored_at(self, place: int, end: int) -> int | None:
        """How many values the code here takes off the stack, to keep or to drop."""
        if place >= end:
            return None
        opcode, _, count = self._code[place]
        if opcode in ("STORE", "STOREN"):
            _require(0 <= count <= MOST_OUTPUTS)
            return count if opcode == "STOREN" else 1
        following = (self._code[each][0] for each in range(place, end))
        return len(list(takewhile("DROP".__eq__, following))) or None

    def _branch(self, place: int, end: int, stack: Stack) -> int:
        middle = place + self._code[place][1]
        _require(place + 1 < middle <= end and self._code[middle - 1][0] == "JMP")
        after = middle - 1 + self._code[middle - 1][1]
        _require(middle <= after <= end)
        condition = stack.pop()
        blocks = self._block([], place + 1, middle - 1), self._block([], middle, after)
        sure = [[each not in self._unsure for each in block.outputs] for block in blocks]
        # A lone result may stay on the stack for the next call, and so not be stored.
        guess = self._stored_at(after, end) or max(map(sum, sure))
        count = next((len(each) for each in sure if all(each)), guess)
        first, second = (self._leaving(count, block) for block in blocks)
        types = map(_common_type, first.outputs, second.outputs)
        stack += self._builder.node(ir.IF, [condition], types, [first, second])
        return after

    def _loop(self, place: int, end: int, stack: Stack) -> int:
        _, length, count = self._code[place]
        after = place + length
        _require(place + 1 < after <= end and self._code[after - 1][:2] == ("JMP", 1 - length))
        trips, *arguments = _pop(stack, count + 1) if count >= 2 else [None]
        _require(trips == 0)
        carried = [Value(ANY) for _ in arguments[2:]]
        body = self._block([Value(ir.INT), *carried], place + 1, after - 1)
        self._leaving(count - 1, body)
        for value, first, later in zip(carried, arguments[2:], body.outputs[1:], strict=True):
            value.type = _common_type(first, later)
        stack += self._builder.node(ir.LOOP, arguments, (each.type for each in carried), [body])
        return after

    def _call(self, place: int, end: int, stack: Stack) -> Sequence[Argument]:
        opcode, x, n = self._code[place]
        _require(x >= 0)
        if opcode == "CALL":
            name, count = self._calls.upgraded_by(x), -1
        else:
            family, overload, count = self._function.operators[x]
            name = f"{family}.{overload}" if overload else family
        if name == ir.TUPLE_UNPACK:
            return self._unknown(place, end, name, _pop(stack, 1))
        count = (
            n
            if opcode == "OPN"
            else count
            if count >= 0
            else self._calls.arity(name, is_upgrader=opcode == "CALL")
        )
        if not self._builder.schemas.get(name):
            _require(name not in INSTRUCTIONS)
            return self._unknown(place, end, name, _pop(stack, count), is_variadic=opcode == "OPN")
        results = self._calls.add(place, name, _pop(stack, count), is_upgrader=opcode == "CALL")
        if name == ir.RAISE:
            # A backported file can give it the exception's class, and not say so.
            stack.clear()
        return results

    def _unknown(
        self, place: int, end: int, name: str, given: Stack, *, is_variadic: bool = False
    ) -> Sequence[Argument]:
        """Only what follows the call tells how many results it has."""
        count = self._stored_at(place + 1, end)
        outputs = tuple(Value(ANY) for _ in range(1 if count is None else count))
        attributes = ((ir.VARIADIC, ""),) * is_variadic
        node = self._calls.nodes[place] = Node(name, tuple(given), outputs, attributes=attributes)
        self._builder.graph.nodes.append(node)
        if count is None:
            self._unsure[outputs[0]] = node
        return outputs

    def _operation(self, place: int, stack: Stack) -> Sequence[Argument]:
        operation = operation_of(self._function, place)
        arguments = [*_pop(stack, operation.takes)]
        arguments[1:1] = operation.settings
        outputs = tuple(map(Value, operation.results))
        if operation.operator == ir.LIST_UNPACK and type_of(arguments[0]) == ir.TENSORS:
            outputs = tuple(Value() for _ in outputs)
        node = Node(operation.operator, tuple(arguments), outputs, attributes=operation.attributes)
        self._builder.graph.nodes.append(node)
        return outputs


def _require(holds: bool) -> None:
    if not holds:
        raise LookupError


def _pop(stack: Stack, count: int) -> Stack:
    _require(0 <= count <= len(stack))
    taken = stack[len(stack) - count :]
    del stack[len(stack) - count :]
    return taken


def _common_type(first: Argument, second: Argument) -> Type:
    return type_of(first) if type_of(first) == type_of(second) else ANY
