"""When a functional operator's result has another dtype than the tensor that it replaces."""

from __future__ import annotations

from selective.core.dtypes import parse_dtype
from selective.core.promotion import WITH_DIMENSIONS, WITHOUT_DIMENSIONS, result_types
from selective.graph.ir import Argument, Type, Value, short_name
from selective.graph.schemas import Schema

_PREDICATES = frozenset(
    {"eq", "ne", "lt", "le", "gt", "ge", "not_equal", "less", "less_equal", "greater"}
    | {"greater_equal", "logical_and", "logical_or", "logical_xor", "logical_not"}
)
# Their result has the dtype of `self`, whatever the other tensors are.
_KEEP_SELF = ("copy", "fill", "masked_", "index", "_index", "scatter", "put", "bernoulli", "gather")


def gives_bool(functional: Schema) -> bool:
    return short_name(functional.name) in _PREDICATES


def may_give_other_dtype(functional: Schema, arguments: tuple[Argument, ...], target: Type) -> bool:
    """False where the graph has no dtypes. Schemas do not give them, so this errs towards True."""
    if target.dtype is None or len(functional.results) != 1:
        return False
    if gives_bool(functional):
        return target.dtype != "Bool"
    names = [each.name for each in functional.parameters]
    if "dtype" in names and arguments[names.index("dtype")] == parse_dtype(target.dtype).number:
        return False
    operands = [each.type for each in arguments if isinstance(each, Value) and each.type.dtype]
    if short_name(functional.name).startswith(_KEEP_SELF):
        operands = operands[:1]
    ranked = (
        {(WITHOUT_DIMENSIONS if each.shape == () else WITH_DIMENSIONS, each.dtype or "")}
        for each in operands
    )
    return bool(operands) and result_types(ranked) != {target.dtype}
