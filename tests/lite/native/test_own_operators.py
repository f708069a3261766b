"""Compiled models that call our own operators, against desktop PyTorch."""

import ctypes
import resource
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from operator_suite.run import LOADS, run_suite
from own_cases import cases, norm
from own_random import random_case
from own_suite import FORMS, write_own_suite

import selective
from selective.core.compiled import OPERATORS_VERSION, is_own

pytestmark = pytest.mark.native

KEPT = "programs/own-operators-1.ptl"


@pytest.fixture(scope="module")
def suite(own_suite):
    return own_suite


@pytest.fixture(scope="module")
def built(own_build):
    return own_build


def assert_same(results):
    assert [str(each) for each in results if each.differs] == []
    assert sum(each.verdict == "same" for each in results) > len(results) / 2


@pytest.mark.parametrize("load", LOADS)
@pytest.mark.parametrize("threads", [1, 3])
def test_they_give_the_desktops_answers(suite, built, threads, load):
    assert_same(run_suite(*suite, built.folder, threads=threads, load=load))


# Without AVX, without FMA, and without AVX-512.
@pytest.mark.parametrize(
    "processor", ["Nehalem", pytest.param("SandyBridge", marks=pytest.mark.long), "EPYC"]
)
def test_other_processors_give_them_too(suite, built, processor, require_tool):
    if built.manifest["platform"]["architecture"] != "x86_64":
        pytest.skip("these are x86-64 processors")
    emulator = [require_tool("qemu-x86_64"), "-cpu", f"{processor},check=off"]
    traces = [model for model in suite[1] if model.group == FORMS[-1]]
    assert_same(run_suite(suite[0], traces, built.folder, emulator=emulator))


@pytest.mark.long
def test_random_networks_give_them_too(build, tmp_path):
    models = write_own_suite(tmp_path, ["trace"], {f"seed_{n}": random_case(n) for n in range(100)})
    folder = build(*(tmp_path / model.file for model in models)).folder
    assert_same(run_suite(tmp_path, models, folder))


@pytest.mark.long
@pytest.mark.parametrize("option", [("--optimize", "size"), ("--part", "functionalization")])
def test_other_kinds_of_build_give_them_too(build, fixtures, option):
    models = sorted(fixtures.glob("programs/*-1.ptl"))
    printed = build(*models, *option).printed
    ending = ", functionalized" * ("--part" in option)
    assert all(f"matches {each.stem}.npz{ending}" in printed for each in models)


@contextmanager
def runner(built, path, x):
    """Through the C API, since arrays are copied on their way in and out.

    Gives a function that runs the model on the tensor, and returns the strides of its results.
    """
    library, pointer = ctypes.CDLL(built.folder / "lib/libselective_runtime.so"), ctypes.c_void_p

    def call(name, *arguments, returns=pointer):
        function = library[f"selective_{name}"]
        function.restype = returns
        result = function(*arguments)
        return pointer(result) if returns is pointer else result

    def run():
        result = call("model_run", model, b"forward", ctypes.byref(given), size(1))
        strides = []
        for place in range(call("value_length", result, returns=ctypes.c_int64)):
            tensor, rank = call("value_item", result, size(place)), size()
            start = call("tensor_strides", tensor, ctypes.byref(rank))
            strides.append(numbers.from_address(start.value)[: rank.value])
            call("value_free", tensor)
        call("value_free", result)
        return strides

    numbers, size = ctypes.c_int64 * 4, ctypes.c_size_t
    layout = (numbers(*x.shape), numbers(*x.stride()), size(x.dim()))
    given = call("tensor_borrow", 6, *layout, pointer(x.data_ptr()), size(x.nbytes), None, None)
    model = call("model_load", bytes(path))
    yield run
    call("value_free", given)
    call("model_free", model)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_results_have_pytorchs_strides(suite, built, form, layout):
    def telling(tensor, strides):
        return [step for size, step in zip(tensor.shape, strides, strict=True) if size > 1]

    for name, case in cases().items():
        x = next(case.inputs(False))
        x = x.contiguous(memory_format=layout) if x.dim() == 4 else x
        if (expected := case.answer(x)) is not None:
            with runner(built, suite[0] / f"models/{name}.{form}.ptl", x) as run:
                found = run()
            actual = [telling(*each) for each in zip(expected, found, strict=True)]
            assert (name, actual) == (name, [telling(each, each.stride()) for each in expected])


def test_a_model_of_version_1_still_runs_and_a_newer_one_is_refused(built, fixtures, with_version):
    built.assert_matches(fixtures / KEPT, (fixtures / KEPT).with_suffix(".npz"))
    newer = with_version(fixtures / KEPT, OPERATORS_VERSION + 1)
    with pytest.raises(selective.SelectiveError, match=f"version {OPERATORS_VERSION + 1} of"):
        selective.open_runtime(built.folder).load(newer.read_bytes())


def test_a_scripted_model_needs_no_more(built, export, tmp_path):
    layers = (torch.nn.Conv2d(3, 8, 3), norm(8), torch.nn.ReLU(True), torch.nn.Conv2d(8, 4, 1))
    x = np.random.default_rng(0).normal(size=(2, 3, 9, 10)).astype(np.float32)
    model, sample = export("scripted", torch.nn.Sequential(*layers), x)
    selective.compile_model(model, tmp_path / "compiled.ptl")
    called = selective.read_inputs([tmp_path / "compiled.ptl"]).selection.operators
    assert all(map(is_own, called))
    built.assert_matches(tmp_path / "compiled.ptl", sample)


def test_a_wrong_dtype_is_refused(suite, built):
    model = selective.open_runtime(built.folder).load(suite[0] / f"models/dense.{FORMS[-1]}.ptl")
    with model, pytest.raises(selective.VerificationError, match=r"Double|float64"):
        model(np.zeros((1, 5, 9, 9)))


def test_a_steady_run_takes_no_fresh_memory(suite, built):
    path, faults = suite[0] / f"models/pooling.{FORMS[-1]}.ptl", []
    with runner(built, path, x := torch.ones(1, 3, 400, 400)) as run:
        for _ in range(5):
            faults.append(resource.getrusage(resource.RUSAGE_SELF).ru_minflt)
            assert run()[0][-1] == 1
    # One activation alone has more pages than the limit.
    assert faults[-1] - faults[-2] < x.nbytes / resource.getpagesize()
