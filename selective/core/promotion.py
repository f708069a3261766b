"""PyTorch's type promotion, over sets of possibilities. See ATen/native/TypeProperties.cpp."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import product

INTEGERS = ("Bool", "Byte", "Char", "Short", "Int", "Long")
_OTHER_INTEGERS = ("UInt16", "UInt32", "UInt64")
_FLOATS = ("BFloat16", "Half", "Float", "Double")
REAL_OF = {"ComplexHalf": "Half", "ComplexFloat": "Float", "ComplexDouble": "Double"}
COMPLEX_OF = {real: name for name, real in REAL_OF.items()} | {"BFloat16": "ComplexFloat"}
DEFAULT_DTYPES = {"bool": "Bool", "int": "Long", "float": "Float", "complex": "ComplexFloat"}
"""What a number of each kind counts as, and what a tensor made from it holds."""

WITH_DIMENSIONS, WITHOUT_DIMENSIONS, NUMBER = range(3)
Operand = tuple[int, str]
"""One of the three priorities above, and a dtype."""

_ORDER = (*INTEGERS, *_OTHER_INTEGERS, *_FLOATS)
_IRREGULAR = {frozenset({"Byte", "Char"}): "Short", frozenset({"Half", "BFloat16"}): "Float"}


def is_integer(dtype: str) -> bool:
    return dtype in INTEGERS or dtype in _OTHER_INTEGERS


def promote(first: str, second: str) -> str:
    """An empty name is no dtype. Where PyTorch refuses the pair, the result is one of the two."""
    if not first or not second:
        return first or second
    if first in REAL_OF or second in REAL_OF:
        real = promote(REAL_OF.get(first, first), REAL_OF.get(second, second))
        return COMPLEX_OF.get(real, real)
    if first not in _ORDER or second not in _ORDER:
        return second if first in _ORDER else first
    return _IRREGULAR.get(frozenset({first, second})) or max(first, second, key=_ORDER.index)


def _combined(higher: str, lower: str) -> str:
    """A lower priority counts only if it is of a higher category."""
    if higher in REAL_OF:
        return higher
    if lower in REAL_OF:
        return COMPLEX_OF.get(higher, lower)
    if higher in _FLOATS:
        return higher
    if higher == "Bool" or lower in _FLOATS:
        return promote(higher, lower)
    return higher or lower


def result_types(operands: Iterable[Collection[Operand]]) -> set[str]:
    """Every dtype that an operator may compute in, given each operand's possibilities."""
    return set(_result_types(tuple(map(frozenset, operands))))


@lru_cache(maxsize=1024)
def _result_types(operands: tuple[frozenset[Operand], ...]) -> set[str]:
    states = {("", "", "")}
    for choices in operands:
        states = {
            (
                promote(dims, dtype) if priority == WITH_DIMENSIONS else dims,
                promote(zero, dtype) if priority == WITHOUT_DIMENSIONS else zero,
                promote(number, dtype) if priority == NUMBER else number,
            )
            for (dims, zero, number), (priority, dtype) in product(states, choices)
        }
    return {_combined(dims, _combined(zero, number)) for dims, zero, number in states} - {""}


def with_promotions(dtypes: Collection[str]) -> frozenset[str]:
    """These, whatever any mix of them promotes to, and what kernels widen or split them into."""
    found = set(dtypes)
    while True:
        more = {promote(first, second) for first, second in product(found, found)}
        more |= {REAL_OF[each] for each in found & REAL_OF.keys()}
        more |= {"Float"} if found & {"Half", "BFloat16"} else set()
        if more <= found:
            return frozenset(found)
        found |= more
