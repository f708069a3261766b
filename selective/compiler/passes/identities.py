"""Drops the calls that give back their argument, or a copy of it that nothing could tell apart."""

from __future__ import annotations

from collections.abc import Sequence

from selective.core.dtypes import parse_dtype
from selective.graph.aliasing import Aliasing
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, type_of
from selective.graph.schemas import Schemas

_DROPOUTS = ("dropout", "alpha_dropout", "feature_dropout", "feature_alpha_dropout")
_PRESERVE_FORMAT = 1


def drop_identities(graph: Graph, schemas: Schemas) -> Graph:
    aliasing = Aliasing(graph, schemas)

    def same(builder: Builder, node: Node) -> Sequence[Argument] | None:
        match node.operator.removeprefix("aten::"), node.arguments:
            case "detach_" | "lift_fresh", [tensor]:
                return [tensor]
            case name, [tensor, _, False] if name.removesuffix("_") in _DROPOUTS:
                return [tensor]
            case "detach" | "alias", [tensor] if not aliasing.is_written(tensor):
                return [tensor]
            case "lift_fresh_copy", [tensor]:
                (copy,) = node.outputs
                if aliasing.is_written((tensor, copy)) or aliasing.is_seen_outside(copy):
                    return [builder.call("aten::clone", tensor, of=copy.type)]
                return [tensor]
            # Every tensor is dense and on the CPU, so only the dtype is left to change.
            case (
                ("to.device", [tensor, "cpu", dtype, _, copies, layout])
                | (
                    "to.dtype_layout",
                    [tensor, dtype, None | 0, None | "cpu", None | False, _, copies, layout],
                )
                | ("to.dtype", [tensor, dtype, _, copies, layout])
            ):
                known = type_of(tensor).dtype
                own = parse_dtype(known).number if known else None
                if dtype in (None, own) and copies is False and layout in (None, _PRESERVE_FORMAT):
                    return [tensor]
                if type_of(dtype := own if dtype is None else dtype).name == "int":
                    of = node.outputs[0].type
                    return [
                        builder.call("aten::to.dtype", tensor, dtype, False, copies, layout, of=of)
                    ]
        return None

    return rewritten(graph, schemas, same)
