"""Each argument gets exactly its schema's type, since the interpreter converts nothing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from selective.core.dtypes import parse_dtype
from selective.core.errors import InputError
from selective.graph.arithmetic import converted
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, Type, Value, family_of, type_of
from selective.graph.schemas import Schema, Schemas

_LIST = re.compile(r"(.+)\[(\d*)\]")
_INTEGERS = ("int", "SymInt", "ScalarType", "Layout", "MemoryFormat", "DeviceIndex", "QScheme")
_NUMBERS = ("int", "float", "bool", "complex")
# Python passes a number for a tensor to these. The scalar overload does just the same with it.
_SCALAR_OVERLOADS = {"Tensor": "Scalar", "Tensor_mode": "Scalar_mode", "": "Scalar"}
_COMMUTING = ("aten::mul", "aten::multiply")


def with_exact_arguments(graph: Graph, schemas: Schemas) -> Graph:
    """Raises `TypeError` for an argument that cannot have its type."""
    return rewritten(graph, schemas, _fitted)


def _fitted(builder: Builder, node: Node) -> Sequence[Argument] | None:
    schema = builder.schemas.get(node.operator)
    if schema is None or schema.is_variadic:
        return None
    schema, given = _with_numbers_in_place(builder, node, schema)
    arguments = []
    for parameter, argument in zip(schema.parameters, given, strict=True):
        try:
            arguments.append(_as_type(builder, node, argument, parameter.type))
        except (TypeError, KeyError):
            found = type_of(argument).name
            raise TypeError(f"{node.describe()} has a {found} for {parameter.name}") from None
    builder.graph.nodes.append(replace(node, operator=schema.name, arguments=tuple(arguments)))
    return node.outputs


def _is_number(argument: Argument) -> bool:
    return type_of(argument).name in _NUMBERS


def _with_numbers_in_place(
    builder: Builder, node: Node, schema: Schema
) -> tuple[Schema, Sequence[Argument]]:
    """The overload that takes a number where this one was given one for a tensor."""
    if [each.type for each in schema.parameters[:2]] != ["Tensor"] * 2:
        return schema, node.arguments
    left, right, *rest = node.arguments
    family, _, overload = node.operator.partition(".")
    if _is_number(left) and not _is_number(right):
        if family in _COMMUTING or (family == "aten::add" and rest == [1]):
            left, right = right, left
        elif family in ("aten::sub", "aten::subtract"):
            return builder.schemas["aten::rsub.Scalar"], (right, left, *rest)
    scalar = builder.schemas.get(f"{family}.{_SCALAR_OVERLOADS.get(overload)}")
    fits = scalar and len(scalar.parameters) == len(schema.parameters)
    if scalar and fits and _is_number(right) and not _is_number(left):
        return scalar, (left, right, *rest)
    return schema, node.arguments


def _as_type(builder: Builder, node: Node, argument: Argument, wanted: str) -> Argument:
    if wanted.endswith("?") and (argument is None or (wanted, argument) == ("Device?", "cpu")):
        return None
    wanted, given = wanted.removesuffix("?"), type_of(argument).name
    if items := _LIST.fullmatch(wanted):
        if isinstance(argument, Value) and given.endswith("[]"):
            return argument
        listed = argument if isinstance(argument, tuple) else (argument,) * int(items[2] or 1)
        return tuple(_as_type(builder, node, each, items[1]) for each in listed)
    if wanted == "Tensor" and given in _NUMBERS:
        return _as_tensor(builder, node, argument)
    if wanted in _INTEGERS and given in ("int", "bool"):
        return converted(builder, argument, "int")
    if wanted in ("float", "bool", "SymBool") and given in _NUMBERS:
        return converted(builder, argument, "float" if wanted == "float" else "bool")
    if wanted == "Device" and argument != "cpu":
        raise InputError(
            f"{node.describe()} uses the device {argument!s:.20}, not the CPU",
            hint="Move the module and its inputs to the CPU, and export it again.",
        )
    is_exact = {"Scalar": given in _NUMBERS, "Dimname": given == "str", "Device": True}
    if wanted in ("t", "t1", "t2", "Any") or is_exact.get(wanted, given == wanted):
        return argument
    raise TypeError(wanted)


def _as_tensor(builder: Builder, node: Node, number: Argument) -> Argument:
    """In the result's dtype, so that it decides no more of that than the number did."""
    dtype = node.outputs[0].type.dtype if node.outputs else None
    if family_of(node.operator) in ("aten::to", "aten::_to_copy") or dtype in (None, "Bool"):
        return builder.call("prim::NumToTensor.Scalar", number)
    of = Type("Tensor", dtype, ())
    return builder.call("aten::scalar_tensor", number, parse_dtype(dtype or "").number, of=of)
