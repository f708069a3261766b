"""Models that PyTorch 1.9, 1.10 and 1.12 wrote, against the answers of those releases."""

import json
import shutil

import numpy as np
import pytest

import selective
from selective.builds.tolerance import Tolerance, compare

pytestmark = pytest.mark.native
RELEASES = ("torch_1_9", "torch_1_10", "torch_1_12")


@pytest.fixture(scope="module")
def older(build, fixtures, tmp_path_factory):
    """`older(methods, *names)` is a typed build of those fixtures."""

    def make(methods, *names):
        folder = tmp_path_factory.mktemp("older")
        for name in names:
            shutil.copy(fixtures / f"older/{name}.ptl", folder)
        models = [{"path": f"{n}.ptl", "dtypes": ["float32", "int64"], **methods} for n in names]
        (folder / "selective.yaml").write_text(json.dumps({"version": 1, "models": models}))
        built = build(folder / "selective.yaml")
        assert (built.manifest["mode"], built.manifest["keeps_all_dtypes"]) == ("typed", False)
        return selective.open_runtime(built.folder)

    return make


def assert_old_answers(runtime, path, methods=None):
    answers = dict(np.load(path.with_suffix(".answers.npz")))
    inputs = answers.pop("x"), answers.pop("n")
    with runtime.load(path) as model:
        for method in methods or sorted({key.rpartition("_")[0] for key in answers}):
            expected = [value for key, value in answers.items() if key.startswith(f"{method}_")]
            assert compare(list(model.run(method, *inputs)), expected, Tolerance())[0] == [], method


def test_a_model_of_1_9_runs_and_rounds_as_it_did(older, fixtures):
    methods = ["forward", "divided"]
    runtime = older({"methods": methods}, "torch_1_9")
    assert_old_answers(runtime, fixtures / "older/torch_1_9.ptl", methods)


@pytest.fixture(scope="module")
def runtime_for_all(older):
    return older({}, *RELEASES, *(f"{name}_refused" for name in RELEASES))


@pytest.mark.long
@pytest.mark.parametrize("name", RELEASES)
def test_each_call_gives_its_old_answer_or_is_named(runtime_for_all, fixtures, name):
    assert_old_answers(runtime_for_all, fixtures / f"older/{name}.ptl")
    x, n = np.ones((3, 4), np.float32), np.arange(-6, 6).reshape(3, 4)
    with pytest.raises(selective.VerificationError, match="it is negative"):
        runtime_for_all.load(fixtures / f"older/{name}.ptl").run("positive", -x)
    with pytest.raises(selective.VerificationError, match=r"calls aten::(clamp|floor_divide)"):
        runtime_for_all.load(fixtures / f"older/{name}_refused.ptl")(x, n)
