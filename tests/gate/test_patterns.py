"""Deny patterns that forbid nothing."""

import pytest

MODELS = ["scripted.ptl", "executorch/methods.pte"]


@pytest.fixture
def project(fixtures, write):
    def save(model, pattern):
        write("selective.yaml", f"version: 1\nmodels: ['{fixtures / model}']\ndeny: ['{pattern}']")

    return save


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("pattern", ["aten::cumsum.default", "aten::cumsun"])
def test_a_slip_stops_every_command(project, run_cli, model, pattern):
    project(model, pattern)
    commands = {"lock": 2, "gen -o out": 2, "build -o out": 2, "audit": 1, "check --no-lock": 1}
    for command, code in commands.items():
        run = run_cli(*command.split())
        said = " ".join((run.out + run.err).split())
        assert (run.code, f"{pattern} matches no operator" in said) == (code, True)
        assert "Did you mean aten::cumsum?" in said
        assert "no operator matches it" not in said


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("pattern", ["torchaudio::*", "*::rnnt"])
def test_one_for_custom_operators_is_only_remarked_on(project, run_cli, model, pattern):
    project(model, pattern)
    for command in ("lock", "check", "audit --strict", *["gen -o out"] * model.endswith(".pte")):
        run = run_cli(*command.split())
        assert (run.code, f"{pattern} matches no operator" in run.err) == (0, True)


def test_executorch_never_calls_a_functional_variant(project, run_cli):
    project(MODELS[1], "aten::add.Tensor")
    assert "Did you mean aten::add?" in run_cli("lock").err


@pytest.mark.parametrize("model", MODELS)
def test_one_that_no_input_needs_is_silent(project, run_cli, model):
    project(model, "aten::erf")
    run = run_cli("lock")
    assert (run.code, "matches no" in run.err) == (0, False)
