"""The calls between convolutions that have an operator of ours: pooling, resizing and joining."""

from __future__ import annotations

from typing import NamedTuple

from selective.compiler.passes.narrow_weights import ROUND
from selective.compiler.passes.own.facts import Facts
from selective.compiler.passes.own.followers import (
    NO_ACTIVATION,
    activation_of,
    operands_of,
    plain_name,
)
from selective.compiler.passes.own.layers import for_each_axis
from selective.graph.ir import Argument, Node, Value, all_numbers, type_of

ADD, MULTIPLY = "selective::add", "selective::multiply"
CONCATENATE, RESIZE = "selective::concatenate", "selective::resize"


class Call(NamedTuple):
    operator: str
    arguments: tuple[Argument, ...]
    like: Argument
    """Whether PyTorch's result has its channels last, or the tensor that decides that."""
    rank: int | None
    """None if the result is no image."""


def image_call(node: Node, facts: Facts) -> Call | None:
    """What gives the node's first result, in new memory."""
    for name, operator in (("add", ADD), ("mul", MULTIPLY)):
        if (operands := operands_of(node, name)) and (rank := facts.common_rank(*operands)):
            return Call(operator, (*operands, *NO_ACTIVATION), leading(operands, node), rank)
    match plain_name(node), node.arguments:
        case "cat" | "concat" | "concatenate", [tuple() as parts, int() as dim] if parts:
            if (rank := facts.common_rank(*parts)) and dim in (1, 1 - rank):
                return Call(CONCATENATE, (parts, 1), parts[0], rank)
        case _, [tensor, *_] if rank := facts.common_rank(tensor):
            return _of_one_image(node, tensor, rank)
    return None


def leading(operands: tuple[Argument, Argument], node: Node) -> Argument:
    """The operand whose layout a sum or a product has: the first that is not broadcast."""
    first, second = operands
    is_whole = isinstance(first, Value) and first.type.shape in (None, node.outputs[0].type.shape)
    return first if is_whole else second


def shuffle_of(node: Node, facts: Facts) -> tuple[Value, int] | None:
    """The tensor and the groups, if the node ends a shuffle of channels that is made of views."""
    if plain_name(node) not in ("view", "reshape", "_unsafe_view"):
        return None
    swapped, after = node.arguments
    if copy := facts.maker(swapped, "contiguous", "clone"):
        swapped = copy.arguments[0]
    swap = facts.maker(swapped, "transpose", "permute")
    if not swap or swap.arguments[1:] not in ((1, 2), (2, 1), ((0, 2, 1, 3, 4),)):
        return None
    split = facts.maker(swap.arguments[0], "view", "reshape")
    match split and split.arguments, after:
        case [Value() as tensor, [batch, int() as groups, _, *plane]], [same, _, *alike] if (
            groups > 1
        ):
            ours, theirs = (
                list(map(facts.number, each)) for each in ((batch, *plane), (same, *alike))
            )
            if len(plane) == 2 and ours == theirs and -1 not in ours and facts.common_rank(tensor):
                return tensor, groups
    return None


def _of_one_image(node: Node, tensor: Argument, rank: int) -> Call | None:
    if node.operator == ROUND:
        return Call(ROUND, node.arguments, tensor, rank)
    if activation := activation_of(node):
        return Call("selective::activate", (tensor, *activation), tensor, rank)
    match plain_name(node), node.arguments[1:], rank:
        case ("adaptive_avg_pool2d" | "_adaptive_avg_pool2d", [(1, 1)], 4) | (
            "adaptive_avg_pool1d",
            [(1,)],
            3,
        ):
            return Call("selective::mean", (tensor, True), tensor, rank)
        case "mean", [given, bool() as keeps, None], _ if dims := all_numbers(given):
            if sorted(dim + rank * (dim < 0) for dim in dims) == list(range(2, rank)):
                return Call("selective::mean", (tensor, keeps), tensor, rank if keeps else None)
        case "max_pool2d" | "max_pool2d_with_indices", [size, step, sides, gaps, bool() as up], 4:
            window = [for_each_axis(each, 2, 1) for each in (size, step or size)]
            window.append(for_each_axis(sides, 2, 0))
            if None not in window and for_each_axis(gaps, 2, 1) == (1, 1):
                return Call("selective::max_pool", (tensor, *window, up), tensor, rank)
        case "channel_shuffle", [int() as groups], _ if groups > 1:
            return Call(CONCATENATE, ((tensor,), groups), tensor, rank)
        case "upsample_nearest2d", [size, *factors], 4:
            return _resize(tensor, size, factors, "nearest")
        case "upsample_bilinear2d", [size, bool() as aligns, *factors], 4:
            return _resize(tensor, size, factors, "aligned" if aligns else "bilinear")
    return None


def _resize(tensor: Argument, size: Argument, given: list[Argument], mode: str) -> Call | None:
    has_size = isinstance(size, tuple) or type_of(size).name == "int[]"
    match given:
        case [None] if has_size:
            given = [None, None]
        case [(first, second)] if size is None and first and second:
            given = [first, second]
        case [_, _] if has_size:
            pass
        case _:
            return None
    factors = []
    for each in given:
        if each is not None and not (isinstance(each, int | float) and 0 < each < 1 << 15):
            return None
        factors.append(float(each or 0))
    # With other factors, PyTorch's own kernels take different pixels at some sizes.
    if mode == "nearest" and any(each % 1 for each in factors):
        return None
    return Call(RESIZE, (tensor, size, tuple(factors), mode, True), tensor, 4)
