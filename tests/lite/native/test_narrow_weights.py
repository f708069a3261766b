"""Narrow weights on a real runtime. The quick cases share the build of test_own_operators.py."""

import subprocess
import zipfile

import numpy as np
import pytest
import torch
from narrow_cases import CASES, distance
from narrow_suite import QUICK, write_narrow_models

import selective
from selective.builds.tolerance import Tolerance, compare

pytestmark = pytest.mark.native


@pytest.fixture(scope="module", params=["quick", pytest.param("all", marks=pytest.mark.long)])
def made(request, build, tmp_path_factory):
    """A build, and its models."""
    if request.param == "quick":
        return request.getfixturevalue("own_build"), request.getfixturevalue("narrow_models")
    models = write_narrow_models(tmp_path_factory.mktemp("narrow"))
    return build(*(path for path, _ in models.values())), models


def sample_of(path):
    """Its input, its outputs and its floats."""
    with np.load(path.with_suffix(".npz")) as arrays:
        groups = ([arrays[key] for key in arrays if kind in key] for kind in ("output", "float"))
        return arrays["input_0"], *groups


def as_list(result):
    return list(result) if isinstance(result, tuple) else [result]


def test_they_verify_with_no_flag(made, run_cli):
    built, models = made
    for name in models:
        assert f"{name}.ptl: matches {name}.npz" in built.printed
    for path in (models["tokens_int4"][0], models["pt2e_static"][0]):
        assert run_cli("run", built.folder, path, path.with_suffix(".npz"), "--compare").code == 0


@pytest.mark.parametrize("threads", [3, 1])
def test_they_give_the_desktops_answers_before_and_after_packing(made, threads):
    built, models = made
    runtime = selective.open_runtime(built.folder)
    runtime.set_threads(threads)
    for name, (path, calls) in models.items():
        with runtime.load(path) as model:
            for x, expected in calls:
                actual = as_list(model(x.numpy()))
                assert max(map(distance, actual, expected)) <= CASES[name].error, name
            # A tied table is packed by now, and was not for the first lookup.
            x, expected, floats = sample_of(path)
            first, second = (as_list(model(x)) for _ in range(2))
            assert all(map(np.array_equal, first, second)), name
            assert calls or compare(second, expected, Tolerance(), floats)[0] == [], name


def test_a_borrowed_model_is_not_written_to(made):
    built, models = made
    options = selective.BenchOptions(load="borrowed", runs=1, operators=False)
    for name in ("tokens_int8", "tokens_int4", "tokens_float16"):
        assert selective.bench_model(built.folder, models[name][0], None, options).latency.runs == 1


# Without AVX, with it, and with AVX2.
@pytest.mark.parametrize("processor", ["Nehalem", "SandyBridge", "EPYC"])
def test_other_processors_give_them_too(made, processor, require_tool, tmp_path):
    built, models = made
    if built.manifest["platform"]["architecture"] != "x86_64":
        pytest.skip("these are x86-64 processors")
    runner = [require_tool("qemu-x86_64"), "-cpu", f"{processor},check=off"]
    for name in QUICK:
        x, expected, floats = sample_of(path := models[name][0])
        np.save(tmp_path / "x.npy", x)
        arguments = [path, tmp_path / "x.npy", "--output", tmp_path]
        subprocess.run([*runner, built.folder / "bin/selective-run", *arguments], check=True)
        actual = [np.load(tmp_path / f"output_{place}.npy") for place in range(len(expected))]
        tolerance = Tolerance(is_rounded=name in CASES and "integer" in CASES[name].calls)
        assert compare(actual, expected, tolerance, floats)[0] == [], name


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("name", ["int8", "int8_dynamic", "images_int8"])
def test_what_is_not_finite_spoils_its_own_results_and_no_others(made, name, odd):
    built, models = made
    with selective.open_runtime(built.folder).load(models[name][0]) as model:
        x = sample_of(models[name][0])[0]
        before = as_list(model(x))[-1]
        x[1, 0, 5] = odd
        after = as_list(model(x))[-1]
    assert not np.isfinite(after[1, 0]).any()
    assert np.array_equal(after[::2], before[::2])


def test_a_fixed_scale_saturates_an_infinity_and_keeps_a_nan(made):
    built, models = made
    x = sample_of(models["pt2e_static"][0])[0]
    with selective.open_runtime(built.folder).load(models["pt2e_static"][0]) as model:
        answers = []
        for odd in (1e6, np.inf, np.nan):
            x[1, 0, 5] = odd
            answers.append(model(x)[1])
    assert np.array_equal(answers[0], answers[1])
    assert np.isnan(answers[2][1]).all()
    assert np.isfinite(answers[2][::2]).all()


def test_tiny_huge_and_wrong_inputs(made):
    built, models = made
    runtime = selective.open_runtime(built.folder)
    with runtime.load(models["tokens_int8"][0]) as model:
        for index in (-1, 1501):
            with pytest.raises(selective.VerificationError, match="index out of range"):
                model(np.full((3, 5), index))
    with runtime.load(models["int8_dynamic"][0]) as model:
        x = sample_of(models["int8_dynamic"][0])[0]
        assert np.isfinite(model(x * 0)).all()
        assert np.isfinite(model(x * 1e-42)).all()
        assert distance(model(x * 1e30) / 1e30, torch.from_numpy(model(x * 1e10) / 1e10)) < 0.03


def test_an_empty_batch_gives_an_empty_result(made):
    built, models = made
    with selective.open_runtime(built.folder).load(models["chosen_int8"][0]) as model:
        shapes = [each.shape for each in model(-np.ones((3, 32, 4), np.float32))]
    assert shapes == [(0, 4, 40), (0, 40, 2), (0, 32)]


def swapped_nibbles(rows):
    rows[:, :96] = rows[:, :96] << 4 | rows[:, :96] >> 4


def doubled_scales(rows):
    rows[:, 96:98] = (rows[:, 96:98].copy().view("u2") + 0x80).view("u1")


@pytest.mark.parametrize("mutate", [swapped_nibbles, doubled_scales])
def test_a_mutant_fails(made, mutate, run_cli, tmp_path):
    """Its tied table has 192 values to a row. Only the scale of each row's first block is wrong."""
    built, models = made
    path = models["tokens_int4"][0]
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "mutant.ptl", "w") as new:
        for entry in old.infolist():
            data = np.frombuffer(old.read(entry), np.uint8).copy()
            if entry.file_size == max(each.file_size for each in old.infolist()):
                mutate(data[-1501 * 108 :].reshape(1501, 108))
            new.writestr(entry.filename, data.tobytes())
    run = run_cli(
        "run", built.folder, tmp_path / "mutant.ptl", path.with_suffix(".npz"), "--compare"
    )
    assert (run.code, "output_0 differs" in run.err) == (1, True)


def test_models_of_version_1_still_run(own_build):
    for name in ("tied", "halves", "blocks", "static"):
        assert f"narrow-{name}-1.ptl: matches narrow-{name}-1.npz" in own_build.printed
