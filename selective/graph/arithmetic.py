"""Python's arithmetic on numbers, as the interpreter's operators."""

from __future__ import annotations

from functools import reduce

from selective.graph.builder import Builder
from selective.graph.ir import Argument, type_of

# Each has an overload for integers and one for floats.
_BINARY = {
    **{name: f"aten::{name}" for name in ("add", "sub", "mul", "floordiv", "eq", "lt", "le")},
    "mod": "aten::remainder",
    "truediv": "aten::div",
    "max": "prim::max",
    "min": "prim::min",
}
_UNARY = {"neg": "aten::neg", "abs": "prim::abs", "floor": "aten::floor", "ceil": "aten::ceil"}
_OF_FLOATS = ("sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan", "log")
_BITWISE = ("and", "or", "xor", "lshift", "rshift")
_CONVERSIONS = {
    ("bool", "int"): "aten::Int.bool",
    ("float", "int"): "aten::Int.float",
    ("bool", "float"): "aten::Float.bool",
    ("int", "float"): "aten::Float.int",
    ("int", "bool"): "aten::Bool.int",
    ("float", "bool"): "aten::Bool.float",
    ("Tensor", "bool"): "aten::Bool.Tensor",
}
# With so few comparisons, a runtime is likely to have those that the next model needs.
_MIRRORED = {"gt": "lt", "ge": "le"}
_LARGEST_PRODUCT = 8


def converted(builder: Builder, number: Argument, kind: str) -> Argument:
    """As an `int`, a `float` or a `bool`. Raises `KeyError` for what is no number."""
    if (given := type_of(number).name) == kind:
        return number
    operator = _CONVERSIONS[given, kind]
    if isinstance(number, int | float):
        constant: Argument = {"int": int, "float": float, "bool": bool}[kind](number)
        return constant
    return builder.call(operator, number)


def compute(builder: Builder, function: str, *operands: Argument) -> Argument:
    """`function` is named as in Python's `operator` and `math`. Raises `KeyError` for others."""
    kinds = {type_of(each).name for each in operands}
    kind = "float" if "float" in kinds else "int"

    def call(family: str, kind: str, *given: Argument, overload: str = "") -> Argument:
        given = tuple(converted(builder, each, kind) for each in given)
        return builder.call(f"{family}.{overload or kind}", *given)

    match function, operands:
        case "int" | "trunc", [number]:
            return converted(builder, number, "int")
        case "float" | "bool", [number]:
            return converted(builder, number, function)
        case "pos", [number]:
            return number
        case "not", [number]:
            return builder.call("aten::__not__", converted(builder, number, "bool"))
        case "ne", [_, _]:
            return compute(builder, "not", compute(builder, "eq", *operands))
        case "gt" | "ge", [left, right]:
            return compute(builder, _MIRRORED[function], right, left)
        case "ite", [condition, then, otherwise]:
            return builder.choose(condition, lambda: then, lambda: otherwise)
        case "round", [number]:
            return converted(builder, call("aten::round", kind, number), "int")
        case "is_integer", [number]:
            return compute(builder, "eq", number, compute(builder, "floor", number))
        case "log2", [number]:
            return call("aten::log", "float", number, 2, overload="float_float")
        # The interpreter's power of integers gives a float, whatever its schema says.
        case "pow", [base, int(exponent)] if 1 <= exponent <= _LARGEST_PRODUCT:
            return compute(builder, "mul", *[base] * exponent)
        case "pow", [_, exponent]:
            is_whole = kind == "int" and not (isinstance(exponent, int) and exponent < 0)
            power = call("aten::pow", "float", *operands)
            return converted(builder, power, "int") if is_whole else power
        case _, [number] if function in _OF_FLOATS:
            return call(f"aten::{function}", "float", number)
        case _, [number] if function in _UNARY:
            return call(_UNARY[function], kind, number)
        case _, [_, *_] if function in _BITWISE:
            kind = "bool" if kinds == {"bool"} and "shift" not in function else "int"
            return reduce(lambda a, b: call(f"aten::__{function}__", kind, a, b), operands)
        case _, [_, *_] if function in _BINARY:
            return reduce(lambda a, b: call(_BINARY[function], kind, a, b), operands)
    raise KeyError(function)
