"""The comparison of outputs: what it lets through, what it catches, and what it says."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from selective.builds.tolerance import Tolerance, compare

pytestmark = pytest.mark.filterwarnings("error")
NORMAL, NOISE = np.random.default_rng(0).standard_normal((2, 200, 50), dtype=np.float32)
NEAR_ZERO = np.unravel_index(np.argmin(abs(NORMAL[:, 45:])), (200, 5))
NEAR_ZERO = (NEAR_ZERO[0], NEAR_ZERO[1] + 45)
seeded = settings(derandomize=True, deadline=None, max_examples=150)


def problems(actual, expected, tolerance=None):
    return compare([np.asarray(actual)], [np.asarray(expected)], tolerance or Tolerance())[0]


def shifted(array, by, at=NEAR_ZERO):
    array = array.copy()
    array[at] += by
    return array


def with_columns(count, values):
    return np.where(np.arange(50) < count, values, NORMAL).astype(np.float32)


def as_bfloat16(array):
    return ((array.view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32)


def advice(problem):
    return Tolerance(*map(float, re.search(r"--rtol (\S+) --atol (\S+)\.$", problem).groups()))


@pytest.mark.parametrize("scale", [1e-8, 1, 1e3, 1e8])
def test_a_few_values_near_zero_may_have_the_error_of_their_neighbours(scale):
    expected = NORMAL * np.float32(scale)
    actual = shifted(expected, 2e-3 * scale)
    assert not problems(actual, expected)
    for explicit in (Tolerance(1e-3, 1e-4 * scale), Tolerance(rtol=1e-3), Tolerance(atol=0)):
        assert problems(actual, expected, explicit)


def test_a_large_output_may_have_a_longer_tail_of_errors():
    large = np.tile(NORMAL, (4, 1))
    assert not problems(shifted(large, 8e-3), large)
    assert problems(shifted(NORMAL, 8e-3), NORMAL)
    assert problems(np.tile(shifted(NORMAL, 8e-3), (4, 1)), large)
    assert problems(shifted(large, 0.03), large)


def test_the_allowance_is_not_for_an_error_everywhere():
    assert problems(NORMAL + np.float32(2e-3), NORMAL)


OUTPUTS = {
    "normal": NORMAL,
    "offset": with_columns(45, NORMAL - 100),
    "outliers": with_columns(2, NOISE * 1e6),
    "mostly masked": with_columns(45, -1e9),
    "half masked": with_columns(25, -1e9),
    "masked by adding": with_columns(45, NORMAL - 1e4),
    "masked twice": with_columns(40, np.where(NOISE > 0, -1e4, -2e4)),
    "infinite": with_columns(45, -np.inf),
    "lowest": with_columns(45, np.finfo(np.float32).min),
    "boxes and scores": with_columns(45, NOISE * 300),
}


@pytest.mark.parametrize("name", ["outliers", "mostly masked", "masked by adding", "infinite"])
def test_masks_and_outliers_do_not_take_the_allowance_away(name):
    assert not problems(shifted(OUTPUTS[name], 1e-3), OUTPUTS[name])


@pytest.mark.parametrize("expected", OUTPUTS.values(), ids=OUTPUTS)
def test_real_faults_are_caught(expected):
    assert problems(shifted(expected, 0.03), expected)
    assert problems(shifted(expected, np.nan), expected)
    assert problems(expected.T.reshape(expected.shape), expected)
    assert problems(expected * np.where(np.arange(50) < 45, 1, 1.01), expected)


def test_small_outputs_get_no_scale_from_an_outlier():
    assert problems([0.51, 1e6], [0.5, 1e6])
    assert problems([0.51, 0.2, 1e6, -1e6], [0.5, 0.2, 1e6, -1e6])
    assert problems(0.505, 0.5)


@pytest.mark.parametrize(
    ("narrow", "rounding", "fault"),
    [(lambda array: array.astype(np.float16), 1e-3, 1.01), (as_bfloat16, 8e-3, 1.1)],
)
def test_half_precision_gets_more_room(narrow, rounding, fault):
    assert not problems(narrow(NORMAL + NOISE * np.float32(rounding)), narrow(NORMAL))
    assert problems(NORMAL + NOISE * np.float32(rounding), NORMAL)
    assert problems(narrow(NORMAL * np.float32(fault)), narrow(NORMAL))


def test_whole_numbers_are_not_taken_for_bfloat16():
    levels = np.arange(256, dtype=np.float32)
    assert problems(shifted(levels, 1, at=200), levels)


def softmax(logits):
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


# Each is the last step of a network, and the shape of the sums that go into it.
HEADS = {
    "logits": (lambda x: x, (4, 1000)),
    "two logits": (lambda x: x, (1, 2)),
    "scalar": (lambda x: x, ()),
    "relu": (lambda x: np.maximum(x - 1, 0), (4, 2048)),
    "flat softmax": (lambda x: softmax(x / 3), (1, 50_000)),
    "peaked softmax": (lambda x: softmax(x * 20), (8, 1000)),
    "nearly constant": (lambda x: 3 + x / 2000, (1, 10)),
    "sigmoid": (lambda x: 1 / (1 + np.exp(8 - 4 * x)), (64, 64)),
    "complex": (lambda x: x[0] + 1j * x[1], (2, 100)),
}
SCALES = [10.0**power for power in range(-8, 9, 2)]


def network(head, seed, dtype):
    """In float64 and in float32, its sums are rounded differently."""
    finish, shape = HEADS[head]
    weights = np.random.default_rng(seed).standard_normal((*shape, 64), dtype=np.float32) / 8
    return finish(weights.astype(dtype) @ NOISE.ravel()[:64].astype(dtype))


def mutants(right, other):
    yield from (other, right * 0, right * 1.01, -right)
    if right.size > 1:
        yield from (np.full_like(right, right.mean()), np.roll(right, 1))


@pytest.mark.parametrize("head", HEADS)
def test_at_any_scale_rounding_passes_and_mutants_fail(head):
    right, other = network(head, 1, "f4"), network(head, 2, "f4")
    exact = network(head, 1, "f8")
    for scale in SCALES:
        expected = (exact * scale).astype(right.dtype)
        assert not problems(right * np.float32(scale), expected)
        for mutant in mutants(right, other):
            mutant = mutant * np.float32(scale)
            assert problems(mutant, expected) and problems(expected, mutant)
            assert problems(mutant, expected, Tolerance(rtol=1e-5))


@pytest.mark.parametrize("mask", [-np.inf, -1e9, -1e4, np.finfo("f4").min, 1e9, np.nan])
@pytest.mark.parametrize("unmasked", [1, 3, 500, 999])
def test_a_mask_hides_no_fault_in_the_values_beside_it(mask, unmasked):
    def masked(values):
        return np.where(np.arange(1000) < unmasked, values, mask).astype("f4")

    right, other = network("logits", 1, "f4"), network("logits", 2, "f4")
    for scale in (1e-8, 1e-3, 1):
        expected = masked(network("logits", 1, "f8") * scale)
        assert not problems(masked(right * scale), expected)
        assert all(problems(masked(each * scale), expected) for each in mutants(right, other))


@pytest.mark.parametrize("dtype", ["i8", "f4", "f8"])
@pytest.mark.parametrize("ids", [7, 49_999, [3, 250, 17], range(30_000, 50_000)], ids=str)
def test_class_ids_off_by_one_fail_even_as_floats(dtype, ids):
    ids = np.array(ids, dtype)
    assert problems(ids + 1, ids)


def test_zeros_have_no_scale_of_their_own():
    assert not problems(np.float32([0, -0.0]), np.float32([-0.0, 0]))
    (problem,) = problems(np.float32([0, 1e-9]), np.float32([0, 0]))
    assert not problems(np.float32([0, 1e-9]), np.float32([0, 0]), advice(problem))
    dead_channel = np.where(np.arange(50) == 3, 0, NORMAL)
    assert not problems(shifted(dead_channel, 1e-6, at=(0, 3)), dead_channel)


def test_a_constant_with_rounding_errors_passes_for_itself():
    assert not problems(1 + NORMAL * np.float32(1e-6), 1 + NOISE * np.float32(1e-6))
    assert not problems(np.full(9, 2.501), np.full(9, 2.5))


def test_underflow_and_the_tail_of_a_distribution_are_no_faults():
    assert not problems(np.float32([5, 0]), np.float32([5, 1e-40]))
    assert not problems(np.float32([0.9, 0.1, 1.01e-12]), np.float32([0.9, 0.1, 1e-12]))
    assert problems(np.float32([0.9, 0.1, 2e-4]), np.float32([0.9, 0.1, 1e-4]))


def test_a_half_precision_softmax_and_scalar_keep_to_their_precision():
    right, other = (network("flat softmax", seed, "f4") for seed in (1, 2))
    for narrow in (np.float16, as_bfloat16):
        assert not problems(narrow(right * np.float32(1.001)), narrow(right))
        assert problems(narrow(other), narrow(right)) and problems(narrow(right * 0), narrow(right))
        scalar, next_to_it, far = map(narrow, np.float32([[0.30175], [0.3018], [0.32]]))
        assert not problems(next_to_it, scalar) and problems(far, scalar)


def test_the_byte_order_and_the_length_of_text_are_no_part_of_a_dtype():
    assert not problems(NORMAL, NORMAL.astype(">f4"))
    assert not problems(NORMAL * np.float32(1.0001), NORMAL.astype(">f4"))
    assert not problems(np.array("cat"), np.array("cat", "U9"))


def test_settings_are_layered_by_field():
    layered = Tolerance(atol=0).over(Tolerance(), Tolerance(0.1, 0.2), Tolerance(0.3, 0.4))
    assert layered == Tolerance(0.1, 0)
    assert Tolerance().over(Tolerance()) == Tolerance()


def test_a_failure_gives_the_count_the_largest_and_what_would_pass():
    found = compare([np.array([[1, 2.25, 3.5]])], [np.array([[1.0, 2, 3]])], Tolerance(0, 0.1))
    message = "output_0 differs in 2 of 3 elements, by up to 0.5 at [0, 2]: 3.5 against 3.0."
    assert found == ([f"{message} It would pass with --rtol 0 --atol 0.5."], 0.5)


def test_the_advice_also_covers_outputs_that_passed_by_their_scale():
    actual = [np.array(1.01), shifted(NORMAL * 1000, 1)]
    expected = [np.array(1.0), NORMAL * 1000]
    (problem,), _ = compare(actual, expected, Tolerance())
    assert not compare(actual, expected, advice(problem))[0]


@pytest.mark.parametrize(
    ("actual", "expected", "problem"),
    [
        ([1.0], [1.0, 1.0], "returned 1 outputs, and 2"),
        ([[1.0]], [1.0], "has shape (1,), and () is expected"),
        ([1.0], [1], "holds float64, and int64 is expected"),
        ([1.0], [np.float32(1)], "holds float64, and float32 is expected"),
        ([np.float16(1)], [np.float32(1)], "holds float16, and float32 is expected"),
        ([np.float32(1)], [np.complex64(1)], "holds float32, and complex64 is expected"),
        ([np.int32(1)], [1], "holds int32, and int64 is expected"),
        ([np.uint8(1)], [np.int8(1)], "holds uint8, and int8 is expected"),
        (["1"], [1], "holds text, and int64 is expected"),
        ([[5, np.nan]], [[1.0, 1.0]], "2 of 2 elements, first at [1]: nan against 1.0"),
        ([-np.inf], [np.inf], "-inf against inf"),
        ([np.uint8([1, 0])], [np.uint8([2, 9])], "by up to 9 at [1]: 0 against 9"),
        ([2**62], [2**62 + 1], "by up to 1 at []"),
        ([True], [False], "True against False"),
        (["cat"], [b"dog"], "'cat' against 'dog'"),
        ([1.0, 1], [1.5, 2], "1.0 against 1.5"),
    ],
)
def test_says_when_no_tolerance_would_pass(actual, expected, problem):
    found, _ = compare([*map(np.array, actual)], [*map(np.array, expected)], Tolerance())
    assert problem in found[0]
    assert found[0].endswith("No tolerance would pass.")


@st.composite
def pairs(draw):
    dtype = draw(st.sampled_from(["f2", "f4", "f8", "c8"]))
    shape = draw(st.sampled_from([(), (0,), (0, 3), (5,), (4, 6)]))
    expected = draw(arrays(dtype, shape))
    with np.errstate(all="ignore"):
        near = np.asarray(expected * (1 + draw(st.floats(-3e-3, 3e-3))), dtype)
    return draw(st.just(near) | arrays(dtype, shape)), expected


@seeded
@given(pairs(), st.sampled_from([Tolerance(), Tolerance(0, 0), Tolerance(2e-3, 1e-6)]))
def test_what_numpy_calls_close_passes_and_advice_is_true(pair, tolerance):
    found = problems(*pair, tolerance)
    if tolerance != Tolerance():
        with np.errstate(all="ignore"):
            assert not (found and np.allclose(*pair, tolerance.rtol, tolerance.atol, True))
    if found and "--atol" in found[0]:
        assert not problems(*pair, advice(found[0]))
    assert not problems(pair[0], pair[0], tolerance)
