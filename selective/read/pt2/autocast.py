"""The casts that autocast makes on the CPU. A program marks its regions, but holds no casts."""

from __future__ import annotations

from dataclasses import replace

from selective.core.errors import InputError
from selective.graph.builder import Builder
from selective.graph.ir import Argument, Node, leaves_in, short_name, type_of

Autocast = str | None
"""The narrow dtype of a region, or None outside one."""

_NARROW = ("Half", "BFloat16")
# Those of aten/src/ATen/autocast_mode.cpp, and then the composites that are made of them alone.
_COMPUTED_NARROW = frozenset(
    (
        *("_addmm_activation", "_convolution", "_native_multi_head_attention", "addbmm", "addmm"),
        *("baddbmm", "bmm", "conv1d", "conv2d", "conv3d", "conv_tbc", "conv_transpose1d"),
        *("conv_transpose2d", "conv_transpose3d", "linalg_vecdot", "linear", "matmul", "mm"),
        *("prelu", "scaled_dot_product_attention"),
        *("chain_matmul", "einsum", "inner", "linalg_matmul", "linalg_multi_dot", "tensordot"),
    )
)


def with_casts(builder: Builder, node: Node, autocast: Autocast) -> Node:
    """The node, on arguments that have the dtype of its recorded result."""
    schema = builder.schemas.get(node.operator)
    if not (autocast and schema and node.outputs) or schema.writes_anything or schema.is_view:
        return node
    name, result = short_name(node.operator), node.outputs[0].type.dtype
    named = dict(zip((each.name for each in schema.parameters), node.arguments, strict=False))
    given = {type_of(each).dtype for each in leaves_in(node.arguments)}
    if named.get("dtype") is not None or name.endswith("_as"):
        return node
    if result == "Float":
        # Widening is exact, so it also does no harm where the operator would promote by itself.
        return _cast(builder, node, _NARROW, result)
    if result == autocast and name in _COMPUTED_NARROW:
        return _cast(builder, node, ("Float", *_NARROW), autocast)
    if result in _NARROW and result not in given:
        raise InputError(
            f"{node.describe()} is under autocast, and the program does not say what it casts",
            hint="Call run_decompositions() on the program before saving it.",
        )
    return node


def _cast(builder: Builder, node: Node, sources: tuple[str, ...], target: str) -> Node:
    def cast(argument: Argument) -> Argument:
        if isinstance(argument, tuple):
            return tuple(map(cast, argument))
        return builder.cast(argument, target) if type_of(argument).dtype in sources else argument

    return replace(node, arguments=tuple(map(cast, node.arguments)))
