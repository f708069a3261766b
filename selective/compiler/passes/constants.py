"""Settles the tests that scripted code makes of constants, and the branches that they choose."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from selective.graph.builder import Builder
from selective.graph.ir import IF, Argument, Literal, Node, Weight

_RELATIONS: dict[str, tuple[type, Callable[[Any, Any], bool]]] = {
    f"aten::{relation.__name__}.{kind.__name__}": (kind, relation)
    for relation in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
    for kind in (int, float, bool, str)
}
_KNOWN = (Weight, Literal, bool, int, float, complex, str, type(None))


def folded(builder: Builder, node: Node) -> Sequence[Argument] | None:
    """A rule for `rewritten`."""
    match node.operator, node.arguments:
        case "prim::unchecked_cast", [value]:
            return [value]
        case "aten::__not__", [bool(flag)]:
            return [not flag]
        case "aten::__is__" | "aten::__isnot__", [value, None] if isinstance(value, _KNOWN):
            return [(value is None) == (node.operator == "aten::__is__")]
        case name, [left, right] if name in _RELATIONS:
            kind, relation = _RELATIONS[name]
            return [relation(left, right)] if type(left) is type(right) is kind else None
        case name, [bool(condition)] if name == IF:
            taken = node.blocks[0 if condition else 1]
            builder.graph.nodes += taken.nodes
            return taken.outputs
    return None
