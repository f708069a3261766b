"""Ranked results, such as a detector's, in which rounding decides the order of equal scores."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

# Of the largest score. It is about a hundred of float32's steps.
_TIE = 1e-5


def with_ties_in_order(
    actual: Sequence[np.ndarray], expected: Sequence[np.ndarray]
) -> Sequence[np.ndarray]:
    """If each output has a row for each of some falling scores, tied rows are put as expected.

    A row moves in all the outputs at once, and only to the place of a score that equals its own.
    """
    are_alike = [each.shape for each in actual] == [each.shape for each in expected]
    are_numbers = all(each.ndim and each.dtype.kind in "fiub" for each in (*actual, *expected))
    if not (are_alike and are_numbers and len({len(each) for each in expected}) == 1):
        return actual
    place = next((at for at, each in enumerate(expected) if _is_ranking(each)), None)
    if place is None or len(expected) < 2:
        return actual
    scores = expected[place]
    # Two scores can pass each other if they are within the sum of their errors.
    width = max(_TIE * abs(scores).max(), 2 * abs(actual[place] - scores).max())
    got, wanted = (
        np.hstack([each.reshape(len(scores), -1) for each in outputs], dtype=float)
        for outputs in (actual, expected)
    )
    is_free, order = np.ones(len(scores), bool), []
    for score, row in zip(scores, wanted, strict=True):
        (tied,) = np.nonzero(is_free & (abs(scores - score) <= width))
        if not len(tied):
            return actual
        order.append(nearest := tied[abs(got[tied] - row).sum(1).argmin()])
        is_free[nearest] = False
    return [each[order] for each in actual]


def _is_ranking(output: np.ndarray) -> bool:
    """A constant ranks nothing."""
    if output.ndim != 1 or output.dtype.kind != "f" or len(output) < 2:
        return False
    falls = np.isfinite(output).all() and (np.diff(output) <= 0).all()
    return bool(falls and output[0] - output[-1] > _TIE * abs(output).max())
