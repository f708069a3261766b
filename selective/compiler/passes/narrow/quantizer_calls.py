"""The operators of torchao and of PT2E, in one form."""

from __future__ import annotations

from typing import NamedTuple

from selective.compiler.passes.narrow.affine import Grid
from selective.compiler.passes.narrow_weights import LEAST_SCALE
from selective.graph.ir import Argument, Node, family_of, type_of

_RANGES = {"Char": (-128, 127), "Byte": (0, 255), "Short": (-(2**15), 2**15 - 1)}
_DTYPES: dict[Argument, str] = {0: "Byte", 1: "Char", 2: "Short"}
_MAPPINGS = ("ASYMMETRIC", "SYMMETRIC", "SYMMETRIC_NO_CLIPPING_ERR")
_ACTIONS = {
    "torchao::choose_qparams_affine": "choose",
    "torchao::quantize_affine": "quantize",
    "torchao::dequantize_affine": "dequantize",
    "quantized_decomposed::choose_qparams": "choose",
    "quantized_decomposed::choose_qparams_symmetric": "choose",
    "quantized_decomposed::quantize_per_tensor": "quantize",
    "quantized_decomposed::dequantize_per_tensor": "dequantize",
    "quantized_decomposed::quantize_per_channel": "quantize",
    "quantized_decomposed::dequantize_per_channel": "dequantize",
    "quantized_decomposed::dequantize_per_channel_group": "dequantize",
}
# Older releases of torchao have other meanings for the zero point.
_USUAL = {"zero_point_domain": "INT", "preserve_zero": True}


class Call(NamedTuple):
    action: str
    """`choose`, `quantize` or `dequantize`."""
    tensor: Argument
    grid: Grid
    """That of a choice has no scale or zero point."""
    mapping: str = ""
    least: float = LEAST_SCALE
    """The smallest scale that may be chosen."""


def read_call(node: Node) -> Call | None:
    """None also for one that we do not know, which is then refused."""
    action = _ACTIONS.get(family_of(node.operator))
    if not action or not node.arguments or len(node.surplus) != len(node.arguments):
        return None
    named, tensor = dict(zip(node.surplus, node.arguments, strict=True)), node.arguments[0]
    shape = type_of(tensor).shape
    if shape is None or any(named.get(key, usual) != usual for key, usual in _USUAL.items()):
        return None
    integers = {
        "choose": _DTYPES.get(named.get("target_dtype", named.get("dtype"))),
        "quantize": node.outputs[0].type.dtype,
        "dequantize": type_of(tensor).dtype,
    }[action]
    given = named.get("quant_min"), named.get("quant_max")
    usual = _RANGES.get(integers or "", (None, None))
    low, high = (own if own is not None else each for own, each in zip(given, usual, strict=True))
    is_symmetric = "symmetric" in node.operator
    mapping = named.get("mapping_type", "SYMMETRIC" if is_symmetric else "ASYMMETRIC")
    least = LEAST_SCALE if named.get("eps") is None else named["eps"]
    if not (isinstance(low, int) and isinstance(high, int) and isinstance(least, float)):
        return None
    if mapping not in _MAPPINGS or (integers or "").startswith("Float"):
        return None

    block: tuple[int | None, ...] | None = None
    match named:
        case {"block_size": tuple() as sizes}:
            pairs = zip(sizes, shape, strict=True)
            block = tuple(
                s if isinstance(s, int) and (s == 1 or s != n) else None for s, n in pairs
            )
        case {"axis": int() as axis}:
            block = tuple(1 if dim == axis % len(shape) else None for dim in range(len(shape)))
        case _ if node.operator.endswith("group"):
            size, depth = named.get("group_size", 128), shape[-1]
            is_part = isinstance(size, int) and isinstance(depth, int) and size < depth
            block = (1, size if is_part and isinstance(size, int) else None)
    scale, zero_point = (named.get(key, named.get(f"{key}s")) for key in ("scale", "zero_point"))
    if type_of(zero_point).shape == (0,):
        zero_point = None
    return Call(action, tensor, Grid(block, scale, zero_point, low, high), str(mapping), least)
