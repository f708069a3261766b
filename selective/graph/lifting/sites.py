"""The calls of operators in a method's bytecode, as the file has them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from selective.core.bytecode import Function

_PUSHES = ("LOADC", "LOAD", "MOVE")


class CallSite(NamedTuple):
    function: Function
    place: int
    operator: str
    given: int
    """How many arguments it is given, or -1 if the file does not say."""
    pushes: int
    """How many instructions just before it do nothing but push a value."""


def call_sites(function: Function) -> Iterator[CallSite]:
    """Also of code that cannot be lifted."""
    pushes = 0
    for place, (opcode, index, _) in enumerate(function.instructions):
        if opcode in ("OP", "OPN") and 0 <= index < len(function.operators):
            family, overload, count = function.operators[index]
            name = f"{family}.{overload}" if overload else family
            yield CallSite(function, place, name, count, pushes)
        pushes = pushes + 1 if opcode in _PUSHES else 0
