"""The one rule for whether floating values are the expected ones, at any scale.

docs/reference/samples.md gives it in words.
"""

from __future__ import annotations

from collections.abc import Sequence
from decimal import ROUND_CEILING, Context

import numpy as np

DEFAULT_RTOL = 1e-3
_LEAST_RTOL = 1e-5

# Shares of the output's scale. A value near zero is a sum of larger ones, and has their error.
_DEFAULT_ATOL = 1e-4
_EXCESS_OVERALL = 1e-4
# Desktop PyTorch's own worst error on whisper-tiny, against float64, is 0.6% of the scale.
_EXCESS_ANYWHERE = 2e-2

# The least that each of the three bounds may be, in steps of the dtype. Half precision needs them.
_RTOL_STEPS, _OVERALL_STEPS, _ANYWHERE_STEPS = 2, 4, 40
_BFLOAT16_STEP = 2.0**-7

_NEGLIGIBLE_PROBABILITY = 1e-5

# Where activations are rounded to int8, two right answers are as far apart as each is from the
# unrounded one. These are multiples of PyTorch's own distance from that, overall and anywhere.
_NOISE_OVERALL, _NOISE_ANYWHERE = 2, 4
# Shares of the scale, where that distance is not known, or is of too few values to go by.
_ROUNDED_OVERALL, _ROUNDED_ANYWHERE = 0.05, 0.5

ENOUGH_VALUES = 32
"""Fewer say too little of how large the error of rounding is."""


class Floats:
    """Two floating or complex arrays of one shape and dtype."""

    def __init__(self, got: np.ndarray, wanted: np.ndarray) -> None:
        self._got, self._wanted = got, wanted
        wide = wanted.astype(np.result_type(wanted, np.float64))
        finite = np.isfinite(got) & np.isfinite(wanted)
        same = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
        with np.errstate(all="ignore"):
            self._sizes = np.where(finite, np.abs(wide), 0)
            # Infinite where a NaN or an infinity is not matched.
            self.gaps = np.where(finite, np.abs(got - wide), np.where(same, 0, np.inf))
        self.largest = float(self.gaps[finite].max(initial=0))

    def wrong(self, rtol: float | None, atol: float | None) -> np.ndarray:
        """Which elements are too far off. With `rtol` or `atol`, NumPy's formula decides."""
        if not self.gaps.any():
            return np.zeros(self.gaps.shape, bool)
        with np.errstate(all="ignore"):
            if rtol is None and atol is None:
                wrong = self._wrong_by_default()
            else:
                rtol = DEFAULT_RTOL if rtol is None else rtol
                bound = _DEFAULT_ATOL * self._scale() if atol is None else atol
                # NumPy rounds to the arrays' own precision, which decides cases on the border.
                close = np.isclose(self._got, self._wanted, rtol, bound, equal_nan=True)
                wrong = ~close & (self._excess(rtol) > bound)
        return np.asarray(wrong | np.isinf(self.gaps))

    def is_within_rounding(self, unrounded: np.ndarray | None) -> bool:
        """For a model that rounds its activations to int8."""
        if np.isinf(self.gaps).any():
            return False
        is_few = self.gaps.size < ENOUGH_VALUES
        if unrounded is not None:
            ours, noise = (Floats(each, unrounded).gaps for each in (self._got, self._wanted))
            ours, noise = (np.where(np.isfinite(noise), each, 0) for each in (ours, noise))
            is_close = _rms(ours) <= _NOISE_OVERALL * _rms(noise)
            if is_close and ours.max() <= _NOISE_ANYWHERE * noise.max():
                return True
            if not is_few:
                return False
        with np.errstate(all="ignore"):
            scale = np.median(self._sizes) if is_few else self._scale()
            shares = np.where(self.gaps > 0, self.gaps / scale, 0)
        return _rms(shares) <= _ROUNDED_OVERALL and bool(shares.max() <= _ROUNDED_ANYWHERE)

    def atol_needed(self, rtol: float) -> float:
        """Rounded up to two digits."""
        with np.errstate(all="ignore"):
            excess = float(self._excess(rtol).max(initial=0))
        return float(Context(2, ROUND_CEILING).create_decimal_from_float(excess))

    def _excess(self, rtol: float) -> np.ndarray:
        return np.asarray(self.gaps - rtol * self._sizes)

    def _wrong_by_default(self) -> np.ndarray:
        both = np.stack([self._got, self._wanted])
        step = _BFLOAT16_STEP if _was_bfloat16(both) else float(np.finfo(both.dtype).eps)
        if _are_whole(both, step):
            return np.asarray(self.gaps > 0)
        excess = self._excess(max(self._rtol(), _RTOL_STEPS * step)) - self._negligible()
        shares = np.where(excess > 0, excess / self._scale(), 0)
        if _rms(shares) > max(_EXCESS_OVERALL, _OVERALL_STEPS * step):
            return np.asarray(shares > 0)
        return np.asarray(shares > max(_EXCESS_ANYWHERE, _ANYWHERE_STEPS * step))

    def _rtol(self) -> float:
        """Less for values so close together that a constant would pass for them."""
        finite = np.isfinite(self._got) & np.isfinite(self._wanted)
        if np.count_nonzero(finite) < 4 or self._wanted.dtype.kind == "c":
            return DEFAULT_RTOL
        width = max(np.ptp(self._got[finite]), np.ptp(self._wanted[finite]))
        share = width / 10 / self._sizes.max() if width else DEFAULT_RTOL
        return float(np.clip(share, _LEAST_RTOL, DEFAULT_RTOL))

    def _negligible(self) -> float:
        """What underflow may take, and what does not count beside the largest probability."""
        wanted = self._wanted
        # Some kernels flush float32's subnormal numbers to zero. Those of float16 are in use.
        underflow = max(np.finfo(np.float32).tiny, np.finfo(wanted.dtype).smallest_subnormal)
        are_probabilities = wanted.dtype.kind == "f" and 0 <= wanted.min() <= wanted.max() <= 1
        largest = float(wanted.max()) if are_probabilities else 0
        return float(underflow) + _NEGLIGIBLE_PROBABILITY * largest

    def _scale(self) -> np.ndarray:
        """The width of the narrowest range that holds a quarter of the expected values.

        For normal values that is 0.64 standard deviations. Outliers, masks and a common offset do
        not widen it, as they would a maximum or a mean.
        """
        values, counts = np.unique(self._wanted.real[self._sizes > 0], return_counts=True)
        # A mask's one value would narrow it to nothing.
        counts[counts > max(1, counts.sum() / 10)] = 0
        values = values.astype(np.float64).repeat(counts)
        quarter = len(values) // 4
        spread = (values[quarter:] - values[:-quarter]).min() if quarter else 0.0
        # A column of scores beside columns of pixels has a scale of its own.
        scale, shape = np.asarray(spread), self._sizes.shape
        for axis, length in enumerate(shape):
            if self._sizes.size >= 4 * length:
                others = tuple(each for each in range(len(shape)) if each != axis)
                scale = np.minimum(scale, self._sizes.max(others, keepdims=True))
        # But a channel that a ReLU left at zero still has the rounding of the others.
        return np.asarray(np.maximum(scale, spread / 1000))


class Scores:
    """The outputs that are a few rows, as of scores, in a model that rounds activations to int8.

    A row's error can be mostly a shift of all of it. That is one draw, and PyTorch's can be small
    by chance, so the shift is judged apart. PyTorch's error is that of all outputs of one shape.
    """

    def __init__(self, expected: Sequence[np.ndarray], unrounded: Sequence[np.ndarray]) -> None:
        self._unrounded = unrounded
        self._noise = {
            place: self._errors(pair[0], place)
            for place, pair in enumerate(zip(expected, unrounded, strict=False))
            if all(map(_are_scores, pair))
        }

    def is_within_rounding(self, got: np.ndarray, place: int) -> bool | None:
        """None for any other output."""
        if place not in self._noise or not _are_scores(got):
            return None
        alike = (each for n, each in self._noise.items() if self._unrounded[n].shape == got.shape)
        overall, anywhere, shifts = np.array(list(alike)).T
        usual, scores = max(self._noise[place][0], _rms(overall)), self._unrounded[place]
        # What the scores have in common is off by a like share of itself.
        shift = shifts.max() + usual * _rms(scores.astype(float)) / scores.std(dtype=float)
        bounds = _NOISE_OVERALL * usual, _NOISE_ANYWHERE * anywhere.max(), _NOISE_ANYWHERE * shift
        return bool(np.less_equal(self._errors(got, place), bounds).all())

    def _errors(self, array: np.ndarray, place: int) -> tuple[float, float, float]:
        """Overall and anywhere without the shifts, and the largest shift, in the scores' spread."""
        scores = self._unrounded[place]
        gaps = (array.astype(float) - scores) / scores.std(dtype=float)
        shifts = gaps.mean(-1, keepdims=True)
        return _rms(gaps - shifts), float(abs(gaps - shifts).max()), float(abs(shifts).max())


def _are_scores(array: np.ndarray) -> bool:
    width = array.shape[-1] if array.ndim and array.dtype.kind == "f" else 0
    has_few_rows = width >= ENOUGH_VALUES and 0 < array.size < ENOUGH_VALUES * width
    return has_few_rows and bool(np.isfinite(array).all() and array.std(dtype=float))


def _rms(array: np.ndarray) -> float:
    return float(np.sqrt(np.mean(array**2)))


def _are_whole(array: np.ndarray, step: float) -> bool:
    """Whether these are ids or counts, and not numbers too large to have a fraction."""
    return bool(((array == array.round()) & (abs(array) < 1 / (8 * step))).all())


def _was_bfloat16(array: np.ndarray) -> bool:
    """Whether this was widened from bfloat16, which NumPy lacks.

    Small integers and the 256 levels of an image fit in bfloat16 too, but they use the last bit
    of its fraction with one exponent only. A few values cannot show that, so fractions decide.
    """
    if array.dtype != np.float32:
        return False
    bits = array.ravel().view(np.uint32)
    if (bits & 0xFFFF).any():
        return False
    exponents = np.unique(bits[bits & 0x10000 != 0] >> 23 & 0xFF)
    return len(exponents) >= 3 or (array.size <= 32 and not _are_whole(array, 2.0**-23))
