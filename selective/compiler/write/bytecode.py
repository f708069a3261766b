"""From a method's graph to the interpreter's instructions, as in mobile/interpreter.cpp."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

from selective.compiler.write.annotations import annotation, item_type
from selective.compiler.write.lifetimes import last_uses
from selective.compiler.write.pickles import Numbers
from selective.core.errors import InputError
from selective.graph import ir
from selective.graph.ir import Argument, Graph, Literal, Node, Value, Weight, type_of, values_in
from selective.graph.lifting.instructions import PLAIN_INSTRUCTIONS
from selective.graph.module import Device, Method
from selective.graph.schemas import Schemas

_INSTRUCTIONS = {each.operator: opcode for opcode, each in PLAIN_INSTRUCTIONS.items()}
# The instruction itself holds so many of the arguments, after the first.
_WITH_SETTINGS = {
    ir.GET_ATTR: ("GET_ATTR", 1),
    ir.SET_ATTR: ("SET_ATTR", 1),
    ir.TUPLE_SLICE: ("TUPLE_SLICE", 2),
}
_MOST_ITEMS = (1 << 16) - 1


@dataclass(frozen=True)
class Code:
    table: tuple[object, ...]
    """The method, as `bytecode.pkl` holds it."""
    origins: list[Node | None]
    """For each instruction that can fail, the node that it is for."""


def method_code(method: Method, class_name: str, schemas: Schemas) -> Code:
    graph, emitter = method.graph, _Emitter(method.graph, schemas)
    emitter.block(graph)
    emitter.add("RET")
    code = (
        ("instructions", tuple(emitter.instructions)),
        ("operators", tuple(emitter.operators)),
        ("constants", tuple(emitter.constants)),
        ("types", tuple(emitter.types)),
        ("register_size", len(emitter.registers)),
    )
    defaults = [None] * (len(graph.inputs) - len(method.defaults)) + list(method.defaults)
    arguments = tuple(
        _parameter(each.name, each.type.name, default)
        for each, default in zip(graph.inputs, defaults, strict=True)
    )
    result = _parameter("", method.result or type_of(graph.outputs[0]).name, None)
    schema = (("arguments", arguments), ("returns", (result,)))
    return Code((f"{method.owner or class_name}.{method.name}", code, schema), emitter.origins)


def _parameter(name: str, type_name: str, default: object) -> tuple[object, ...]:
    return ("name", name), ("type", annotation(type_name)), ("default_value", default)


class _Emitter:
    """Each value has a register of its own, which is emptied after its last use."""

    def __init__(self, graph: Graph, schemas: Schemas) -> None:
        self._schemas = schemas
        self._ending = last_uses(graph)
        self._used = {value for values in self._ending.values() for value in values}
        self._constant_places: dict[Hashable, int] = {}
        self._type_places: dict[tuple[str, ...], int] = {}
        self.instructions: list[tuple[str, int, int]] = []
        self.origins: list[Node | None] = []
        self.operators: dict[tuple[str, str, int], int] = {}
        self.constants: list[object] = []
        self.types: list[str] = []
        self.registers: dict[Value, int] = {}

    def add(self, opcode: str, x: int = 0, n: int = 0, origin: Node | None = None) -> int:
        if n > _MOST_ITEMS:
            raise InputError(f"the model has a list of {n:,} values, over the interpreter's limit")
        self.instructions.append((opcode, x, n))
        self.origins.append(origin)
        return len(self.instructions) - 1

    def block(self, block: Graph) -> None:
        """Takes the inputs from the stack, and leaves the outputs there."""
        self._store(block.inputs)
        for node in block.nodes:
            self._node(node)
        self._load(block.outputs, (), self._ending.get(block, ()))

    def _node(self, node: Node) -> None:
        ending = self._ending.get(node, ())
        if node.blocks:
            self._control(node)
            for value in ending:
                self.add("DROPR", self.registers[value])
        elif node.operator in _WITH_SETTINGS:
            opcode, count = _WITH_SETTINGS[node.operator]
            first, *others = node.arguments
            self._load([first, *others[count:]], (), ending)
            x, n, *_ = (*(each for each in others[:count] if isinstance(each, int)), 0)
            self.add(opcode, x, n)
        else:
            schema = self._schemas.get(node.operator)
            self._load(
                node.arguments, (p.type for p in schema.parameters) if schema else (), ending
            )
            self._operation(node)
        self._store(node.outputs)

    def _control(self, node: Node) -> None:
        if node.operator == ir.IF:
            self._load(node.arguments)
            test = self.add("JF")
            self.block(node.blocks[0])
            skip = self.add("JMP")
            self._aim_here(test)
            self.block(node.blocks[1])
            self._aim_here(skip)
            return
        assert node.operator == ir.LOOP, node.operator
        self._load([0, *node.arguments])
        start = self.add("LOOP", 0, len(node.arguments))
        self.block(node.blocks[0])
        self.add("JMP", start - len(self.instructions))
        self._aim_here(start)

    def _aim_here(self, jump: int) -> None:
        opcode, _, n = self.instructions[jump]
        self.instructions[jump] = (opcode, len(self.instructions) - jump, n)

    def _operation(self, node: Node) -> None:
        name, count = node.operator, len(node.arguments)
        texts = [text for _, text in node.attributes]
        if name in _INSTRUCTIONS:
            self.add(_INSTRUCTIONS[name], origin=node)
        elif name in (ir.LIST, ir.DICT):
            opcode = "LIST_CONSTRUCT" if name == ir.LIST else "DICT_CONSTRUCT"
            self.add(opcode, self._type(node.outputs[0].type.name), count)
        elif name == ir.TUPLE and texts:
            self.add("NAMED_TUPLE_CONSTRUCT", self._type(*texts), count)
        elif name == ir.TUPLE:
            self.add("TUPLE_CONSTRUCT", count)
        elif name == ir.LIST_UNPACK:
            self.add("LIST_UNPACK", len(node.outputs), origin=node)
        elif name == ir.CREATE_OBJECT:
            self.add("CREATE_OBJECT", self._type(node.outputs[0].type.name))
        elif name == ir.IS_INSTANCE:
            self.add("ISINSTANCE", self._type(*texts), len(texts))
        elif name == ir.CALL_METHOD:
            self.add("INTERFACE_CALL", self._constant_place(*texts), count, origin=node)
        elif name == "aten::format":
            self.add("FORMAT", count)
        elif name != "prim::unchecked_cast":
            self._operator(node)

    def _operator(self, node: Node) -> None:
        family, _, overload = node.operator.partition(".")
        schema, count = self._schemas.get(node.operator), len(node.arguments)
        is_variadic = schema.is_variadic if schema else ir.VARIADIC in dict(node.attributes)
        place = self.operators.setdefault(
            (family, overload, -1 if is_variadic else count), len(self.operators)
        )
        self.add(*(("OPN", place, count) if is_variadic else ("OP", place, 0)), origin=node)
        gives_list = schema and len(schema.results) == 1 and item_type(schema.results[0].type)
        if gives_list and not (len(node.outputs) == 1 and _is_list(node.outputs[0])):
            self.add("LIST_UNPACK", len(node.outputs), origin=node)

    def _type(self, *names: str) -> int:
        """The place of the first, which the others follow."""
        if names not in self._type_places:
            self._type_places[names] = len(self.types)
            self.types += map(annotation, names)
        return self._type_places[names]

    def _store(self, values: Sequence[Value]) -> None:
        if not any(each in self._used for each in values):
            for _ in values:
                self.add("DROP")
            return
        first = len(self.registers) + 1
        self.registers.update((each, first + place) for place, each in enumerate(values))
        self.add(*(("STORE", first, 0) if len(values) == 1 else ("STOREN", first, len(values))))
        for each in values:
            if each not in self._used:
                self.add("DROPR", self.registers[each])

    def _load(
        self, arguments: Sequence[Argument], types: Iterable[str] = (), ending: Iterable[Value] = ()
    ) -> None:
        """Of the `ending` values, the last mention is moved."""
        mentions, last = Counter(values_in(arguments)), set(ending)

        def load(argument: Argument, wanted: str) -> None:
            if isinstance(argument, Value):
                mentions[argument] -= 1
                is_moved = argument in last and not mentions[argument]
                self.add("MOVE" if is_moved else "LOAD", self.registers[argument])
            elif isinstance(argument, tuple):
                item = item_type(wanted)
                item = item if item and item != "t" else type_of(argument).name.removesuffix("[]")
                kind = annotation(item)
                if kind in ("int", "float", "bool") and not any(values_in(argument)):
                    self._constant(Numbers(kind, argument))
                    return
                for each in argument:
                    load(each, item)
                self.add("LIST_CONSTRUCT", self._type(f"{item}[]"), len(argument))
            elif isinstance(argument, str) and wanted.startswith("Device"):
                self._constant(Device(argument))
            else:
                self._constant(argument)

        for argument, wanted in zip(arguments, chain(types, repeat("")), strict=False):
            load(argument, wanted)

    def _constant(self, value: object) -> None:
        self.add("LOADC", self._constant_place(value))

    def _constant_place(self, value: object) -> int:
        # As text, 1 is not True, and 0.0 is not -0.0.
        key = value if isinstance(value, Weight | Literal) else repr(value)
        if key not in self._constant_places:
            self._constant_places[key] = len(self.constants)
            self.constants.append(value.stored if isinstance(value, Literal) else value)
        return self._constant_places[key]


def _is_list(value: Value) -> bool:
    return annotation(value.type.name).startswith("List[")
