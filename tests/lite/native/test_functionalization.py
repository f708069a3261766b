import subprocess

import numpy as np
import pytest

import selective

pytestmark = [pytest.mark.native, pytest.mark.long]


@pytest.fixture
def writer(export):
    import torch

    class Writer(torch.nn.Module):
        def forward(self, x):
            y = x.clone()
            flat = y.view(-1)
            y[0].add_(1.0)
            y.t()[1].add_(y[:, 0])
            return flat + flat

    return export("writer", Writer(), np.arange(6, dtype=np.float32).reshape(3, 2))


def test_a_model_that_writes_through_views_runs_functionalized(build, writer):
    runtime = build(writer[0], "--part", "functionalization", "--mode", "traced")
    assert "matches writer.npz, functionalized" in runtime.printed
    operators = runtime.manifest["operators"]
    for name in ("aten::select_scatter", "aten::select_copy.int", "aten::t_copy"):
        assert operators[name]["reason"]["source"].endswith("functionalized"), name
    registry = (runtime.folder / "registries/RegisterFunctionalize.cpp").read_text()
    assert 'm.impl("add_.Scalar"' in registry and "diagonal" not in registry
    (output,) = selective.run_model(runtime.folder, *writer, functionalize=True)
    assert np.array_equal(output, np.load(writer[1])["output_0"])


def test_a_typed_build_functionalizes_too(build, writer):
    assert (
        "matches writer.npz, functionalized"
        in build(writer[0], "--part", "functionalization").printed
    )


def test_it_is_left_out_unless_asked_for(mobilenet, fixtures):
    assert not any("Functionalize" in name for name in mobilenet.manifest["compiled_files"])
    command = [mobilenet.folder / "bin/selective-run", fixtures / "mobilenet_v2.ptl"]
    result = subprocess.run([*command, "--functionalize"], capture_output=True, text=True)
    assert result.returncode == 1
    assert "the part 'functionalization' was left out" in result.stderr
