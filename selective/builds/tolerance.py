"""Whether a model's outputs are the expected ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from selective.builds.closeness import DEFAULT_RTOL, Floats, Scores
from selective.builds.ties import with_ties_in_order
from selective.core.compiled import rounds_activations
from selective.core.inputs import Source
from selective.core.project import Project

_ADD_FLOATS = (
    "The model rounds its activations: to judge it by PyTorch's own error, add the float32 model's"
    " answers to the sample as float_0, float_1, ..."
)


@dataclass(frozen=True)
class Tolerance:
    """An element passes when `abs(actual - expected) <= atol + rtol * abs(expected)`.

    With neither set, the rule in `closeness` decides. An `atol` left out follows the scale too.
    """

    rtol: float | None = None
    atol: float | None = None
    is_rounded: bool = False
    """Whether the model rounds activations to integers, which any small difference can tip."""

    def over(self, *weaker: Tolerance) -> Tolerance:
        """Each field from the first that sets it: `command_line.over(model, project)`."""
        layers = (self, *weaker)
        return Tolerance(
            next((each.rtol for each in layers if each.rtol is not None), None),
            next((each.atol for each in layers if each.atol is not None), None),
            any(each.is_rounded for each in layers),
        )


def tolerance_for(
    source: Source, project: Project | None, asked: Tolerance | None = None
) -> Tolerance:
    """The command's own, else the model's, else the project's."""
    shared = Tolerance(project.rtol, project.atol) if project else Tolerance()
    is_rounded = source.model is not None and rounds_activations(source.model.operators)
    return (asked or Tolerance()).over(Tolerance(source.rtol, source.atol, is_rounded), shared)


def compare(
    actual: Sequence[np.ndarray],
    expected: Sequence[np.ndarray],
    tolerance: Tolerance,
    unrounded: Sequence[np.ndarray] = (),
) -> tuple[list[str], float]:
    """What is wrong with each output that is, and the largest difference of any finite number.

    The first problem also gives a tolerance with which every output would pass, if there is one.
    `unrounded` are a sample's `float_N`.
    """
    found = _compare(actual, expected, tolerance, unrounded)
    if found[0] and (ordered := with_ties_in_order(actual, expected)) is not actual:
        again = _compare(ordered, expected, tolerance, unrounded)
        return found if again[0] else again
    return found


def _compare(
    actual: Sequence[np.ndarray],
    expected: Sequence[np.ndarray],
    tolerance: Tolerance,
    unrounded: Sequence[np.ndarray],
) -> tuple[list[str], float]:
    none_passes = "No tolerance would pass."
    if len(actual) != len(expected):
        counts = f"the model returned {len(actual)} outputs, and {len(expected)} are expected"
        return [f"{counts}. {none_passes}"], 0
    problems, numbers, is_mendable, scores = [], [], True, Scores(expected, unrounded)
    for place, pair in enumerate(zip(actual, expected, strict=True)):
        got, wanted = map(as_text, pair)
        name = f"output_{place}"
        if got.shape != wanted.shape:
            problems.append(f"{name} has shape {got.shape}, and {wanted.shape} is expected")
            is_mendable = False
        elif _dtype(got) != _dtype(wanted):
            problems.append(f"{name} holds {_dtype(got)}, and {_dtype(wanted)} is expected")
            is_mendable = False
        else:
            wrong, gaps = np.asarray(got != wanted), None
            if got.dtype.kind in "fc":
                numbers.append(floats := Floats(got, wanted))
                wrong, gaps = floats.wrong(tolerance.rtol, tolerance.atol), floats.gaps
                is_default = tolerance.rtol is None and tolerance.atol is None
                if wrong.any() and is_default and (unrounded or tolerance.is_rounded):
                    if (passes := scores.is_within_rounding(got, place)) is None:
                        passes = floats.is_within_rounding(unrounded[place] if unrounded else None)
                    wrong &= not passes
            elif got.dtype.kind in "iu" and wrong.any():
                # As Python's integers, which do not wrap around.
                gaps = np.asarray(abs(got.astype(object) - wanted.astype(object)), dtype=float)
                # Rounding may decide between two classes, and has shown that it does.
                wrong &= got != unrounded[place] if unrounded else True
            if wrong.any():
                problems.append(f"{name} {_describe(got, wanted, wrong, gaps)}")
                is_mendable &= got.dtype.kind in "fc"
    if problems:
        rtol = DEFAULT_RTOL if tolerance.rtol is None else tolerance.rtol
        atol = max((each.atol_needed(rtol) for each in numbers), default=0)
        enough = f"It would pass with --rtol {rtol!r} --atol {atol!r}."
        problems[0] += f". {enough if is_mendable and np.isfinite(atol) else none_passes}"
        if tolerance.is_rounded and not unrounded:
            problems[0] += f" {_ADD_FLOATS}"
    return problems, max((each.largest for each in numbers), default=0.0)


def as_text(array: np.ndarray) -> np.ndarray:
    """Decodes an array of bytes, and leaves any other as it is."""
    return np.char.decode(array, "utf-8", "replace") if array.dtype.kind == "S" else array


def _dtype(array: np.ndarray) -> str:
    """Without the byte order, or the length of the text."""
    return "text" if array.dtype.kind == "U" else array.dtype.name


def _describe(
    got: np.ndarray, wanted: np.ndarray, wrong: np.ndarray, gaps: np.ndarray | None
) -> str:
    flat = np.argmax(wrong if gaps is None else np.where(wrong, gaps, -1))
    at = tuple(map(int, np.unravel_index(flat, got.shape)))
    which = "first" if gaps is None or np.isinf(gaps[at]) else f"by up to {gaps[at]:.3g}"
    return (
        f"differs in {np.count_nonzero(wrong)} of {got.size} elements,"
        f" {which} at {list(at)}: {got[at].item()!r} against {wanted[at].item()!r}"
    )
