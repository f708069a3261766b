"""Refuses what is left in a graph that the runtime's PyTorch does not have."""

from __future__ import annotations

from collections.abc import Iterator

from selective.core.errors import InputError
from selective.core.instructions import INSTRUCTIONS
from selective.graph.ir import Graph, Node
from selective.graph.schemas import Schemas

_PYTORCHS = ("aten", "higher_order", "prim", "prims", "profiler", "python", "quantized_decomposed")
_MOST_SHOWN = 10


def refuse_unknown(graph: Graph, schemas: Schemas, *, takes_custom: bool) -> Graph:
    """Raises one `InputError` that names them all."""
    problems = list(
        dict.fromkeys(
            each for node in graph.walk() for each in _problems(node, schemas, takes_custom)
        )
    )
    if not problems:
        return graph
    hint = "Write that part of the model in other operators, and export it again."
    if any("custom operator" in each for each in problems):
        hint = (
            "List a custom operator's C++ under `custom_sources` in the project file, and give"
            " `compile` the option --custom-operators."
        )
    more = [f"and {len(problems) - _MOST_SHOWN} more"] if len(problems) > _MOST_SHOWN else []
    raise InputError("\n".join([*problems[:_MOST_SHOWN], *more]), hint=hint)


def _problems(node: Node, schemas: Schemas, takes_custom: bool) -> Iterator[str]:
    at = f" at {node.location}" if node.location else ""
    lacks = f"which PyTorch {schemas.version} lacks"
    if schemas.get(node.operator):
        for name in node.surplus:
            yield f"{node.operator}{at} is given the argument {name:.80}, {lacks}"
    elif node.operator.partition("::")[0] not in _PYTORCHS:
        if not takes_custom:
            yield f"{node.operator}{at} is a custom operator, {lacks}"
        elif keywords := dict(node.attributes).get("keywords"):
            # The interpreter knows arguments only by their places, which the program does not give.
            yield f"{node.operator}{at} is given {keywords:.80} by keyword, not by place"
    elif node.operator not in (*INSTRUCTIONS, "prim::tolist"):
        wrapped = "".join(f" around {text}" for key, text in node.attributes if key == "operator")
        yield f"the program calls {node.operator}{wrapped}{at}, {lacks}"
