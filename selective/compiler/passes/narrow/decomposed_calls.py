"""torchao's calls, known again after `run_decompositions` has taken them apart."""

from __future__ import annotations

from typing import Any

from selective.compiler.passes.narrow.affine import Grid
from selective.compiler.passes.narrow.quantizer_calls import Call
from selective.compiler.passes.narrow_weights import HALVES
from selective.graph.ir import Argument, Node, Weight, type_of

# A pattern is an operator with its first arguments, a name for what is there, or a constant.
# After `rows `, the second argument has one number for each row. Otherwise nothing is broadcast.
_LOW = ("minimum", ("amin", "x", "dims"), ("full_like", "_", 0))
_HIGH = ("maximum", ("amax", "x", "dims"), ("full_like", "_", 0))
_STEPS = ("round", ("rows mul", "x", ("mul", ("reciprocal", "scale"), 1.0)))
_QUANTIZED = ("clamp", ("rows add", _STEPS, "zero_point", 1), "low", "high")
_SCALES = {
    "SYMMETRIC": ("clamp", ("div", ("maximum", ("neg", _LOW), _HIGH), "steps"), "least", None),
    "ASYMMETRIC": ("clamp", ("div", ("sub", _HIGH, _LOW, 1), "steps"), "least", None),
}
_SHIFT = ("sub", "low", ("round", ("div", _LOW, "scale")), 1)
_ZERO_POINTS = {
    "SYMMETRIC": ("to int8", ("full_like", "_", 0)),
    "ASYMMETRIC": ("to int8", ("clamp", _SHIFT, "low", "high")),
}
_WIDENED = ("from int8", "x")
_DEQUANTIZED = (
    ("rows mul", ("rows sub", _WIDENED, ("from int8", "zero_point"), 1), "scale"),
    ("rows mul", _WIDENED, "scale"),
)
_FLOATS = ("Float", *HALVES)


class DecomposedCalls:
    """Only for what has a fast kernel: int8 activations by rows, and matrices in blocks."""

    def __init__(self) -> None:
        self.makers: dict[Argument, Node] = {}
        """Since the last write."""

    def quantizing(self, node: Node) -> tuple[Call, Call] | None:
        """The choice of scales, and the call that uses it."""
        if node.operator != "aten::_to_copy" or node.outputs[0].type.dtype != "Char":
            return None
        for mapping, scale in _SCALES.items():
            found: dict[str, Any] = {}
            if not (
                self._matches(_QUANTIZED, node.arguments[0], found)
                and self._matches(scale, found["scale"], found)
                and self._matches(_ZERO_POINTS[mapping], found["zero_point"], found)
            ):
                continue
            x, low, high, least = (found[key] for key in ("x", "low", "high", "least"))
            shape = type_of(x).shape or ()
            is_usual = low in (-128, -127) and high == 127 and isinstance(least, float)
            if not is_usual or found["steps"] != (high - low) / (1 + (mapping == "SYMMETRIC")):
                return None
            if found["dims"] != (len(shape) - 1,) or node.outputs[0].type.shape != shape:
                return None
            grid = Grid(_rows(len(shape)), found["scale"], found["zero_point"], low, high)
            choice = Call("choose", x, grid._replace(scale=None, zero_point=None), mapping, least)
            return choice, Call("quantize", x, grid)
        return None

    def dequantizing(self, node: Node) -> Call | None:
        """Its range is unknown, and is given as none."""
        if node.operator != "aten::view" or not (product := self.makers.get(node.arguments[0])):
            return None
        for pattern in _DEQUANTIZED:
            found: dict[str, Any] = {}
            if not self._matches(pattern, product.outputs[0], found):
                continue
            x, scale, zero_point = found["x"], found["scale"], found.get("zero_point")
            shape, blocks = type_of(x).shape or (), product.outputs[0].type.shape or ()
            if not shape or node.outputs[0].type.shape != shape:
                return None
            is_split = len(shape) == 2 and len(blocks) == 3 and blocks[0] == shape[0]
            if blocks == shape:
                return Call("dequantize", x, Grid(_rows(len(shape)), scale, zero_point, 0, 0))
            if is_split and isinstance(x, Weight) and isinstance(size := blocks[2], int):
                return Call("dequantize", x, Grid((1, size), scale, zero_point, 0, 0))
        return None

    def unviewed(self, tensor: Argument) -> Argument:
        """Past the views that keep its rows, and those of a stored tensor."""
        while (node := self.makers.get(tensor)) and node.operator == "aten::view":
            source = node.arguments[0]
            before, after = type_of(source).shape or (), type_of(tensor).shape
            if not isinstance(source, Weight) and after not in (before, (*before, 1)):
                break
            tensor = source
        return tensor

    def _matches(self, pattern: Any, argument: Argument, found: dict[str, Any]) -> bool:
        argument = self.unviewed(argument)
        if isinstance(pattern, str):
            return pattern == "_" or found.setdefault(pattern, argument) == argument
        if not isinstance(pattern, tuple):
            return bool(pattern == argument)
        node = self.makers.get(argument)
        if not node or not _is_call_of(node, pattern[0]):
            return False
        return all(
            self._matches(*pair, found) for pair in zip(pattern[1:], node.arguments, strict=False)
        )


def _rows(rank: int) -> tuple[int | None, ...]:
    return (*(1,) * (rank - 1), None)


def _is_call_of(node: Node, pattern: str) -> bool:
    types = [type_of(each) for each in node.arguments[:2] if type_of(each).is_tensor]
    if node.operator == "aten::_to_copy":
        before, after = types[0].dtype, node.outputs[0].type.dtype
        if pattern == "to int8":
            return after == "Char"
        return pattern == "from int8" and before == "Char" and after in _FLOATS
    name = pattern.removeprefix("rows ")
    if node.operator not in (f"aten::{name}", f"aten::{name}.Tensor"):
        return False
    if node.outputs[0].type.dtype not in _FLOATS:
        return False
    match [each.shape for each in types]:
        case [tuple(first), tuple(second)]:
            return second == (first if name == pattern else (*first[:-1], 1))
        case shapes:
            return name == pattern and None not in shapes
