"""The nodes that test a program's conditions on each call."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial

from selective.compiler.programs.conditions import Condition
from selective.compiler.programs.expressions import Call, Expression, Leaf, Unknown
from selective.core.conditions import INPUT_CONDITION
from selective.core.errors import InputError
from selective.graph.arithmetic import compute
from selective.graph.builder import Builder
from selective.graph.ir import Argument, type_of

_OF_TENSORS = {
    "dim": "aten::dim",
    "dtype": "prim::dtype",
    "size": "aten::size.int",
    "storage_offset": "aten::storage_offset",
    "stride": "aten::stride.int",
}
_Computed = dict[str, Argument]
"""What the enclosing blocks have computed, by its `repr`, which tells 1 from 1.0."""


def require_all(
    builder: Builder, conditions: Iterable[Condition], leaves: Sequence[Argument]
) -> None:
    computed: _Computed = {}

    def message(parts: tuple[Expression, ...]) -> Argument:
        inner = dict(computed)
        return input_error(builder, *(_value(builder, each, leaves, inner) for each in parts))

    for each in conditions:
        holds = _value(builder, each.test, leaves, computed)
        builder.require(holds, partial(message, each.message))


def all_hold(
    builder: Builder, conditions: Iterable[Condition], leaves: Sequence[Argument]
) -> Argument:
    """Each is tested only if those before it hold, as it may rest on them."""
    holds: Argument = True
    for each in conditions:
        test = partial(_value, builder, each.test, leaves, {})
        holds = test() if holds is True else builder.choose(holds, test, lambda: False)
    return holds


def input_error(builder: Builder, first: Argument, *rest: Argument) -> Argument:
    """The message. Names go in as values, so that braces in them stay text."""
    start = f"{INPUT_CONDITION}{first}"
    return builder.call("aten::format", "{}" * (1 + len(rest)), start, *rest) if rest else start


def _value(
    builder: Builder, expression: Expression, leaves: Sequence[Argument], computed: _Computed
) -> Argument:
    assert not isinstance(expression, Unknown)
    if not isinstance(expression, Call):
        return leaves[expression.place] if isinstance(expression, Leaf) else expression
    if (key := repr(expression)) not in computed:
        operands = [_value(builder, each, leaves, computed) for each in expression.operands]
        computed[key] = _call(builder, expression.function, operands)
    return computed[key]


def _call(builder: Builder, function: str, operands: list[Argument]) -> Argument:
    if function in _OF_TENSORS:
        if not type_of(operands[0]).name.startswith(("Tensor", "Any")):
            raise ValueError(f"a condition takes the {function} of what is no tensor")
        return builder.call(_OF_TENSORS[function], *operands)
    if function == "eq" and isinstance(operands[-1], str | None):
        return builder.call("aten::__is__" if operands[-1] is None else "aten::eq.str", *operands)
    try:
        return compute(builder, function, *operands)
    except KeyError:
        raise InputError(
            f"a condition of the program uses {function:.80}, which cannot be checked when it runs",
            hint="Export it with those sizes fixed.",
        ) from None
