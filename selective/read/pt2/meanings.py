"""Calls that PyTorch 2.6.0 has, but that mean something else in the release that exported them."""

from __future__ import annotations

from dataclasses import replace

from selective.graph.builder import Builder
from selective.graph.ir import Node, type_of

Release = tuple[int, ...]


def in_older_terms(builder: Builder, node: Node, release: Release) -> Node:
    """Adds any nodes that the call needs before it, and gives its last node."""
    if release < (2, 7):
        return node
    match node.operator, node.arguments:
        case "aten::rms_norm", [x, shape, weight, epsilon] if (dtype := type_of(x).dtype) in (
            "Half",
            "BFloat16",
        ):
            # 2.6.0 takes the epsilon in the narrow dtype, where the default is far larger.
            gain = weight and builder.cast(weight, "Float")
            wide = builder.call(node.operator, builder.cast(x, "Float"), shape, gain, epsilon)
            builder.cast(wide, dtype)
            return replace(builder.graph.nodes.pop(), outputs=node.outputs)
        case "aten::take_along_dim", [x, indices, int(dim)]:
            # 2.6.0 refuses an index that counts from the end.
            from_end = builder.call(
                "aten::add.Scalar", indices, builder.call("aten::size.int", x, dim)
            )
            is_negative = builder.call("aten::lt.Scalar", indices, 0)
            places = builder.call("aten::where.self", is_negative, from_end, indices)
            return replace(node, arguments=(x, places, dim))
    return node
