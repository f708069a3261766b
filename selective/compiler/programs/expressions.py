"""A program's expressions of sizes: SymPy's, and the Python of its guards. None is ever run."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Union

from selective.read.pt2.trees import Key


@dataclass(frozen=True)
class Leaf:
    """One of the method's tensors or numbers."""

    place: int


@dataclass(frozen=True)
class Unknown:
    """A symbol, such as `s0`."""

    name: str


@dataclass(frozen=True)
class Call:
    function: str
    """One of `graph.arithmetic`'s, or else `size`, `stride`, `storage_offset`, `dim` or `dtype`."""
    operands: tuple[Expression, ...]


Expression = Union[Leaf, Unknown, Call, bool, int, float, str, None]  # noqa: UP007
FindLeaf = Callable[[Sequence[Key]], Leaf]
"""From the keys after `L` in a guard. Raises `KeyError`."""

_OPERATORS: dict[type, tuple[str, str]] = {
    ast.Add: ("add", "+"),
    ast.Sub: ("sub", "-"),
    ast.Mult: ("mul", "*"),
    ast.Div: ("truediv", "/"),
    ast.FloorDiv: ("floordiv", "//"),
    ast.Mod: ("mod", "%"),
    ast.Pow: ("pow", "**"),
    ast.LShift: ("lshift", "<<"),
    ast.RShift: ("rshift", ">>"),
    ast.BitAnd: ("and", "and"),
    ast.BitOr: ("or", "or"),
    ast.BitXor: ("xor", "^"),
    ast.And: ("and", "and"),
    ast.Or: ("or", "or"),
    ast.Eq: ("eq", "=="),
    ast.NotEq: ("ne", "!="),
    ast.Lt: ("lt", "<"),
    ast.LtE: ("le", "<="),
    ast.Gt: ("gt", ">"),
    ast.GtE: ("ge", ">="),
}
_SIGNS = dict(_OPERATORS.values())
_UNARY: dict[type, str] = {ast.USub: "neg", ast.UAdd: "pos", ast.Not: "not"}
# SymPy's names, where they are not ours in another case.
_FUNCTIONS = {
    "ceiling": "ceil",
    "ceiltoint": "ceil",
    "cleandiv": "floordiv",
    "floatpow": "pow",
    "floattruediv": "truediv",
    "floortoint": "floor",
    "identity": "pos",
    "integer": "pos",
    "inttruediv": "truediv",
    "powbynatural": "pow",
    "pythonmod": "mod",
    "rational": "truediv",
    "roundtoint": "round",
    "tofloat": "float",
    "trunctoint": "trunc",
}
_LARGEST = 2**63 - 1


def call(function: str, *operands: Expression) -> Call:
    return Call(function, operands)


def parse_expression(text: str, find_leaf: FindLeaf | None = None) -> Expression:
    """Raises `ValueError`, or the `KeyError` of `find_leaf`."""

    def source(node: ast.expr) -> list[Key]:
        match node:
            case ast.Name("L"):
                return []
            case ast.Subscript(inner, ast.Constant(str(key) | int(key))) | ast.Attribute(
                inner, key
            ):
                return [*source(inner), key]
        raise ValueError(f"{ast.unparse(node)[:80]} is not an argument")

    def leaf(node: ast.expr) -> Leaf:
        if find_leaf is None:
            raise ValueError(f"{ast.unparse(node)[:80]} is not a size")
        return find_leaf(source(node))

    def parsed(node: ast.expr) -> Expression:
        match node:
            case ast.Constant(bool(number) | int(number) | float(number)):
                return float(number) if abs(number) > _LARGEST else number
            case ast.Name("inf") | ast.Attribute(ast.Name("math"), "inf"):
                return math.inf
            case ast.Name(name) | ast.Call(ast.Name("Symbol"), [ast.Constant(str(name))]):
                return Unknown(name)
            case ast.Call(ast.Name("Float"), [ast.Constant(str(digits))]):
                return float(digits)
            case (
                ast.Subscript(ast.Call(ast.Attribute(of, "size" | "stride" as function)), dim)
                | ast.Subscript(ast.Attribute(of, "shape" as function), dim)
                | ast.Call(ast.Attribute(of, "size" | "stride" as function), [dim])
            ):
                return call(function.replace("shape", "size"), leaf(of), parsed(dim))
            case ast.Call(ast.Attribute(of, "storage_offset"), []):
                return call("storage_offset", leaf(of))
            case ast.Call(ast.Attribute(of, "is_integer"), []):
                return call("is_integer", parsed(of))
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("math" | "torch"), name), given):
                name = name.lower().strip("_").removeprefix("sym_")
                return _simplified(_FUNCTIONS.get(name, name), *map(parsed, given))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return call(_OPERATORS[type(operator)][0], parsed(left), parsed(right))
            case ast.Compare(left, [comparison], [right]) if type(comparison) in _OPERATORS:
                return call(_OPERATORS[type(comparison)][0], parsed(left), parsed(right))
            case ast.BoolOp(connective, values):
                return call(_OPERATORS[type(connective)][0], *map(parsed, values))
            case ast.UnaryOp(sign, operand) if type(sign) in _UNARY:
                return _simplified(_UNARY[type(sign)], parsed(operand))
            case ast.IfExp(condition, then, otherwise):
                return call("ite", parsed(condition), parsed(then), parsed(otherwise))
            case ast.Subscript() | ast.Attribute():
                return leaf(node)
        raise ValueError(f"{ast.unparse(node)[:80]} is not arithmetic")

    try:
        return parsed(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, MemoryError) as error:
        raise ValueError(f"{text[:80]!r} is not an expression") from error


def _simplified(function: str, *operands: Expression) -> Expression:
    match function, operands:
        case "pos", [only]:
            return only
        case "neg", [int(number) | float(number)]:
            return -number
    return Call(function, operands)


def unknowns_in(expression: Expression) -> Iterator[Unknown]:
    if isinstance(expression, Unknown):
        yield expression
    elif isinstance(expression, Call):
        for operand in expression.operands:
            yield from unknowns_in(operand)


def substituted(expression: Expression, known: dict[Unknown, Expression]) -> Expression:
    """Raises `KeyError` for a symbol that is not known."""
    if isinstance(expression, Call):
        operands = (substituted(each, known) for each in expression.operands)
        return call(expression.function, *operands)
    return known[expression] if isinstance(expression, Unknown) else expression


def as_line(expression: Expression) -> tuple[int, int] | None:
    """The slope and the intercept, if it is a straight line in its one symbol."""
    match expression:
        case Unknown():
            return 1, 0
        case int(number):
            return 0, number
        case Call("add" | "sub" | "mul" as function, [first, *others]):
            line = as_line(first)
            for other in map(as_line, others):
                if not (line and other) or (function == "mul" and line[0] and other[0]):
                    return None
                sign = -1 if function == "sub" else 1
                line = (
                    (line[0] * other[1] + line[1] * other[0], line[1] * other[1])
                    if function == "mul"
                    else (line[0] + sign * other[0], line[1] + sign * other[1])
                )
            return line
    return None


def describe(expression: Expression, names: Sequence[str], *, is_inner: bool = False) -> str:
    """For a message, with the name of each leaf."""
    match expression:
        case Leaf(place):
            return f"`{names[place]}`"
        case Call("size" | "stride" | "storage_offset" as function, [of, *rest]):
            return f"{describe(of, names)}.{function}({', '.join(map(str, rest))})"
        case Call(function, operands) if function in _SIGNS:
            parts = (describe(each, names, is_inner=True) for each in operands)
            text = f" {_SIGNS[function]} ".join(parts)
            return f"({text})" if is_inner else text
        case Call(function, operands):
            return f"{function}({', '.join(describe(each, names) for each in operands)})"
    return repr(expression)
