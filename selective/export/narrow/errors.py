"""How far a model's outputs are from what they were."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf, sqrt

import torch

Run = Callable[[], Sequence[torch.Tensor]]
"""Runs a model from its first state on one example, and gives the outputs that matter."""

_MASKED = 1e30
# So many are the scores of words or classes, which mean the same if all move together.
_LEAST_SCORES = 1000


def what_counts(output: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
    """Without what is masked in `expected`, or common to a row of scores."""
    output = torch.where(expected.detach().float().abs() < _MASKED, output.float(), 0)
    has_scores = output.dim() and output.shape[-1] >= _LEAST_SCORES
    return output - output.mean(-1, keepdim=True) if has_scores else output


def error_of(
    answers: Sequence[Sequence[torch.Tensor]], expected: Sequence[Sequence[torch.Tensor]]
) -> float:
    """The root mean square, over the examples, of the error of each one's worst output."""
    pairs = zip(answers, expected, strict=True)
    worst = [max(map(_error, got, wanted), default=0) for got, wanted in pairs]
    return sqrt(sum(each**2 for each in worst) / len(worst))


def _error(got: torch.Tensor, wanted: torch.Tensor) -> float:
    if got.shape != wanted.shape:
        return 1
    if not wanted.is_floating_point():
        return float((got != wanted).sum()) / max(wanted.numel(), 1)
    base = what_counts(wanted, wanted).double()
    gap, norm = float((what_counts(got, wanted) - base).norm()), float(base.norm())
    return 0 if gap == 0 else gap / norm if norm and gap < inf else inf
