"""A user's own operator in a typed build costs what it calls."""

import warnings

import numpy as np
import pytest

import selective

pytestmark = pytest.mark.native

SOURCE = """
#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/flip.h>
#include <torch/library.h>

at::Tensor turn(const at::Tensor& input, at::ScalarType dtype) {
  at::Tensor result = at::flip(input.to(dtype), {0});
  AT_DISPATCH_ALL_TYPES(dtype, "turn", [&] { result.data_ptr<scalar_t>()[0] += 1; });
  return result;
}

TORCH_LIBRARY(own, m) { m.def("turn", turn); }
"""
OTHERS = {
    "changes_pytorch": """
        at::Tensor as_doubles(const at::Tensor& x) { return x.to(at::kDouble); }
        TORCH_LIBRARY_IMPL(aten, CPU, m) { m.impl("hardswish", as_doubles); }""",
    "quantizes": "at::Tensor f(const at::Tensor& x) { return x.dequantize(); }",
    "uses_gradients": "void f(const at::Tensor& x) { x.backward(); }",
}
FORWARD = """
def forward(self, x, dtype: int):
    return torch.neg(torch.ops.own.turn(torch.ops.aten.hardswish(x), dtype))
"""
INT, FLOAT, DOUBLE = 3, 6, 7
# From 3 on, hardswish changes nothing.
X = np.array([3, 4, 5], np.float32)


@pytest.fixture
def project(write, tmp_path):
    import torch

    library = torch.library.Library("own", "DEF")
    library.define("turn(Tensor input, ScalarType dtype) -> Tensor")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        module = torch.jit._recursive.create_script_module(
            torch.nn.Module(), lambda _: [], share_types=False
        )
        module.define(FORWARD)
        module._save_for_lite_interpreter(str(tmp_path / "model.ptl"))
    library._destroy()
    np.savez(tmp_path / "model.npz", input_0=X, input_1=FLOAT)

    def with_sources(*texts):
        names = [write(f"{place}.cpp", text).name for place, text in enumerate(texts)]
        return write("selective.yaml", f"version: 1\nmodels: [model.ptl]\ncustom_sources: {names}")

    return with_sources


def test_it_runs_with_dtypes_that_no_sample_had(build, project, tmp_path, run_cli):
    runtime = build(project(SOURCE))
    manifest = runtime.manifest
    assert (manifest["mode"], manifest["keeps_all_dtypes"]) == ("typed", False)
    assert manifest["operators"]["aten::flip"]["reason"]["source"].endswith("0.cpp")
    assert manifest["kernel_dtypes"]["hardswish_cpu"].keys() <= {"Float", "Double"}
    assert ("autograd" in manifest["parts"], manifest["backends"]) == (False, ["CPU"])
    assert "Half" in manifest["kernel_dtypes"]["flip_cpu"]
    for number, dtype in ((INT, np.int32), (FLOAT, np.float32), (DOUBLE, np.float64)):
        np.savez(tmp_path / "other.npz", input_0=X, input_1=number)
        (y,) = selective.run_model(runtime.folder, tmp_path / "model.ptl", tmp_path / "other.npz")
        assert (y.dtype, y.tolist()) == (dtype, [-6, -4, -3])
    run = run_cli("check", tmp_path / "model.ptl", "--no-lock", "--build", runtime.folder)
    assert run.code == 0, run.out
    assert run_cli("audit", runtime.folder).code == 0


@pytest.mark.long
@pytest.mark.parametrize("kind", OTHERS)
def test_code_that_a_profile_does_not_allow_for_gets_more(build, project, kind):
    head = "#include <ATen/core/Tensor.h>\n#include <torch/library.h>\n"
    manifest = build(project(SOURCE, head + OTHERS[kind])).manifest
    assert manifest["keeps_all_dtypes"] == (kind != "uses_gradients")
    assert ("QuantizedCPU" in manifest["backends"]) == (kind == "quantizes")
    assert ("autograd" in manifest["parts"]) == (kind == "uses_gradients")
