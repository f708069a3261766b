"""A graph as TorchScript IR text, which `torch._C.parse_ir` accepts."""

from __future__ import annotations

import math
import re

from selective.graph.ir import (
    IF,
    LOOP,
    Argument,
    Graph,
    Literal,
    Node,
    Type,
    Value,
    Weight,
    family_of,
)
from selective.graph.schemas import Schema, Schemas, default_schemas

_ITEM_TYPES = {"SymInt": "int", "Dimname": "str", "Scalar": "Scalar", "t": ""}
_ESCAPES = {'"': '\\"', "\\": "\\\\"}


def render_graph(graph: Graph, schemas: Schemas | None = None) -> str:
    """Each node's location is its `source` attribute, as in PyTorch's own lowering."""
    return _Writer(schemas or default_schemas()).write(graph)


def quote(text: str) -> str:
    plain = (
        _ESCAPES.get(chr(byte), chr(byte)) if 32 <= byte < 127 else f"\\{byte:03o}"
        for byte in text.encode(errors="replace")
    )
    return f'"{"".join(plain)}"'


class _Writer:
    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._names: dict[Value, str] = {}
        self._taken: set[str] = set()
        self._constants: dict[str, str] = {}
        self._lines: list[str] = []
        self._indent = "  "

    def write(self, graph: Graph) -> str:
        inputs = ",\n      ".join(map(self._declare, graph.inputs))
        outputs = self._body(graph)
        constants = [f"  {name} : {text}" for text, name in self._constants.items()]
        return "\n".join([f"graph({inputs}):", *constants, *self._lines, f"  return {outputs}", ""])

    def _body(self, graph: Graph) -> str:
        for node in graph.nodes:
            self._node(node)
        return f"({', '.join(self._use(each, '') for each in graph.outputs)})"

    def _node(self, node: Node) -> None:
        schema = self._schemas.get(node.operator)
        slots = [each.type for each in schema.parameters] if schema else []
        arguments = ", ".join(
            self._use(each, slots[position] if position < len(slots) else "")
            for position, each in enumerate(node.arguments)
        )
        attributes = [f"{name}={text}" for name, text in node.attributes]
        if node.location and node.operator not in (IF, LOOP):
            attributes.append(f"source={quote(str(node.location))}")
        listed = f"[{', '.join(attributes)}]" if attributes else ""
        call = f"{family_of(node.operator)}{listed}({arguments})"
        outputs = ", ".join(map(self._declare, node.outputs))
        if node.operator == "prim::Constant" and node.outputs[0].type.dtype:
            comma = ", " if node.outputs[0].type.shape else ""
            outputs = f"{outputs[:-1]}{comma}requires_grad=0, device=cpu)"
        if _is_unpacked(node, schema):
            whole = self._fresh("")
            self._add(f"{whole} : Tensor[] = {call}")
            call = f"prim::ListUnpack({whole})"
        self._add(f"{outputs} = {call}" if outputs else call)
        for number, block in enumerate(node.blocks):
            self._add(f"  block{number}({', '.join(map(self._declare, block.inputs))}):")
            self._indent += "    "
            self._add(f"-> {self._body(block)}")
            self._indent = self._indent[:-4]

    def _add(self, line: str) -> None:
        self._lines.append(self._indent + line)

    def _fresh(self, wanted: str) -> str:
        # TorchScript takes a name that ends in a number for one that it made unique.
        name = re.sub(r"\W", "_", wanted, flags=re.ASCII)
        if not name or name[0].isdigit():
            name = str(len(self._taken))
        elif name in self._taken or name in ("if", "in", "is", "or", "and", "not", "for", "def"):
            name = f"{name}.{len(self._taken)}"
        self._taken.add(name)
        return f"%{name}"

    def _declare(self, value: Value) -> str:
        self._names[value] = self._fresh(value.name)
        return f"{self._names[value]} : {_spell(value.type)}"

    def _use(self, argument: Argument, slot: str) -> str:
        if isinstance(argument, Value):
            return self._names[argument]
        if isinstance(argument, tuple):
            item = slot.removesuffix("?").rpartition("[")[0]
            items = ", ".join(self._use(each, item) for each in argument)
            name = self._fresh("")
            item = _ITEM_TYPES.get(item, item) or _item_type(argument)
            self._add(f"{name} : {item}[] = prim::ListConstruct({items})")
            return name
        assert not isinstance(argument, Weight | Literal), "text has no weights"
        text = _constant(argument, slot.removesuffix("?"))
        if text not in self._constants:
            self._constants[text] = self._fresh("")
        return self._constants[text]


def _is_unpacked(node: Node, schema: Schema | None) -> bool:
    gives_list = schema is not None and [each.type for each in schema.results] == ["Tensor[]"]
    return gives_list and all(value.type.is_tensor for value in node.outputs)


def _spell(of: Type) -> str:
    if of.dtype is None or of.shape is None:
        return of.name
    return f"{of.dtype}({', '.join(str(n) if isinstance(n, int) else '*' for n in of.shape)})"


def _item_type(items: tuple[Argument, ...]) -> str:
    first = next((each for each in items if each is not None), 0)
    name = first.type.name if isinstance(first, Value) else type(first).__name__
    return f"{name}?" if None in items else name


def _constant(value: bool | int | float | complex | str | None, slot: str) -> str:
    if value is None:
        return "NoneType = prim::Constant()"
    if isinstance(value, str):
        return f"{'Device' if slot == 'Device' else 'str'} = prim::Constant[value={quote(value)}]()"
    if isinstance(value, complex):
        parts = f"{_float(value.real)}{'-' if value.imag < 0 else '+'}{_float(abs(value.imag))}j"
        return f"complex = prim::Constant[value={parts}]()"
    if isinstance(value, float) or slot == "float":
        return f"float = prim::Constant[value={_float(value)}]()"
    # TorchScript takes no bool for a Scalar.
    is_bool = slot == "bool" or (isinstance(value, bool) and slot != "Scalar")
    return f"{'bool' if is_bool else 'int'} = prim::Constant[value={int(value)}]()"


def _float(value: float) -> str:
    text = repr(float(value))
    return text if "." in text or not math.isfinite(value) else text.replace("e", ".0e")
