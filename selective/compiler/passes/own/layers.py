"""Convolutions and linear layers whose weights are stored, in any of PyTorch's spellings."""

from __future__ import annotations

from dataclasses import dataclass, replace

from selective.compiler.passes.narrow_weights import narrow_of
from selective.compiler.passes.own.followers import NO_ACTIVATION, Activation, Scaling
from selective.graph.arrays import layout_of
from selective.graph.ir import Argument, Node, Weight, all_numbers

CONVOLUTION, TRANSPOSED = "selective::convolution", "selective::transposed_convolution"
LINEAR = "selective::linear"
NARROW_LINEARS = ("selective::narrow_linear", "selective::integer_linear")
Numbers = tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Layer:
    operator: str
    input: Argument
    weight: Weight
    """Its first dimension is the outputs, and its second the inputs."""
    bias: Weight | None
    stride: Numbers = ()
    padding: Numbers = ()
    """Before and after for each axis, or one for each of a transposed convolution's."""
    output_padding: Numbers = ()
    dilation: Numbers = ()
    groups: int = 1
    like: Argument = False
    """Whether PyTorch's result has its channels last, or the tensor that decides that."""
    scalings: tuple[Scaling, ...] = ()
    added: Argument = None
    activation: Activation = NO_ACTIVATION

    @property
    def shape(self) -> Numbers:
        return layout_of(self.weight)[0]

    @property
    def rank(self) -> int | None:
        """Of its input and its result."""
        return None if self.operator == LINEAR else len(self.shape)


def operator_for(layer: Layer) -> str:
    """The one of ours that runs it."""
    if not (narrow := narrow_of(layer.weight)):
        return layer.operator
    return layer.operator.replace("::", "::integer_" if narrow.rounding else "::narrow_")


def layer_of(node: Node, input_rank: int | None) -> Layer | None:
    """None also for one that is invalid, which PyTorch's operator will say best."""
    name = node.operator.removeprefix("aten::")
    match name, node.arguments:
        case "linear", [tensor, weight, bias]:
            return _linear(tensor, weight, bias)
        case "addmm", [bias, tensor, weight, 1, 1]:
            return _linear(tensor, _swapped(weight), bias)
        case "mm" | "matmul", [tensor, weight]:
            return _linear(tensor, _swapped(weight), None)
        case "_convolution" | "_convolution.deprecated" | "convolution", [*given]:
            return _convolution(*given[:9])
        case "_convolution_mode", [*given, groups]:
            return _convolution(*given, False, (0,), groups)
    # These also take an input with no batch dimension.
    if input_rank is None or input_rank != batched_rank(node):
        return None
    *given, groups, dilation = node.arguments
    if "transpose" in name:
        return _convolution(*given[:5], dilation, True, given[5], groups)
    return _convolution(*node.arguments[:6], False, (0,), node.arguments[6])


def batched_rank(node: Node) -> int | None:
    """For the convolutions that can do without a batch dimension."""
    match node.operator.removeprefix("aten::"):
        case "conv1d" | "conv1d.padding" | "conv_transpose1d":
            return 3 if _is_floats(node.arguments[1], 3) else None
        case "conv2d" | "conv2d.padding" | "conv_transpose2d.input":
            return 4 if _is_floats(node.arguments[1], 4) else None
    return None


def with_padding_of(layer: Layer, node: Node) -> Layer | None:
    """If the node, which makes the layer's input, only puts zeros around its pixels."""
    match node.operator, node.arguments:
        case ("aten::constant_pad_nd", [tensor, given, 0]) | (
            "aten::pad",
            [tensor, given, "constant", None | 0],
        ):
            sides = all_numbers(given)
        case _:
            return None
    count = len(layer.padding)
    if layer.operator != CONVOLUTION or not sides or len(sides) not in (2, count) or min(sides) < 0:
        return None
    more = (*sides, 0, 0)[2:count] + sides[:2]
    padding = tuple(map(sum, zip(layer.padding, more, strict=True)))
    like = tensor if layer.like is layer.input else layer.like
    return replace(layer, input=tensor, padding=padding, like=like)


def for_each_axis(given: Argument, axes: int, least: int) -> Numbers | None:
    """One number stands for every axis."""
    numbers = all_numbers(given)
    if not numbers or len(numbers) not in (1, axes) or not least <= min(numbers):
        return None
    return numbers * (axes // len(numbers)) if max(numbers) < 1 << 15 else None


def _is_floats(weight: Argument, *ranks: int) -> bool:
    if not isinstance(weight, Weight) or weight.type.dtype != "Float":
        return False
    shape = layout_of(weight)[0]
    return len(shape) in ranks and 0 not in shape


def _swapped(weight: Argument) -> Argument:
    if not isinstance(weight, Weight) or not _is_floats(weight, 2, 3, 4):
        return None
    shape, strides = ((each[1], each[0], *each[2:]) for each in layout_of(weight)[:2])
    return replace(weight, type=replace(weight.type, shape=shape, strides=strides))


def _fits(bias: Argument, weight: Weight) -> bool:
    if not isinstance(bias, Weight):
        return bias is None
    return _is_floats(bias, 1) and bias.type.shape == layout_of(weight)[0][:1]


def _linear(tensor: Argument, weight: Argument, bias: Argument) -> Layer | None:
    if not (isinstance(weight, Weight) and _is_floats(weight, 2) and _fits(bias, weight)):
        return None
    assert bias is None or isinstance(bias, Weight)
    return Layer(operator=LINEAR, input=tensor, weight=weight, bias=bias)


def _convolution(*arguments: Argument) -> Layer | None:
    tensor, given, bias, steps, sides, gaps, is_transposed, more, groups = arguments
    weight = _swapped(given) if is_transposed is True else given
    if not (isinstance(weight, Weight) and _is_floats(weight, 3, 4) and _fits(bias, weight)):
        return None
    assert isinstance(given, Weight) and (bias is None or isinstance(bias, Weight))
    outputs, _, *kernel = layout_of(weight)[0]
    stride, dilation = (for_each_axis(each, len(kernel), 1) for each in (steps, gaps))
    padding = for_each_axis((0,) if sides == "valid" else sides, len(kernel), 0)
    output_padding = for_each_axis(more, len(kernel), 0)
    if not (stride and dilation and output_padding and isinstance(is_transposed, bool)):
        return None
    if not isinstance(groups, int) or groups < 1 or outputs % groups:
        return None
    if is_transposed:
        limits = map(max, stride, dilation)
        if groups > 1 or any(a >= b for a, b in zip(output_padding, limits, strict=True)):
            return None
    elif sides == "same" and max(stride) == 1:
        totals = (gap * (size - 1) for gap, size in zip(dilation, kernel, strict=True))
        padding = tuple(side for total in totals for side in (total // 2, total - total // 2))
    elif padding:
        padding = tuple(side for each in padding for side in (each, each))
    if not padding:
        return None
    return Layer(
        operator=TRANSPOSED if is_transposed else CONVOLUTION,
        input=tensor,
        weight=weight,
        bias=bias,
        stride=stride,
        padding=padding,
        output_padding=output_padding,
        dilation=dilation,
        groups=groups,
        like=len(kernel) == 2 and (_has_channels_last(given) or tensor),
    )


def _has_channels_last(weight: Weight) -> bool:
    """As PyTorch guesses it from the strides."""
    (shape, strides, _), least = layout_of(weight), 0
    for dim in (1, 3, 2, 0):
        if not strides[1] or strides[dim] < least or (dim == 0 and least == strides[1]):
            return False
        least = strides[dim] * shape[dim]
    return True
