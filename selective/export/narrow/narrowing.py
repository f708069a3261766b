"""Choosing each weight's format by measuring, and giving a module of the compiler those weights."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, Context
from math import inf
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from selective.builds.closeness import ENOUGH_VALUES, Floats
from selective.compiler.passes.narrow.replacing import Replacement, with_replaced_weights
from selective.compiler.passes.narrow_weights import Format, floats_of
from selective.core.errors import InputError
from selective.core.weights import LEAST_VALUES
from selective.export.narrow.errors import Run, error_of
from selective.export.narrow.harm import harm_of
from selective.export.narrow.layers import HARMFUL, Layer, Step
from selective.export.narrow.report import WeightsReport, WiderLayer
from selective.export.narrow.rounding import rounded
from selective.export.narrow.watching import Use, Watcher, place_of
from selective.export.samples import Exchange
from selective.graph.module import Module
from selective.graph.schemas import Schemas


class _Setting(NamedTuple):
    format: Format
    max_error: float
    usual_share: float
    """Of float32's bytes. Up to this, layers are widened until the error is `_AIM` of the most."""
    most_share: float
    """Up to this, they are widened until the error can be accepted."""


_SETTINGS = {
    "float16": _Setting("float16", 0.01, 1, 1),
    "int8": _Setting("int8", 0.1, 0.275, 0.45),
    "int4": _Setting("int4", 0.3, 0.19, 0.24),
}
_Result = TypeVar("_Result")
_FLOATS = (torch.float32, torch.float16, torch.bfloat16)
_MOST_MEASUREMENTS = 5
_AIM = 0.65
# A step must take at least this share of the error's square, for each share of the size or time.
# Less will do when the result would otherwise be refused.
_USUAL_WORTH, _LEAST_WORTH = 0.25, 0.05
# What a product of floats takes beyond one of integers, as a multiple of that.
_TIME_OF_FLOATS = 2.5
# How often a model with few outputs is run, and by what share sums in another order differ.
_DRAWS, _NUDGE = 8, 1e-6


def require_setting(weights: object, max_error: object) -> None:
    if not isinstance(weights, str) or weights not in _SETTINGS:
        raise InputError(f"weights must be 'float16', 'int8' or 'int4', not {weights!r}")
    if max_error is not None and not (isinstance(max_error, int | float) and max_error > 0):
        raise InputError(f"max_error must be a number above 0, not {max_error!r}")


def narrow_weights(
    parameters: Mapping[str, torch.Tensor],
    runs: Sequence[Run],
    weights: str,
    max_error: float | None = None,
) -> Narrowing:
    """`runs` must use these very tensors, in a module or in the graph of an exported program.

    It changes none of them. Raises `InputError` if the error stays above `max_error`.
    """
    require_setting(weights, max_error)
    setting = _SETTINGS[weights]
    most = setting.max_error if max_error is None else max_error
    with torch.no_grad():
        narrowing = Narrowing(parameters, runs, setting.format)
        # A laxer limit accepts more, and does not make the model worse.
        narrowing.widen(min(most, setting.max_error) * _AIM, setting.usual_share, _USUAL_WORTH)
        narrowing.widen(most, setting.most_share, _LEAST_WORTH)
    if (error := narrowing.error) > most:
        enough = Context(2, ROUND_CEILING).create_decimal_from_float(error)
        wider = {"int4": "int8", "int8": "float16"}.get(weights)
        ways = [f"pass max_error={enough:f} to accept that"] * (error < inf)
        ways.append(f"use weights={wider!r}")
        raise InputError(
            f"with {weights} weights, the outputs for the examples are off by {error:.2g} of their"
            f" norm, and max_error is {most:g}",
            hint=f"{', or '.join(ways).capitalize()}.".replace("none", "None"),
        )
    return narrowing


class Narrowing:
    def __init__(self, parameters: Mapping[str, torch.Tensor], runs: Sequence[Run], asked: Format):
        self._runs, self._asked = runs, asked
        distinct = {place_of(each): (name, each) for name, each in [*parameters.items()][::-1]}
        self._named = {each: name for name, each in reversed(distinct.values())}
        versions = {each: each._version for each in self._named}
        self._expected = [run() for run in runs]
        fit = (each for each in self._named if each._version == versions[each] and _suits(each))
        # The compiler knows a weight by its values, so equal ones are narrowed as one.
        self._by_values: dict[Hashable, torch.Tensor] = {}
        firsts = {
            w: self._by_values.setdefault(_digest(w.detach().float().numpy()), w) for w in fit
        }
        harms = harm_of(firsts, runs)
        found = (Layer.of(self._named[each], each, harm, asked) for each, harm in harms.items())
        self._layers = [
            each
            for each in found
            if each and (each.format != "float16" or each.weight.itemsize > 2)
        ]
        narrowed = {each.weight for each in self._layers}
        self._firsts = {each: first for each, first in firsts.items() if first in narrowed}
        self._float32_size = 4 * sum(each.numel() for each in self._named)
        self._measure()

    def answers(self, run: Callable[[], _Result], *, rounds: bool = True, draw: int = 0) -> _Result:
        """With the narrow weights. Without `rounds`, all activations stay floats.

        Each `draw` after the first is another right answer, as other kernels might give it.
        """
        with torch.no_grad(), _Simulation(self._firsts, self._layers, rounds, draw):
            return run()

    def answered(
        self, calls: Sequence[Exchange], run: Callable[[], Sequence[Sequence[np.ndarray]]]
    ) -> list[Exchange]:
        """The calls with their narrow outputs. `run` makes them all, and gives those of each."""
        floats, draws = self.answers(run, rounds=False), [self.answers(run)]
        can_vary = any(each.rounds or each.rounds_twice for each in self._layers)
        if can_vary and any(_is_few(each) for outputs in floats for each in outputs):
            # A build is allowed a multiple of the sample's own error, which may be small by chance.
            draws += (self.answers(run, draw=each) for each in range(1, _DRAWS))
        return [
            replace(each, outputs=got, floats=() if all(map(np.array_equal, got, plain)) else plain)
            for each, plain, *own in zip(calls, floats, *draws, strict=True)
            for got in [list(map(_farthest, plain, *own))]
        ]

    def applied(self, module: Module, schemas: Schemas) -> Module:
        """`module` is as `lowered_programs` gives it. Its weights are known by their values."""
        made = {each.weight: Replacement(each.narrow, each.is_turned) for each in self._layers}
        replacements = {key: made.get(each) for key, each in self._by_values.items()}
        shapes = {tuple(each.weight.shape) for each in self._layers}
        return with_replaced_weights(
            module,
            schemas,
            lambda w: replacements.get(_digest(floats_of(w))) if w.type.shape in shapes else None,
        )

    @property
    def report(self) -> WeightsReport:
        wider = (
            WiderLayer(
                e.name.removeprefix("_module."),
                e.format,
                e.wider_activations,
                e.reason,
            )
            for e in self._layers
            if e.reason and self._asked != "float16"
        )
        size = round(self._size())
        return WeightsReport(self._asked, size, self._float32_size, self.error, tuple(wider))

    def widen(self, goal: float, share: float, least_worth: float) -> None:
        """Takes the steps that are worth most, until the error or the size says to stop."""
        products = max(sum(each.harm.products for each in self._layers), 1)
        for _ in range(_MOST_MEASUREMENTS):
            square, room = sum(each.square for each in self._layers), share * self._float32_size
            if self.error <= goal or not square:
                return
            size = self._size()
            # The estimates give proportions, and the measurement gives their scale.
            wanted, is_changed = 0.9 * square * (goal / self.error) ** 2, False

            def worth(step: Step, size: float = size) -> float:
                cost = step.size / size + _TIME_OF_FLOATS * step.products / products
                return step.gain / max(cost, 1e-9)

            while square > wanted:
                steps = (
                    s
                    for each in self._layers
                    for s in each.steps()
                    if size + s.size <= room or not s.size
                )
                best = max(steps, key=worth, default=None)
                if not best or worth(best) < least_worth * square:
                    break
                best.layer.format, best.layer.rounds = best.format, best.rounds
                best.layer.reason = HARMFUL
                square, size, is_changed = square - best.gain, size + best.size, True
            if not is_changed:
                return
            self._measure()

    def _measure(self) -> None:
        self.error = error_of([self.answers(run) for run in self._runs], self._expected)

    def _size(self) -> float:
        rest = sum(each.nbytes for each in self._named if each not in self._firsts)
        return rest + sum(each.size for each in self._layers)


class _Simulation(Watcher):
    def __init__(
        self,
        firsts: Mapping[torch.Tensor, torch.Tensor],
        layers: Iterable[Layer],
        rounds: bool,
        draw: int,
    ) -> None:
        self._random = torch.Generator().manual_seed(draw) if draw else None
        self._layers, self._rounds = {each.weight: each for each in layers}, rounds
        super().__init__(firsts)

    def weight(self, use: Use) -> torch.Tensor:
        return self._layers[use.weight].floats

    def activations(self, use: Use, given: torch.Tensor) -> torch.Tensor:
        layer = self._layers[use.weight]
        if not (self._rounds and (layer.rounds or layer.rounds_twice) and given.numel()):
            return given
        rows = use.rows(given.float())
        if self._random:
            rows = rows * (1 + _NUDGE * torch.randn(rows.shape, generator=self._random))
        first = rounded(rows)
        return (first if layer.rounds else first + rounded(rows - first)).reshape(given.shape)


def _is_few(output: np.ndarray) -> bool:
    return output.dtype.kind == "f" and output.size < ENOUGH_VALUES


def _farthest(unrounded: np.ndarray, first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    are_alike = all(each.shape == unrounded.shape for each in (first, *others))
    if not (are_alike and _is_few(unrounded)):
        return first
    return max((first, *others), key=lambda each: Floats(each, unrounded).largest)


def _suits(weight: torch.Tensor) -> bool:
    is_large = weight.dim() >= 2 and weight.numel() >= LEAST_VALUES
    return is_large and weight.dtype in _FLOATS and bool(weight.sum(dtype=torch.float32).isfinite())


def _digest(floats: np.ndarray) -> tuple[tuple[int, ...], bytes]:
    return floats.shape, hashlib.sha256(np.ascontiguousarray(floats).data).digest()
