"""The node that stands for each instruction which is neither a move, a jump nor an operator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from selective.core.bytecode import Function
from selective.graph import ir
from selective.graph.ir import ANY, BOOL, INT, TENSOR, Type
from selective.graph.lifting.calls import Unliftable

MOST_OUTPUTS = (1 << 16) - 1


class Operation(NamedTuple):
    operator: str
    takes: int
    """How many values it takes off the stack."""
    results: Sequence[Type] = (ANY,)
    settings: tuple[int, ...] = ()
    """Arguments that the instruction itself holds. They follow the first of the others."""
    attributes: tuple[tuple[str, str], ...] = ()


PLAIN_INSTRUCTIONS = {
    "TUPLE_INDEX": Operation("prim::TupleIndex", 2),
    "DICT_INDEX": Operation("aten::__getitem__.Dict_str", 2),
    "__IS__": Operation("aten::__is__", 2, [BOOL]),
    "__ISNOT__": Operation("aten::__isnot__", 2, [BOOL]),
    "__NOT__": Operation("aten::__not__", 1, [BOOL]),
    "UN_INITIALIZED": Operation("prim::Uninitialized", 0),
    "DEVICE": Operation("prim::device", 1, [Type("Device")]),
    "DTYPE": Operation("prim::dtype", 1, [INT]),
    "DIM": Operation("aten::dim", 1, [INT]),
    "IS_CUDA": Operation("prim::is_cuda", 1, [BOOL]),
    "NUM_TO_TENSOR": Operation("prim::NumToTensor.Scalar", 1, [TENSOR]),
    "TO_LIST": Operation("prim::tolist", 3),
    "RAISE_EXCEPTION": Operation(ir.RAISE, 2, ()),
    "WARN": Operation("aten::warn", 2, ()),
}
"""Each stands for an operator, which then needs no registration."""


def operation_of(function: Function, place: int) -> Operation:
    """Raises `Unliftable`, or `LookupError` if the instruction refers to nothing."""
    opcode, x, n = function.instructions[place]
    if opcode in PLAIN_INSTRUCTIONS:
        return PLAIN_INSTRUCTIONS[opcode]
    if x < 0 or (x > MOST_OUTPUTS and opcode in ("LIST_UNPACK", "SET_ATTR")):
        raise IndexError(x)
    match opcode:
        case "GET_ATTR":
            return Operation(ir.GET_ATTR, 1, settings=(x,))
        case "SET_ATTR":
            return Operation(ir.SET_ATTR, 2, (), settings=(x,))
        case "LIST_CONSTRUCT":
            return Operation(ir.LIST, n, [Type(function.types[x])])
        case "DICT_CONSTRUCT":
            return Operation(ir.DICT, n, [Type(function.types[x])])
        case "TUPLE_CONSTRUCT":
            return Operation(ir.TUPLE, x)
        case "NAMED_TUPLE_CONSTRUCT":
            return Operation(ir.TUPLE, n, attributes=(("type", function.types[x]),))
        case "CREATE_OBJECT":
            return Operation(ir.CREATE_OBJECT, 0, [Type(function.types[x])])
        case "LIST_UNPACK":
            return Operation(ir.LIST_UNPACK, 1, [ANY] * x)
        case "TUPLE_SLICE" if 0 <= n <= MOST_OUTPUTS:
            return Operation(ir.TUPLE_SLICE, 1, settings=(x, n))
        case "ISINSTANCE":
            types = tuple(("type", function.types[each]) for each in range(x, x + n))
            return Operation(ir.IS_INSTANCE, 1, [BOOL], attributes=types)
        case "FORMAT":
            return Operation("aten::format", x, [ir.STR])
        case "INTERFACE_CALL" if n > 0:
            name = str(function.constants[x])
            return Operation(ir.CALL_METHOD, n, attributes=(("name", name),))
    raise Unliftable(f"it has the instruction {opcode[:40]}")
