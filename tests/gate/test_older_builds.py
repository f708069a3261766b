"""An old model, against a build whose loader may not know its calls."""

import pytest


@pytest.mark.parametrize(("files", "code"), [([], 1), (["selective/older_calls.cpp"], 0)])
def test_an_old_call_needs_a_loader_that_serves_it(fixtures, mock_build, run_cli, files, code):
    model = fixtures / "older/torch_1_10.ptl"
    build = mock_build(model, mode="safe", compiled_files=files)
    run = run_cli("check", model, "--no-lock", "--build", build)
    assert (run.code, "lacks the old meaning of" in " ".join(run.out.split())) == (code, bool(code))
