"""One weight that is to be narrowed, and the steps that would make it wider again."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import torch

from selective.compiler.passes.narrow.choosing import MOST_DEPTH, MOST_DEPTH_OF_A_CHANNEL
from selective.compiler.passes.narrow_weights import INT4_BLOCK, TWICE, Format, Narrow, Rounding
from selective.core.weights import BYTES_OF_A_VALUE
from selective.export.narrow.harm import ACTIVATIONS, Harm
from selective.export.narrow.rounding import narrowed

_WIDER: dict[str, Format] = {"int4": "int8", "int8": "float16"}
HARMFUL = "narrower, it harmed the outputs"


class Step(NamedTuple):
    layer: Layer
    format: Format
    rounds: bool
    gain: float
    """What it takes from the square of the error."""
    size: float
    products: int
    """Those that it moves from integers to floats."""


@dataclass(eq=False)
class Layer:
    name: str
    weight: torch.Tensor
    harm: Harm
    format: Format
    is_turned: bool = False
    rounds: bool = False
    """Whether its activations are rounded to int8."""
    reason: str = ""
    """Why it is not as narrow as was asked."""
    _made: dict[str, tuple[Narrow, torch.Tensor]] = field(default_factory=dict)

    @staticmethod
    def of(name: str, weight: torch.Tensor, harm: Harm, asked: Format) -> Layer | None:
        """None for one that stays as it is."""
        kinds, turns = ({use[part] for use in harm.uses} for part in (0, 1))
        is_turned = turns == {True}
        depth = weight.numel() // weight.shape[is_turned]
        if not kinds or ("groups" in kinds and depth <= MOST_DEPTH_OF_A_CHANNEL):
            return None
        layer = Layer(name, weight, harm, asked, is_turned)
        if kinds & {"groups", "other"} or len(turns) > 1:
            layer.format, layer.reason = "float16", "no integer kernel takes it"
        elif asked == "int4" and depth % INT4_BLOCK:
            layer.format, layer.reason = "int8", f"its rows are no multiple of {INT4_BLOCK}"
        layer.rounds = layer.format != "float16" and harm.products > 0 and depth <= MOST_DEPTH
        return layer if layer.format != "float16" or layer._suits_float16 else None

    @property
    def size(self) -> float:
        scales = 4 * self.weight.shape[self.is_turned] * (self.format == "int8")
        return self.weight.numel() * BYTES_OF_A_VALUE[self.format] + scales

    @property
    def square(self) -> float:
        """Its part in the square of the error."""
        return self.harm.squares[self.format] + self.harm.squares[ACTIVATIONS] * self.rounds

    @property
    def narrow(self) -> Narrow:
        part = TWICE if self.rounds_twice else "rows" if self.weight.dim() == 2 else "items"
        rounding = Rounding(part) if self.rounds or self.rounds_twice else None
        return replace(self._rounded()[0], rounding=rounding)

    @property
    def rounds_twice(self) -> bool:
        """Two products of integers keep 16 bits of an activation, in less time than floats take."""
        is_linear = self.weight.dim() == 2 and self.harm.products > 0
        can_round = self.format != "float16" and self.weight.shape[not self.is_turned] <= MOST_DEPTH
        return is_linear and can_round and not self.rounds

    @property
    def wider_activations(self) -> str:
        """What they are, if it has any and they are not int8."""
        if self.rounds or not self.harm.products:
            return ""
        return "16-bit" if self.rounds_twice else "float32"

    @property
    def floats(self) -> torch.Tensor:
        """What the narrow weight means, in the shape of the original."""
        return self._rounded()[1]

    def steps(self) -> Iterator[Step]:
        squares, products = self.harm.squares, self.harm.products * self.rounds
        if self.rounds:
            yield Step(self, self.format, False, squares[ACTIVATIONS], 0, products)
        wider = _WIDER.get(self.format)
        if wider and (wider != "float16" or self._suits_float16):
            rounds = self.rounds and wider != "float16"
            after = replace(self, format=wider, rounds=rounds)
            gain, size = self.square - after.square, after.size - self.size
            yield Step(self, wider, rounds, gain, size, products * (not rounds))

    @cached_property
    def _suits_float16(self) -> bool:
        return float(self.weight.abs().max()) <= torch.finfo(torch.float16).max

    def _rounded(self) -> tuple[Narrow, torch.Tensor]:
        if self.format not in self._made:
            self._made.clear()
            narrow = narrowed(self.weight.t() if self.is_turned else self.weight, self.format)
            floats = torch.from_numpy(narrow.floats()).contiguous()
            self._made[self.format] = narrow, floats.t() if self.is_turned else floats
        return self._made[self.format]
