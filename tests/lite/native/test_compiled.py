"""From `torch.export` to a running runtime."""

import copy
import json
import shutil

import numpy as np
import pytest
import torch
from native_cases import CASES
from program_cases import Function, values
from torch.utils._pytree import tree_leaves, tree_map_only

import selective
from selective.builds.tolerance import Tolerance, compare
from selective.core.conditions import INPUT_CONDITION

pytestmark = pytest.mark.native


@pytest.fixture
def built(compiled_build):
    return compiled_build


def as_arrays(value):
    return tree_map_only(torch.Tensor, lambda tensor: tensor.detach().numpy(), value)


def test_a_build_is_typed_and_verified_and_has_the_files_to_ship(built):
    assert (built.manifest["mode"], built.manifest["keeps_all_dtypes"]) == ("typed", False)
    assert "layers.pt2: matches layers.npz" in built.printed
    assert "nested.pt2: runs the example inputs of forward" in built.printed
    assert f"{built.folder}/models/tied.ptl: the model to ship for tied.pt2" in built.printed
    shipped = {each.stem for each in (built.folder / "models").iterdir()}
    assert shipped == {*CASES, "detector", "regions"}


@pytest.mark.parametrize("name", CASES)
def test_the_runtime_gives_the_modules_answers(built, name):
    case = CASES[name]
    with selective.open_runtime(built.folder).load(built.folder / f"models/{name}.ptl") as model:
        for given, (expected, _) in zip(copy.deepcopy(case.calls), case.answers(), strict=True):
            plain = (tuple(each) if isinstance(each, tuple) else each for each in as_arrays(given))
            actual, wanted = (
                [np.asarray(leaf) for leaf in tree_leaves(each) if leaf is not None]
                for each in (model(*plain), as_arrays(expected))
            )
            assert compare(actual, wanted, Tolerance())[0] == []


def test_an_input_outside_the_conditions_is_named_and_diagnosed(built, run_cli, write):
    model = selective.open_runtime(built.folder).load(built.folder / "models/scan.ptl")
    with pytest.raises(selective.VerificationError) as refused:
        model(np.zeros((2, 5), np.float32))
    assert refused.value.message == f"{INPUT_CONDITION}`x`.size(1) must be 3, and is 5"
    run = run_cli("diagnose", write("app.log", refused.value.message))
    assert (run.code, "input that the model does not take" in run.out) == (0, True)


def test_an_error_leads_to_the_users_line(built, programs, run_cli, write, tmp_path):
    shipped = built.folder / "models/tied.ptl"
    line = next(
        place[3]
        for place in json.loads((built.folder / "debug/tied.lines.json").read_text())["places"]
        if place[1] == "aten::embedding"
    )
    np.savez(tmp_path / "wrong.npz", input_0=np.array([1, 9999]))
    for model in (shipped, programs / "tied.pt2"):
        run = run_cli("run", built.folder, model, tmp_path / "wrong.npz")
        assert run.code == 1
        assert f"{model}: running" in run.err
        assert f"index out of range in self (at program_cases.py:{line})" in run.err

    alone = shutil.copy(shipped, tmp_path)
    log = write("app.log", run_cli("run", built.folder, alone, tmp_path / "wrong.npz").err)
    assert "program_cases" not in log.read_text()
    assert f"program_cases.py:{line}" in run_cli("diagnose", log, "--model", shipped).out


def test_the_other_commands_take_a_program(built, programs, run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    layers = programs / "layers.pt2"
    assert run_cli("run", built.folder, layers, programs / "layers.npz", "--compare").code == 0
    timed = run_cli("bench", built.folder, programs / "tied.pt2", "--runs", "2")
    assert "aten::embedding" in timed.out
    assert run_cli("lock", programs, "--build", built.folder).code == 0
    assert run_cli("check", layers, "--build", built.folder, "--no-github").code == 0

    program = torch.export.export(Function(lambda _, x: x.lgamma()), (values(2, 3),))
    torch.export.save(program, "new.pt2")
    run = run_cli("check", "new.pt2", "--build", built.folder, "--no-github")
    assert (run.code, "aten::lgamma" in run.out) == (1, True)
