"""A program's own assertions become branches that raise an error."""

from __future__ import annotations

import re
from collections.abc import Sequence

from selective.core.conditions import MODEL_CHECK
from selective.core.dtypes import parse_dtype
from selective.graph.arithmetic import compute, converted
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, type_of
from selective.graph.schemas import Schemas

_GENERATED = re.compile(r"Runtime assertion failed for expression (.+) on node '.*'", re.DOTALL)


def lower_assertions(graph: Graph, schemas: Schemas) -> Graph:
    return rewritten(graph, schemas, _lowered)


def _lowered(builder: Builder, node: Node) -> Sequence[Argument] | None:
    def require(condition: Argument, text: str) -> None:
        builder.require(converted(builder, condition, "bool"), lambda: f"{MODEL_CHECK}{text}")

    match node.operator.removeprefix("aten::"), node.arguments:
        case "_assert_scalar" | "_assert_async.msg", [condition, str(text)]:
            require(condition, found[1] if (found := _GENERATED.fullmatch(text)) else text)
        case "_assert_async", [condition]:
            require(condition, "a tensor must not be zero")
        case "sym_constrain_range" | "sym_constrain_range_for_size" as name, [size, least, most]:
            least = 0 if least is None and name.endswith("size") else least
            if least is not None:
                require(compute(builder, "le", least, size), f"a value must be at least {least}")
            if most is not None:
                require(compute(builder, "le", size, most), f"a value must be at most {most}")
        case "_assert_tensor_metadata", [tensor, size, strides, dtype, *_]:
            # The inputs' dtypes are checked, and decide all others. Every tensor is on the CPU.
            known = type_of(tensor).dtype
            is_settled = dtype is None or (known and parse_dtype(known).number == dtype)
            return () if is_settled and size is None and strides is None else None
        case _:
            return None
    return ()
