"""`selective.open_runtime`."""

import copy
import ctypes
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import selective
from selective import InputError, ToolError, VerificationError

pytestmark = pytest.mark.native
ONE = np.ones(1, "float32")
DTYPES = st.sampled_from(["?", "u1", "i1", "i2", ">i4", "i8", "f2", "f4", ">f8", "c8", "c16", "u8"])


@pytest.fixture(scope="module")
def runtime(built):
    return selective.open_runtime(str(built))


@pytest.fixture(scope="module")
def probe(runtime, models):
    return runtime.load(models / "probe.ptl")


@pytest.mark.parametrize("name", ["mobilenet_v2.npz", "samples/mobilenet_v2.unseen.npz"])
def test_it_gives_pytorchs_outputs(runtime, fixtures, name):
    sample = np.load(fixtures / name)
    with runtime.load((fixtures / "mobilenet_v2.ptl").read_bytes()) as model:
        np.testing.assert_allclose(model(sample["input_0"]), sample["output_0"], atol=1e-3)


@given(array=arrays(DTYPES, array_shapes(min_dims=0, min_side=0, max_dims=4)))
def test_every_array_comes_back_as_it_went(probe, array):
    for given_array in (array, array.T, array[..., ::-2] if array.ndim else array):
        result = probe.same(given_array)
        assert (result.shape, result.dtype.name) == (given_array.shape, array.dtype.name)
        np.testing.assert_array_equal(result, given_array)


def test_plain_values_and_defaults(probe):
    rows, named, pair, nothing, none = probe.nested([[1, 2], []], {"é\0": ONE}, (True, 0.5))
    assert (rows, named, pair, nothing, none) == ([[1, 2], []], {"é\0": 1}, (True, 0.5), [], None)
    assert (probe(ONE), probe(ONE, np.int8(5)), probe.run("unusual")) == (2, 5, {0.5: 1})
    assert probe.turned(np.array([[1, 2], [3, 4]], "float32")).tolist() == [[1, 3], [2, 4]]


def test_a_model_is_loaded_once_and_threads_take_turns(runtime, models):
    model = runtime.load(models / "probe.ptl")
    with ThreadPoolExecutor(4) as pool:
        totals = [total[0] for total in pool.map(model.accumulate, [ONE] * 200)]
    assert sorted(totals) == list(range(1, 201))


@pytest.mark.parametrize("name", ["probe.ptl", "flat_probe.ptl"])
def test_a_model_describes_itself(runtime, models, name):
    model = runtime.load(models / name)
    assert model.extra_files["labels.txt"].startswith(b"cat")
    assert model.methods["forward"] == "(x: Tensor, times: int = 2, label: str = 'a') -> Tensor"
    assert model.methods["nested"] == (
        "(rows: List[List[int]], named: Dict[str, Tensor], pair: Tuple[bool, float])"
        " -> Tuple[List[List[int]], Dict[str, Tensor], Tuple[bool, float], List[float], None]"
    )
    assert hasattr(model, "weight") and not hasattr(model, "backward")


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda model: model(object()), InputError, "type object"),
        (lambda model: model(np.array(["a"])), InputError, "array of"),
        (lambda model: model(ONE, 2**63), InputError, "64 bits"),
        (lambda model: model.run("forward\0", ONE), InputError, "NUL"),
        (lambda model: model([1.0]), VerificationError, "argument 'x' has a value of the wrong"),
        (lambda model: model({(1,): 1}), VerificationError, "hash"),
        (lambda model: model(), VerificationError, "'x' is missing"),
        (lambda model: model.run("backward"), VerificationError, "not defined"),
        (lambda model: model(ONE.astype("complex64")), VerificationError, "not selected"),
        (copy.copy, TypeError, "cannot be copied"),
    ],
)
def test_mistakes_are_errors(probe, call, error, text):
    with pytest.raises(error, match=text):
        call(probe)


def test_a_closed_or_missing_model_and_bad_counts_are_errors(runtime, models):
    with runtime.load(models / "probe.ptl") as model:
        weight = model.weight
    model.close()
    with pytest.raises(InputError, match="closed"):
        weight()
    with pytest.raises(VerificationError, match=r"none\.ptl.*No such file"):
        runtime.load("none.ptl")
    for count in (0, -1, 10**6, 2**32 + 1, "2"):
        with pytest.raises(InputError, match="threads"):
            runtime.set_threads(count)


def test_two_builds_are_held_at_once_even_from_one_folder(built, mobilenet, models, tmp_path):
    runtimes = []
    for folder in (built, mobilenet.folder):
        shutil.copytree(folder, tmp_path / "build", dirs_exist_ok=True)
        runtimes.append(selective.open_runtime(tmp_path / "build"))
    assert runtimes[0].load(models / "android_api_module.ptl").eqInt(3) == 3
    with pytest.raises(VerificationError, match="not selected"):
        runtimes[1].load(models / "android_api_module.ptl")
    assert runtimes[1].built_from == {
        "pytorch_version": "2.6.0",
        "mode": "traced",
        "models": [mobilenet.manifest["models"]["mobilenet_v2.ptl"]["fingerprint"]],
    }


def test_it_needs_no_torch(built, models):
    script = (
        "import selective, sys; model = selective.open_runtime(sys.argv[1]).load(sys.argv[2]);"
        "print(model.weight(), 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, built, models / "probe.ptl"])
    assert printed == b"[0. 1. 2. 3.] False\n"


def test_nothing_is_leaked(runtime, models):
    class Usage(ctypes.Structure):
        _fields_ = (("others", ctypes.c_size_t * 7), ("used", ctypes.c_size_t * 3))

    usage = ctypes.CDLL(None).mallinfo2
    usage.restype = Usage

    def used_after(rounds):
        for _ in range(rounds):
            model = runtime.load(models / "flat_probe.ptl")
            model.nested([[1]], {"a": np.ones(999, "float32")}, (True, 0.5))
            with pytest.raises(InputError):
                model(np.ones(999), object())
        return usage().used[0]

    before = used_after(20)
    assert used_after(200) - before < 200 * 1000


def test_a_run_that_lacks_memory_is_the_machines_failure(runtime, built, models, run_cli, tmp_path):
    with pytest.raises(ToolError, match="out of memory"):
        runtime.load(models / "stateful.ptl")(ONE)
    np.savez(tmp_path / "one.npz", input_0=ONE)
    ended = run_cli("run", built, models / "stateful.ptl", tmp_path / "one.npz")
    assert ended.code == 3 and "out of memory" in ended.err
