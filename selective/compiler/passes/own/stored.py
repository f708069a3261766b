"""Each layer's weight as its operator takes it, with the bias and the scalings folded in."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import prod

import numpy as np

from selective.compiler.passes.narrow_weights import narrow_of
from selective.compiler.passes.own.layers import CONVOLUTION, LINEAR, Layer
from selective.graph.arrays import array_of, computed_weight
from selective.graph.ir import Argument, Storage, Weight

_FLOAT_BYTES = 4


@dataclass(frozen=True, eq=False)
class Unstored:
    """Stands for the narrow weight of a layer, until a later pass stores that."""

    layer: Layer
    size = 0

    def blocks(self) -> Iterator[bytes]:
        raise AssertionError("a narrow weight was never stored")


class StoredLayers:
    """Layers that are alike share a weight, in whichever method they are."""

    def __init__(self) -> None:
        self._weights: dict[Hashable, Weight] = {}
        self._bytes: Counter[Storage] = Counter()
        self.scaled: set[Storage] = set()

    def arguments(self, layer: Layer) -> tuple[Argument, ...]:
        outputs, _, *kernel = layer.shape
        has_bias = bool(layer.bias) or any(each.terms is not None for each in layer.scalings)
        weight, ending = self._weight(layer, has_bias), layer.activation
        if layer.operator == LINEAR:
            return (layer.input, weight, has_bias, layer.added, *ending)
        steps = (tuple(kernel), layer.stride, layer.padding)
        if layer.operator == CONVOLUTION:
            rest = (layer.dilation, layer.groups, layer.added)
            return (layer.input, weight, has_bias, *steps, *rest, *ending)
        bias = layer.bias
        if has_bias and layer.scalings:
            bias = computed_weight("Float", (outputs,), lambda: folded(layer)[1].astype("f4"))
        return (layer.input, weight, bias, *steps, layer.output_padding, layer.dilation, *ending)

    def grown(self, still_used: Collection[Storage]) -> set[Storage]:
        """The original weights that would now take more of the file than they did."""
        return {s for s, size in self._bytes.items() if size > s.size or s in still_used}

    def _weight(self, layer: Layer, has_bias: bool) -> Weight:
        if narrow_of(layer.weight):
            return replace(layer.weight, storage=Unstored(layer))
        sources = (each and (each.storage, each.type) for each in (layer.weight, layer.bias))
        numbers = (None if part is None else part.tobytes() for s in layer.scalings for part in s)
        key = (layer.operator, layer.groups, *sources, *numbers)
        if key not in self._weights:
            outputs, inputs, *kernel = layer.shape
            if layer.operator in (CONVOLUTION, LINEAR):
                shape = (outputs, has_bias + inputs * prod(kernel))
                make = partial(_rows_of_outputs, layer, shape)
            else:
                shape, make = (prod(kernel) * outputs, inputs), partial(_rows_of_taps, layer)
            self._weights[key] = computed_weight("Float", shape, make, layer.weight.name)
            self._bytes[layer.weight.storage] += prod(layer.shape) * _FLOAT_BYTES
            self.scaled.update([layer.weight.storage] if layer.scalings else [])
        return self._weights[key]


def folded(layer: Layer) -> tuple[np.ndarray, np.ndarray]:
    """The factor and the bias of each output."""
    factors = np.ones(layer.shape[0])
    bias = array_of(layer.bias).astype(np.float64) if layer.bias else np.zeros_like(factors)
    with np.errstate(all="ignore"):
        for each in layer.scalings:
            factors = factors * each.factors
            bias = bias * each.factors + (0 if each.terms is None else each.terms)
    return factors, bias


def _rows_of_outputs(layer: Layer, shape: tuple[int, int]) -> np.ndarray:
    (factors, bias), weight = folded(layer), np.moveaxis(array_of(layer.weight), 1, -1)
    rows, depth = np.empty(shape, np.float32), weight[0].size
    with np.errstate(all="ignore"):
        rows[:, 0] = bias
        np.multiply(weight.reshape(-1, depth), factors[:, None], out=rows[:, -depth:])
    return rows


def _rows_of_taps(layer: Layer) -> np.ndarray:
    weight = np.moveaxis(array_of(layer.weight), (0, 1), (-2, -1))
    with np.errstate(all="ignore"):
        return np.asarray(weight * folded(layer)[0][:, None], np.float32)
