"""How much rounding each weight, and each layer's input, would harm the outputs.

To first order, rounding a value to steps of `s` adds `(s * gradient) ** 2 / 12` to the square of an
output. The gradients of one random sum of the outputs give that for all layers in a single pass.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch

from selective.compiler.passes.narrow_weights import INT4_BLOCK
from selective.export.narrow.errors import Run, what_counts
from selective.export.narrow.rounding import activation_steps, rows_of, weight_steps
from selective.export.narrow.watching import Use, Watcher

ACTIVATIONS = "activations"
_Note = Callable[[torch.Tensor], None]


@dataclass
class Harm:
    uses: set[tuple[str, bool]] = field(default_factory=set)
    """The kind of each, and whether it takes the weight as turned."""
    products: int = 0
    """How many multiplications it is in."""
    squares: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """What `int4`, `int8` and `ACTIVATIONS` add to the square of the error."""


def harm_of(
    weights: Mapping[torch.Tensor, torch.Tensor], runs: Iterable[Run]
) -> dict[torch.Tensor, Harm]:
    survey = _Survey(weights)
    for run in runs:
        survey.measure(run)
    return survey.harm


class _Tap(torch.autograd.Function):
    """Shows the gradient of one use of a tensor, without keeping it."""

    @staticmethod
    def forward(context: Any, tensor: torch.Tensor, _: torch.Tensor, note: _Note) -> torch.Tensor:
        context.note = note
        return tensor.view_as(tensor)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[Any, ...]:
        context.note(gradients[0].float())
        return gradients[0] if context.needs_input_grad[0] else None, torch.zeros(()), None


class _Survey(Watcher):
    def __init__(self, weights: Mapping[torch.Tensor, torch.Tensor]) -> None:
        super().__init__(weights)
        self.harm = {each: Harm() for each in weights.values()}
        self._anchor: torch.Tensor | None = None
        """It needs a gradient, and every tap leads to it."""

    def measure(self, run: Run) -> None:
        self._anchor = torch.zeros((), requires_grad=True)
        try:
            with torch.enable_grad():
                with self:
                    outputs = run()
                parts = [what_counts(each, each) for each in outputs if each.requires_grad]
                random = torch.Generator().manual_seed(0)
                total = sum(
                    (each * torch.randn(each.shape, generator=random)).sum() / norm
                    for each in parts
                    if (norm := float(each.detach().norm()))
                )
                torch.autograd.grad(torch.as_tensor(total), self._anchor)
        except RuntimeError:
            # It has no gradient, so each tensor is judged by its own error.
            self._anchor = None
            with self:
                run()

    def weight(self, use: Use) -> torch.Tensor:
        self.harm[use.weight].uses.add((use.kind, use.is_turned))
        if use.kind in ("groups", "other"):
            return use.weight
        return self._tapped(use.weight, partial(self._note_weight, use))

    def activations(self, use: Use, given: torch.Tensor) -> torch.Tensor:
        outputs = use.weight.shape[use.is_turned]
        per_input = (
            use.weight.shape[1] if use.kind == "convolution" else use.weight.numel() // outputs
        )
        self.harm[use.weight].products += given.numel() // per_input * use.weight.numel()
        if not given.numel():
            return given
        steps = activation_steps(use.rows(given.detach().float()))
        return self._tapped(given, lambda gradient: self._add(use, ACTIVATIONS, steps, gradient))

    def _tapped(self, tensor: torch.Tensor, note: _Note) -> torch.Tensor:
        if self._anchor is None:
            note((1 / tensor.float().norm()).expand(tensor.shape))
            return tensor
        tapped: torch.Tensor = _Tap.apply(tensor, self._anchor, note)  # type: ignore[no-untyped-call]
        return tapped

    def _note_weight(self, use: Use, gradient: torch.Tensor) -> None:
        weight, gradient = (each.t() if use.is_turned else each for each in (use.weight, gradient))
        for name in ("int8", "int4")[: 1 if weight[0].numel() % INT4_BLOCK else 2]:
            self._add(use, name, weight_steps(weight, name), rows_of(gradient))

    def _add(self, use: Use, name: str, steps: torch.Tensor, gradient: torch.Tensor) -> None:
        moves = steps * gradient.reshape(len(steps), -1).norm(dim=1)
        self.harm[use.weight].squares[name] += float(moves.nan_to_num(0, 0, 0).norm()) ** 2 / 12
