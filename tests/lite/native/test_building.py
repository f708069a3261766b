"""Other inputs and sources, failures and rebuilds."""

import json
import os
import shutil
import uuid

import numpy as np
import pytest

import selective
from selective.system.cache import cache_folder

pytestmark = [pytest.mark.native, pytest.mark.long]


def snapshot(folder):
    return {
        path: (status.st_ino, status.st_size, status.st_mtime_ns)
        for path in folder.rglob("*")
        if path.is_file() and (status := path.stat())
    }


@pytest.fixture
def out(typed_mobilenet, tmp_path):
    return shutil.copytree(typed_mobilenet.folder, tmp_path / "out")


def test_a_rebuild_touches_nothing(out, fixtures, run_cli):
    before = snapshot(out)
    result = run_cli("build", fixtures / "mobilenet_v2.ptl", "-o", out)
    assert (result.code, "Compiling" in result.err) == (0, False)
    assert snapshot(out) == before


def test_no_output_holds_a_path_of_this_machine(traced, fixtures):
    for path in snapshot(traced.folder):
        for folder in (cache_folder(), fixtures.parent, traced.folder):
            assert os.fsencode(folder) + b"/" not in path.read_bytes(), path


def test_a_wrong_output_fails_and_leaves_the_build_whole(out, fixtures, run_cli, tmp_path):
    model = shutil.copy(fixtures / "mobilenet_v2.ptl", tmp_path)
    arrays = dict(np.load(fixtures / "mobilenet_v2.npz"))
    np.savez(tmp_path / "mobilenet_v2.npz", **arrays | {"output_0": arrays["output_0"] + 0.25})
    (out / "lib/libselective_runtime.so").write_text("an earlier build")
    before = snapshot(out)

    result = run_cli("build", model, "-o", out)
    assert result.code == 1
    assert "mobilenet_v2.npz: output_0 differs" in result.err and "--atol" in result.err
    assert snapshot(out) == before
    assert run_cli("build", model, "-o", out, "--atol", "0.3").code == 0
    assert snapshot(out) != before


def test_a_sample_that_cannot_run_fails_with_the_runtimes_words(out, fixtures, run_cli, tmp_path):
    model = shutil.copy(fixtures / "mobilenet_v2.ptl", tmp_path)
    np.savez(tmp_path / "mobilenet_v2.npz", input_0=np.ones((1, 5, 8, 8), np.float32))
    before = snapshot(out)
    result = run_cli("build", model, "-o", out)
    assert (result.code, "to have 3 channels" in result.err) == (1, True)
    assert snapshot(out) == before


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"max_size": "100 kB"}, "over the budget of 100,000"),
        ({"deny": ["aten::native_batch_norm"]}, "called by aten::_batch_norm_impl_index"),
    ],
)
def test_the_project_files_limits_are_enforced(fixtures, write, run_cli, setting, message):
    models = [str(fixtures / "mobilenet_v2.ptl")]
    project = write("selective.yaml", json.dumps({"version": 1, "models": models, **setting}))
    result = run_cli("build", project, "-o", project.parent / "out")
    assert (result.code, message in result.err) == (1, True)
    assert not (project.parent / "out").exists()


def test_the_total_budget_counts_the_library_and_the_model(out, fixtures, write, run_cli):
    model = fixtures / "mobilenet_v2.ptl"
    total = (out / "lib/libselective_runtime.so").stat().st_size + model.stat().st_size
    for limit, code in ((total, 0), (total - 1, 1)):
        settings = {"version": 1, "models": [str(model)], "max_total_size": limit}
        project = write("selective.yaml", json.dumps(settings))
        checking = ("check", project, "--build", out, "--no-lock", "--no-github")
        for result in (run_cli("build", project, "-o", out), run_cli(*checking)):
            assert result.code == code
            assert not code or f"{total:,} bytes" in result.out + result.err


def test_a_traced_file_builds_as_it_stands(build, mobilenet, fixtures):
    runtime = build(mobilenet.folder / "selected_operators.yaml")
    assert "not verified" in runtime.printed
    assert runtime.manifest["operators"].keys() == mobilenet.manifest["operators"].keys()
    runtime.assert_matches(fixtures / "mobilenet_v2.ptl", fixtures / "mobilenet_v2.npz")


def test_a_flat_list_builds_through_its_closure(build, fixtures, export):
    import torch

    runtime = build(fixtures / "operators/flat.yaml")
    assert runtime.manifest["mode"] == "safe"
    network = torch.nn.Sequential(torch.nn.Linear(4, 2), torch.nn.ReLU()).double()
    runtime.assert_matches(*export("network", network, np.ones((2, 3, 4))))


def test_an_old_model_runs_through_its_upgrader(build, pytorch_source, run_cli, tmp_path):
    model = pytorch_source / "test/cpp/jit/upgrader_models/test_versioned_div_tensor_v2.ptl"
    # Before the upgrade, dividing integers truncated.
    expected = {f"output_{place}": np.array([3]) for place in range(3)}
    np.savez(tmp_path / "old.npz", input_0=np.array([7]), input_1=np.array([2]), **expected)
    runtime = build(model)
    runtime.assert_matches(model, tmp_path / "old.npz")
    assert "needed by aten::div.Tensor" in run_cli("audit", runtime.folder, "--format", "json").out
    assert run_cli("check", model, "--no-lock", "--build", runtime.folder).code == 0


def test_an_old_model_is_refused_where_the_upgraders_were_left_out(
    build, fixtures, pytorch_source, run_cli, tmp_path
):
    """Its one operator is there, as an inner one, and would run with today's meaning."""
    models = pytorch_source / "test/cpp/jit/upgrader_models"
    model = models / "test_versioned_div_scalar_inplace_int_v2.ptl"
    runtime = build(fixtures / "mobilenet_v2.ptl", "--mode", "safe")
    assert not runtime.manifest["operators"]["aten::div_.Scalar"]["root"]
    np.savez(tmp_path / "old.npz", input_0=np.array([7]), input_1=np.array(2))
    result = run_cli("run", runtime.folder, model, tmp_path / "old.npz")
    assert (result.code, "the part 'upgraders' was left out" in result.err) == (1, True)
    # From the manifest alone, as for a target that cannot be run here.
    checked = run_cli("check", model, "--no-lock", "--build", runtime.folder)
    assert (checked.code, "optional part upgraders" in checked.out + checked.err) == (1, True)


def test_a_patched_kernel_gets_what_the_catalog_does_not_know_of(
    build, pytorch_source, export, doubler, tmp_path
):
    tree = shutil.copytree(pytorch_source, tmp_path / "my tree", symlinks=True)
    patched = tree / "aten/src/ATen/native/BinaryOps.cpp"
    text = patched.read_text()
    body = text.index("{", text.index("TORCH_META_FUNC2(add, Tensor)")) + 1
    patched.write_text(f"{text[:body]} self.flip({{0}}); {text[body:]}")
    before = snapshot(tree)
    model, sample = export("doubler", doubler, np.ones(3, np.float32))

    runtime = build(model, "--mode", "safe", "--source", tree)

    reason = runtime.manifest["operators"]["aten::flip"]["reason"]
    assert reason == {"kind": "objects", "source": "aten/src/ATen/native/BinaryOps.cpp"}
    runtime.assert_matches(model, sample)
    assert snapshot(tree) == before


def test_custom_operators_classes_and_features_are_traced(build, fixtures, tmp_path):
    runtime = build(fixtures / "custom/selective.yaml", "--mode", "traced")
    manifest = runtime.manifest
    assert ": matches " in runtime.printed
    assert manifest["operators"]["aten::sigmoid"]["reason"]["by"] == "example::squash"
    selective.compile_model(fixtures / "custom/custom.ptl", tmp_path / "compiled.ptl")
    for model in (fixtures / "custom/custom.ptl", tmp_path / "compiled.ptl"):
        runtime.assert_matches(model, fixtures / "samples/custom.unseen.npz")
    assert "Gain" in manifest["custom_classes"]
    assert manifest["build_features"]["squashing"]["by"] == "example::squash"
    assert "FEATURE_ALLOWLIST squashing;" in (runtime.folder / "selected_mobile_ops.h").read_text()


def test_a_launcher_gets_the_compiles(build, fixtures, write, require_tool, tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    monkeypatch.setenv("CCACHE_LOGFILE", str(tmp_path / "ccache.log"))
    monkeypatch.setenv("CMAKE_CXX_COMPILER_LAUNCHER", require_tool("ccache"))
    # Text that no earlier run has compiled.
    write("empty.cpp", f"// {uuid.uuid4()}\n")
    project = {"version": 1, "models": [str(fixtures / "custom/custom.ptl")]}
    project["custom_sources"] = [str(fixtures / "custom/scale.cpp"), "empty.cpp"]
    build(write("selective.yaml", json.dumps(project)), "--mode", "traced")
    assert "empty.cpp" in (tmp_path / "ccache.log").read_text()
