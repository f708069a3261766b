"""A typed lock, and the choice of methods."""

from pathlib import Path

import numpy as np
import pytest

from selective.commands.inputs import read_inputs
from selective.core.errors import VerificationError
from selective.gate.lock_file import read_lock

FLOATS = np.ones((2, 3), np.float32)
DROPOUT = "def forward(self, x):\n  return torch.dropout(x, 0.5, {}).neg()\n"
PLAIN = DROPOUT.format(False)
TWO_METHODS = PLAIN + "def encode(self, x):\n  return x.sigmoid()\n"


@pytest.fixture(autouse=True)
def in_a_project_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)


def test_a_new_shape_or_graph_passes_but_not_a_new_dtype_or_an_undone_cut(scripted, run_cli):
    assert "typed mode" in run_cli("lock", scripted(PLAIN, FLOATS)).out
    assert run_cli("check", scripted(PLAIN, np.ones((7, 1, 0), np.float32))).code == 0
    assert run_cli("check", scripted(PLAIN.replace("neg()", "neg().neg()"), FLOATS)).code == 0
    run = run_cli("check", scripted(PLAIN, np.ones(3, np.int32)))
    assert (run.code, "dtype Int in aten::dropout, aten::neg" in run.out) == (1, True)
    run = run_cli("check", scripted(DROPOUT.format(True), FLOATS))
    assert (run.code, "no dropout is called with train=True" in run.out) == (1, True)


def test_a_model_without_samples_takes_the_locks_dtypes(scripted, run_cli):
    run_cli("lock", scripted(PLAIN, FLOATS))
    assert run_cli("check", scripted(PLAIN, name="retrained")).code == 0


def test_a_list_needs_more_than_a_typed_runtime_has(scripted, run_cli, write):
    run_cli("lock", scripted(PLAIN, FLOATS))
    run = run_cli("check", write("app.yaml", "- aten::neg"))
    assert (run.code, "every dtype and path of aten::neg" in run.out) == (1, True)


def test_a_locked_build_keeps_all_that_the_lock_promises(plan_of_build, scripted, run_cli):
    run_cli("lock", scripted(PLAIN))
    with pytest.raises(VerificationError, match="dtype Long"):
        plan_of_build(read_inputs([scripted(PLAIN, FLOATS)]), Path("selective.lock"))


def test_the_mode_of_the_project_or_the_lock_wins_over_the_default(
    plan_of_build, scripted, run_cli, write
):
    model = scripted(PLAIN, FLOATS)
    run_cli("lock", model, "--mode", "traced")
    assert "traced mode" in run_cli("lock", model).out
    assert plan_of_build(read_inputs([model])).mode == "traced"
    assert plan_of_build(read_inputs([scripted(PLAIN, name="unrelated")])).mode == "typed"
    write("selective.yaml", "version: 1\nmode: safe\nmodels: [model.ptl]")
    assert plan_of_build(read_inputs([])).mode == "safe"
    assert "safe mode" in run_cli("lock").out


def test_methods_are_chosen_on_the_command_line_or_in_the_project(scripted, typed, write, run_cli):
    model = scripted(TWO_METHODS, FLOATS)
    project = write("selective.yaml", "version: 1\nmodels: [{path: model.ptl, methods: [forward]}]")
    for kept in (typed(project), typed(model, methods=["forward"])):
        assert "aten::sigmoid" not in kept.resolution.operators
        assert kept.resolution.left_out_methods == {"encode"}
    assert typed(project, methods=["encode"]).resolution.roots == {"aten::sigmoid"}
    run = run_cli("audit", model, "--method", "encoed")
    assert (run.code, "Did you mean encode?" in run.err) == (2, True)


def test_a_method_that_another_model_keeps_stays(scripted, typed, write):
    scripted(TWO_METHODS, name="a"), scripted(TWO_METHODS.replace("sigmoid", "tanh"), name="b")
    project = write(
        "selective.yaml", "version: 1\nmodels: [{path: a.ptl, methods: forward}, b.ptl]"
    )
    resolution = typed(project).resolution
    assert (resolution.left_out_methods, "aten::sigmoid" in resolution.roots) == (set(), True)


@pytest.mark.parametrize("mode", ["typed", "traced", "safe"])
def test_the_lock_knows_which_methods_were_left_out(scripted, run_cli, mode):
    model, only = scripted(TWO_METHODS, FLOATS), ("--method", "forward")
    run_cli("lock", model, "--mode", mode, *only)
    assert read_lock(Path("selective.lock")).inputs["model.ptl"].left_out_methods == {"encode"}
    assert run_cli("check", model, *only).code == 0
    assert "method encode" in run_cli("check", model).out
    # The runtime would not load a model with this other method.
    renamed = scripted(TWO_METHODS.replace("encode", "embed"), FLOATS)
    assert "aten::sigmoid, to load the method embed" in run_cli("check", renamed, *only).out


def test_a_new_graph_is_told_whose_dtypes_it_takes(scripted, run_cli):
    run_cli("lock", scripted(PLAIN, FLOATS))
    assert "taken to be" not in run_cli("check", scripted(PLAIN, name="same")).err
    other = scripted(PLAIN.replace("neg()", "neg().neg()"), name="other")
    assert "its inputs are taken to be Float" in run_cli("check", other).err


def test_a_model_with_no_operators_can_undo_a_cut(scripted, run_cli):
    run_cli("lock", scripted(PLAIN, FLOATS))
    run = run_cli("check", scripted("def forward(self, x):\n  return '{}'.format(x)\n", FLOATS))
    assert (run.code, "the cut printing" in run.out) == (1, True)
