"""Verifying a model that rounds its activations to int8."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selective.builds.tolerance import Tolerance, compare
from selective.core.errors import InputError
from selective.read.samples import unrounded_outputs


def answers(seed, noise):
    """The unrounded one, and two that were rounded apart from each other."""
    exact, *errors = np.random.default_rng(seed).normal(size=(3, 20, 50)).astype(np.float32)
    return exact, *(exact + noise * each for each in errors)


def passes(actual, expected, floats=None, **tolerance):
    return not compare(
        [actual], [expected], Tolerance(**tolerance), [floats] * (floats is not None)
    )[0]


@given(st.integers(0, 1000), st.sampled_from([1e-3, 1e-2, 0.2]))
def test_an_error_like_pytorchs_own_passes_and_a_larger_one_fails(seed, noise):
    exact, theirs, ours = answers(seed, noise)
    assert passes(ours, theirs, exact)
    assert not passes(ours, theirs)
    assert not passes(ours * (1 + 4 * noise), theirs, exact)
    ours[3, 4] += 30 * noise
    assert not passes(ours, theirs, exact)


def test_a_nan_or_a_stated_tolerance_is_not_excused():
    exact, theirs, ours = answers(0, 0.1)
    assert not passes(ours, theirs, exact, atol=1e-3)
    ours[0, 0] = np.nan
    assert not passes(ours, theirs, exact, is_rounded=True)


def test_without_floats_only_a_little_passes_and_the_message_asks_for_them():
    _, theirs, ours = answers(0, 0.01)
    assert passes(ours, theirs, is_rounded=True)
    (problem,), _ = compare([ours * np.float32(1.05)], [theirs], Tolerance(is_rounded=True))
    assert "float_0" in problem


def test_a_class_may_be_either_answers():
    theirs, exact = np.array([1, 2]), np.array([1, 3])
    assert passes(np.array([1, 3]), theirs, exact)
    assert not passes(np.array([1, 4]), theirs, exact)


@pytest.mark.parametrize(
    "floats", [{"float_1": [1.0]}, {"float_0": [1.0, 2.0]}, {"float_0": ["a"]}]
)
def test_floats_must_be_like_the_outputs(tmp_path, floats):
    np.savez(tmp_path / "sample.npz", output_0=[1.0], **floats)
    with pytest.raises(InputError, match="a float_N like each output_N"):
        unrounded_outputs(tmp_path / "sample.npz")


def test_a_run_of_scores_is_not_judged_by_one_tokens_shift():
    random = np.random.default_rng(0)
    floats = list(random.normal(-30, 4, (6, 1, 2000)))

    def noisy(shifts):
        pairs = zip(floats, shifts, strict=True)
        return [each + shift + random.normal(0, 0.1, each.shape) for each, shift in pairs]

    expected, ours = noisy([0, 0.6, 0.1, -0.5, 0.2, 0]), noisy([0.6, 0, 0.3, 0.4, -0.2, 0.1])
    assert compare(ours, expected, Tolerance(), floats)[0] == []
    # Nor does a large shift hide an error among that token's scores.
    noisier = floats[1] + random.normal(0, 0.4, floats[1].shape)
    for wrong in (noisier, ours[1] * 1.1, ours[1] + 8, ours[2]):
        (problem,) = compare([ours[0], wrong, *ours[2:]], expected, Tolerance(), floats)[0]
        assert problem.startswith("output_1 differs")


@given(st.integers(0, 1000), st.sampled_from([(1, 2000), (4, 2000), (1, 256)]))
def test_one_calls_scores_are_not_judged_by_a_shift_that_was_small_by_chance(seed, shape):
    """The figures are those of distilgpt2's next token."""
    random = np.random.default_rng(seed)
    exact = random.normal(-60, 2.5, shape)
    theirs, ours = (exact + shift + random.normal(0, 0.08, exact.shape) for shift in (-0.05, 1.9))
    assert passes(ours, theirs, exact)
    one_wrong = ours + 2 * (np.arange(shape[1]) == 7)
    noisier = exact + random.normal(0, 0.25, exact.shape)
    assert not passes(ours + 10, theirs, exact)
    for wrong in (ours * 1.15, one_wrong, noisier, np.roll(ours, 1)):
        assert not passes(wrong, theirs, exact)
        # Nor can it hide behind a large shift of PyTorch's.
        assert not passes(wrong, theirs + 3, exact)


@pytest.mark.parametrize(("rows", "shift"), [(1, 0.1), (40, 0.04)])
def test_a_wide_embedding_may_not_be_shifted(rows, shift):
    exact, *errors = np.random.default_rng(0).normal(size=(3, rows, 1024))
    theirs, ours = (exact + 0.02 * each for each in errors)
    assert passes(ours, theirs, exact)
    assert not passes(ours + shift, theirs, exact)
