"""The interpreter's own operators whose results decide branches, dtypes or constants."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from itertools import product

from selective.core.dtypes import parse_dtype
from selective.lite.resolve.typed.values import (
    ANY_BOOL,
    FALSE,
    NONE,
    NOTHING,
    RANKS,
    TRUE,
    Scalar,
    Value,
    constants,
    dtypes_in,
    item_at,
    items,
    joined,
    one,
    scalars,
    tensor_kinds,
)

_STRIDED = 0
_OTHER_TENSORS = (
    *("cuda", "ipu", "maia", "meta", "mps", "mtia", "vulkan", "xla", "xpu"),
    *("mkldnn", "sparse", "sparse_csr"),
)


def _flag(holds: bool) -> Scalar:
    return TRUE if holds else FALSE


def _negated(value: Value) -> Value:
    return frozenset(_flag(atom == FALSE) for atom in value) if value <= ANY_BOOL else ANY_BOOL


def _is(first: Value, second: Value) -> Value:
    if {NONE} not in (first, second):
        return ANY_BOOL
    return frozenset(_flag(atom == NONE) for atom in (first if second == {NONE} else second))


def _compared(relation: Callable[[object, object], bool], first: Value, second: Value) -> Value:
    left, right = constants(first), constants(second)
    if left is None or right is None:
        return ANY_BOOL
    return frozenset(_flag(relation(*pair)) for pair in product(left, right))


def _indexed(container: Value, index: Value) -> Value:
    places = constants(index)
    if places is None:
        return items(container)
    return joined(item_at(container, place) for place in places if isinstance(place, int))


def _rank(tensor: Value) -> Value:
    ranks = {kind.rank for kind in tensor_kinds(tensor)}
    return frozenset(Scalar("int") if rank == RANKS[-1] else Scalar("int", rank) for rank in ranks)


def _dtype(tensor: Value) -> Value:
    return frozenset(Scalar("int", parse_dtype(name).number) for name in dtypes_in(tensor))


def _has_dtype(word: str, tensor: Value) -> Value:
    return frozenset(_flag(word in parse_dtype(name).python) for name in dtypes_in(tensor))


def _of_texts(kind: str, make: Callable[[str], object], texts: Value) -> Value:
    """A flatbuffer has a device as its name."""
    values = [each.value for each in scalars(texts)]
    return frozenset(Scalar(kind, make(v)) if isinstance(v, str) else Scalar(kind) for v in values)


def _numbered_device(kinds: Value, index: Value) -> Value:
    numbers = constants(index)
    if numbers is None:
        return one(Scalar("Device"))
    return joined(_of_texts("Device", partial("{1}:{0}".format, n), kinds) for n in numbers)


EVALUATED: dict[str, Callable[..., Value]] = {
    "aten::__not__": _negated,
    "aten::__is__": _is,
    "aten::__isnot__": lambda first, second: _negated(_is(first, second)),
    **{
        f"aten::{relation.__name__}.{kind}": partial(_compared, relation)
        for relation in (operator.eq, operator.ne)
        for kind in ("int", "str", "bool", "device")
    },
    "aten::gt.int": partial(_compared, lambda a, b: type(a) is type(b) is int and a > b),
    "aten::len.str": partial(_of_texts, "int", lambda text: len(text.encode(errors="replace"))),
    "aten::device": partial(_of_texts, "Device", str),
    "aten::device.with_index": _numbered_device,
    "prim::type": partial(_of_texts, "str", lambda device: device.partition(":")[0]),
    "prim::TupleIndex": _indexed,
    "aten::__getitem__.t": _indexed,
    **{f"aten::__getitem__.Dict_{key}": lambda table, _: items(table) for key in ("str", "int")},
    "prim::unchecked_cast": lambda value: value,
    "prim::Uninitialized": lambda: NOTHING,
    "aten::dim": _rank,
    "prim::dtype": _dtype,
    "aten::is_floating_point": partial(_has_dtype, "float"),
    "aten::is_complex": partial(_has_dtype, "complex"),
    # A model that has tensors of any other device or layout is refused, or undoes those cuts.
    "prim::device": lambda _: one(Scalar("Device", "cpu")),
    "prim::is_cpu": lambda _: one(TRUE),
    **dict.fromkeys((f"prim::is_{kind}" for kind in _OTHER_TENSORS), lambda _: one(FALSE)),
    "prim::layout": lambda _: one(Scalar("layout", _STRIDED)),
}
