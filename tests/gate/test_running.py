"""`check --build` runs the samples on that build's own library, or says that it could not."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from selective.builds.names import LIBRARY
from selective.commands.inputs import read_inputs
from selective.core.platforms import RUNNER
from selective.read.ptl.weights import read_weights
from selective.read.samples import calls_of
from selective.toolchain.launch import launch
from selective.toolchain.machines import Local

ONES = np.ones(3, np.float32)


@pytest.fixture
def check(run_cli):
    return lambda model, build: run_cli("check", model, "--no-lock", "--build", build)


@pytest.mark.parametrize(
    ("model", "expected", "recorded", "code"),
    [
        ("base", 1, {}, 1),
        ("base", 2, {}, 1),
        ("base", 1, {"atol": 1.5}, 0),
        # The sample is still that of the old weights.
        ("retrained", 1, {}, 1),
        ("retrained", 2, {}, 1),
        ("base", 2, {"weights": None, "outputs": []}, 1),
    ],
)
def test_other_outputs_fail_whatever_the_weights(
    models, mock_build, check, alone, tmp_path, model, expected, recorded, code
):
    np.save("given.npy", ONES * 0)
    np.savez("base", input_0=ONES, output_0=ONES)
    (source,) = read_inputs([alone(models / "base.ptl")]).sources
    build = mock_build("base.ptl", runner=f"cp '{tmp_path}/given.npy' output_0.npy")
    manifest = json.loads((build / "manifest.json").read_text())
    manifest["models"]["base.ptl"] |= {
        "weights": read_weights(source.model).digest,
        "outputs": [call.outputs_digest for call in calls_of(source)],
        **recorded,
    }
    (build / "manifest.json").write_text(json.dumps(manifest))
    np.savez(model, input_0=ONES, output_0=ONES * expected)
    run = check(alone(models / f"{model}.ptl"), build)
    assert run.code == code
    assert ("output_0 differs" in run.out) == bool(code)
    assert ("Its weights are new" in run.out) == ((model, expected) == ("retrained", 1))


@pytest.mark.parametrize(
    ("model", "build", "words"),
    [
        ("wider", {"mode": "safe"}, "operator aten::sigmoid"),
        ("base", {"mode": "safe", "runner": "echo it broke >&2; exit 1"}, "it broke"),
        ("twice", {"runner": None}, "cannot be run here"),
    ],
)
def test_lock_refuses_a_build_that_does_not_run_its_models(
    models, mock_build, run_cli, model, build, words
):
    assert run_cli("lock", models / "base.ptl").code == 0
    before = Path("selective.lock").read_bytes()
    folder = mock_build(models / "base.ptl", **build)
    run = run_cli("lock", models / f"{model}.ptl", "--build", folder)
    assert (run.code, words in run.err) == (1, True)
    assert Path("selective.lock").read_bytes() == before


@pytest.mark.parametrize("mode", ["traced", "safe"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_build_without_its_runner_proves_nothing(models, mock_build, check, mode, damage):
    build = mock_build(models / "base.ptl", mode=mode)
    damage(build / RUNNER)
    run = check(models / "base.ptl", build)
    assert (run.code, run.out.startswith("not proven"), RUNNER in run.out) == (1, True, True)


def test_a_runner_that_lost_its_permission_still_runs(models, mock_build, check, run_cli):
    build = mock_build(models / "base.ptl", runner="echo it ran >&2; exit 1")
    (build / RUNNER).chmod(0o644)
    assert "it ran" in check(models / "base.ptl", build).out
    assert "it ran" in run_cli("run", build, models / "base.ptl", models / "base.npz").err
    assert not os.access(build / RUNNER, os.X_OK)


def test_a_target_that_cannot_run_here_is_said_not_to_have_run(models, mock_build, check):
    run = check(models / "base.ptl", mock_build(models / "base.ptl", mode="safe", runner=None))
    assert (run.code, "base.ptl was not run on" in run.err) == (0, True)


@pytest.fixture
def compile_c(require_tool, write):
    def make(path, source, *flags):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([require_tool("cc"), write("c.c", source), "-o", path, *flags], check=True)

    return make


@pytest.mark.parametrize("permission", [0o755, 0o644])
@pytest.mark.parametrize("preloads", [False, True])
def test_the_environment_adds_libraries_and_swaps_none(
    compile_c, tmp_path, monkeypatch, preloads, permission
):
    shared = ("-shared", "-fPIC")
    compile_c(f"out/{LIBRARY}", "int own(void) { return 10; }", *shared)
    compile_c(f"other/{LIBRARY}", "int own(void) { return 20; }", *shared)
    compile_c("other/lib/libsupport.so", "int support(void) { return 1; }", *shared)
    compile_c(
        f"out/{RUNNER}",
        "int own(void), support(void); int main(void) { return own() + support(); }",
        *("-Lout/lib", "-Lother/lib", "-lselective_runtime", "-lsupport"),
        "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../lib",
    )
    build = Path("out").rename("a: b")
    (build / RUNNER).chmod(permission)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "other/lib"))
    if preloads:
        monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "other" / LIBRARY))
    if permission == 0o755:
        assert subprocess.run([build / RUNNER]).returncode == 21
    assert Local().run(build, Path("model"), [], tmp_path, {}).returncode == 11


def test_the_same_holds_for_an_emulator_and_for_macos(write, tmp_path, monkeypatch):
    write(RUNNER, "")
    monkeypatch.setenv("QEMU_SET_ENV", "A=b=c,LD_PRELOAD=/x/libstdc++.so.6 /x/libswap.so")
    monkeypatch.setenv("DYLD_LIBRARY_PATH", "/x")
    monkeypatch.setenv("DYLD_INSERT_LIBRARIES", "/x/libswap.dylib")
    command, variables = launch(
        tmp_path, ["qemu", "-L", "/a,b", "-E", "LD_LIBRARY_PATH=/x"], tmp_path
    )
    assert command[:-1] == ["qemu", "-L", "/a,b", "-E", "LD_LIBRARY_PATH=.build/lib:/x"]
    assert variables["QEMU_SET_ENV"] == "A=b=c,LD_PRELOAD=/x/libstdc++.so.6"
    assert variables["DYLD_LIBRARY_PATH"] == ".build/lib:/x"
    assert variables["DYLD_INSERT_LIBRARIES"] == ""
