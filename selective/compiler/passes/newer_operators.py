"""What later releases of PyTorch and its decompositions write, in the operators of 2.6.0."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from selective.core.dtypes import parse_dtype
from selective.graph.arithmetic import compute
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Graph, Node, Type, type_of
from selective.graph.schemas import Schemas

# Arguments that 2.6.0 lacks, with the values that mean what it does.
_HARMLESS = {"align_to_window": (None, False), "generator": (None,)}
# The same, with the same arguments in the same order.
_RENAMED = {
    "aten::rand_like.generator": "aten::rand_like",
    "aten::randint_like.generator": "aten::randint_like",
    "aten::randint_like.low_generator_dtype": "aten::randint_like.low_dtype",
    "aten::randn_like.generator": "aten::randn_like",
    "aten::sym_is_contiguous": "aten::is_contiguous.memory_format",
    "aten::sym_numel": "aten::numel",
    "aten::sym_size.int": "aten::size.int",
    "aten::sym_storage_offset": "aten::storage_offset",
    "aten::sym_stride.int": "aten::stride.int",
}
_FLOAT32_EPSILON = 2.0**-23


def lower_newer_operators(graph: Graph, schemas: Schemas) -> Graph:
    """What is left of them is refused later."""
    return rewritten(graph, schemas, _lowered)


def _lowered(builder: Builder, node: Node) -> Sequence[Argument] | None:
    known = len(node.arguments) - len(node.surplus)
    named = dict(zip(node.surplus, node.arguments[known:], strict=True))
    kept = {key: value for key, value in named.items() if value not in _HARMLESS.get(key, ())}
    if node.operator in _RENAMED:
        schema = builder.schemas[_RENAMED[node.operator]]
        rest = zip(schema.parameters[known:], schema.defaults[known:], strict=True)
        filled = [kept.pop(each.name, default) for each, default in rest]
        if "contiguous" in schema.name:
            filled[-1] = filled[-1] or 0
        arguments = (*node.arguments[:known], *filled, *kept.values())
        node = replace(
            node, operator=schema.name, arguments=arguments, surplus=tuple(kept), attributes=()
        )
    elif builder.schemas.get(node.operator) is None:
        return _composed(builder, node, named)
    elif len(kept) < len(named):
        arguments = (*node.arguments[:known], *kept.values())
        node = replace(node, arguments=arguments, surplus=tuple(kept))
    else:
        return None
    builder.graph.nodes.append(node)
    return node.outputs


def _composed(
    builder: Builder, node: Node, named: dict[str, Argument]
) -> Sequence[Argument] | None:
    of = node.outputs[0].type if node.outputs else Type()
    match node.operator, list(named.values()):
        case "prims::convert_element_type", [tensor, dtype]:
            return [builder.call("aten::to.dtype", tensor, dtype, False, True, of=of)]
        case "prims::broadcast_in_dim", [tensor, tuple(shape), tuple(kept)]:
            spread: Argument = tensor
            for dim in (each for each in range(len(shape)) if each not in kept):
                spread = builder.call("aten::unsqueeze", spread, dim)
            return [builder.call("aten::expand", spread, shape, of=of)]
        case "prims::iota", [length, *_]:
            start, step = named["start"], named["step"]
            end = compute(builder, "add", start, compute(builder, "mul", length, step))
            return [
                builder.call("aten::arange.start_step", start, end, step, named["dtype"], of=of)
            ]
        case "aten::linalg__powsum", [tensor, *_]:
            wide = builder.cast(builder.call("aten::abs", tensor), of.dtype or "Float")
            powers = builder.call("aten::pow.Tensor_Scalar", wide, named.get("ord", 2))
            dims, keeps = named.get("dim"), named.get("keepdim", False)
            return [builder.call("aten::sum.dim_IntList", powers, dims, keeps, of=of)]
        case "aten::_fused_rms_norm", [tensor, tuple(shape), weight, epsilon]:
            return _rms_norm(builder, node, tensor, len(shape), weight, epsilon)
    return None


def _rms_norm(
    builder: Builder, node: Node, tensor: Argument, dims: int, weight: Argument, epsilon: Argument
) -> Sequence[Argument]:
    """The result, and the reciprocal of the root of the mean square."""
    dtype = type_of(tensor).dtype or "Float"
    wide = builder.cast(tensor, "Float" if parse_dtype(dtype).itemsize < 4 else dtype)
    if epsilon is None:
        epsilon = 2.0**-52 if dtype == "Double" else _FLOAT32_EPSILON
    squares = builder.call("aten::pow.Tensor_Scalar", wide, 2)
    mean = builder.call("aten::mean.dim", squares, tuple(range(-dims, 0)), True)
    shifted = builder.call("aten::add.Scalar", mean, epsilon)
    scale = builder.call("aten::rsqrt", shifted, of=node.outputs[1].type)
    result = builder.call("aten::mul.Tensor", wide, scale)
    if weight is not None:
        result = builder.call("aten::mul.Tensor", result, weight)
    return [builder.cast(result, dtype), scale]
