"""The calls that a layer can take in: activations, and the scaling of each of its outputs."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

import numpy as np

from selective.graph.arrays import array_of
from selective.graph.ir import Argument, Node, Weight, short_name


class Activation(NamedTuple):
    name: str
    parameters: tuple[float, ...] = ()


class Scaling(NamedTuple):
    """`value * factors + terms`, with one of each for each output, in float64."""

    factors: np.ndarray
    terms: np.ndarray | None


NO_ACTIVATION = Activation("none")


def plain_name(node: Node) -> str:
    """`add` for `aten::add_.Tensor`. Nothing for other namespaces, or with an `out` argument."""
    is_plain = node.operator.startswith("aten::") and not node.operator.endswith("out")
    return short_name(node.operator).removesuffix("_") if is_plain else ""


def is_in_place(node: Node) -> bool:
    return short_name(node.operator).endswith("_")


def activation_of(node: Node) -> Activation | None:
    """Of the node's first argument."""
    match plain_name(node), node.arguments[1:]:
        case "relu", []:
            return _clamp(0, None)
        case "relu6", []:
            return _clamp(0, 6)
        case "hardtanh" | "clamp" | "clip", [low, high]:
            return _clamp(low, high)
        case "clamp_min", [low]:
            return _clamp(low, None)
        case "leaky_relu", [int() | float() as slope] if 0 < abs(slope) < 1e30:
            return Activation("leaky_relu", (float(slope),))
        case "gelu", ["none" | "tanh" as form]:
            return Activation("gelu" if form == "none" else "gelu_tanh")
        case "hardswish" | "hardsigmoid" | "sigmoid" | "silu" | "tanh" as name, []:
            return Activation(name)
    return None


def operands_of(node: Node, name: str) -> tuple[Argument, Argument] | None:
    """If the node is that operator of two operands, with nothing that scales one."""
    match node.arguments:
        case [first, second] | [first, second, 1] if plain_name(node) == name:
            return first, second
    return None


def scaling_of(node: Node, tensor: Argument, outputs: int, rank: int | None) -> Scaling | None:
    """A rank of None is a linear layer's, whose outputs are its last dimension."""
    with np.errstate(all="ignore"):
        found = _normalisation(node, outputs) if rank and node.arguments[0] is tensor else None
    for name in ("add", "mul"):
        first, second = operands_of(node, name) or (None, None)
        other = second if first is tensor else (None if is_in_place(node) else first)
        if (values := _for_each_output(other, outputs, rank)) is not None:
            found = Scaling(values, None) if name == "mul" else Scaling(np.ones(outputs), values)
    # An infinity would spread to where PyTorch has none.
    are_finite = found and all(each is None or (abs(each) < 1e15).all() for each in found)
    return found if are_finite else None


def _clamp(low: Argument, high: Argument) -> Activation | None:
    if low is None and high is None:
        return None
    low, high = -inf if low is None else low, inf if high is None else high
    if isinstance(low, int | float) and isinstance(high, int | float) and low <= high:
        return Activation("clamp", (float(low), float(high)))
    return None


def _normalisation(node: Node, outputs: int) -> Scaling | None:
    match node.operator.removeprefix("aten::"), node.arguments[1:]:
        case (
            ("batch_norm", [gain, bias, mean, variance, False, _, epsilon, _])
            | ("native_batch_norm", [gain, bias, mean, variance, False, _, epsilon])
            | ("_native_batch_norm_legit", [gain, bias, mean, variance, False, _, epsilon])
            | ("_native_batch_norm_legit_no_training", [gain, bias, mean, variance, _, epsilon])
        ) if isinstance(epsilon, int | float):
            pass
        case _:
            return None
    arrays = []
    for each, default in ((gain, 1.0), (bias, 0.0), (mean, None), (variance, None)):
        if isinstance(each, Weight) and (each.type.dtype, each.type.shape) == ("Float", (outputs,)):
            arrays.append(array_of(each).astype(np.float64))
        elif each is None and default is not None:
            arrays.append(np.full(outputs, default))
        else:
            return None
    factors = arrays[0] / np.sqrt(arrays[3] + epsilon)
    return Scaling(factors, arrays[1] - arrays[2] * factors)


def _for_each_output(constant: Argument, outputs: int, rank: int | None) -> np.ndarray | None:
    if isinstance(constant, int | float):
        return np.full(outputs, float(constant))
    if not isinstance(constant, Weight):
        return None
    dtype, shape = constant.type.dtype, constant.type.shape
    alone = (outputs, *(1,) * ((rank or 2) - 2))
    if (dtype == "Float" and shape in (alone, (1, *alone) if rank else alone)) or (
        dtype in ("Float", "Double", "Long") and shape == ()
    ):
        return np.broadcast_to(array_of(constant).astype(np.float64).reshape(-1), outputs)
    return None
