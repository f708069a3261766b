"""Running over adb, with scripts in place of adb and of the build's runner."""

import json
import os
import sys
from pathlib import Path

import pytest

from selective import ToolError
from selective.core.platforms import RUNNER, platform_of
from selective.toolchain.machines import AndroidDevice, find_machine
from selective.toolchain.targets import load_target

pytestmark = pytest.mark.usefixtures("cache")


@pytest.fixture
def attach(write, tmp_path, monkeypatch):
    """`attach(abis)` puts the adb of one such device on PATH."""
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("ANDROID_SERIAL", raising=False)
    adb = f'{sys.executable} -S {Path(__file__).with_name("old_adb.py")} {tmp_path}/device "$@"'

    def make(abis):
        for name, script in {"adb": adb, "getprop": f"echo {abis}"}.items():
            write(f"bin/{name}", f"#!/bin/sh\nexec {script}").chmod(0o755)

    return make


@pytest.fixture
def run_on_android_5(attach, write, tmp_path):
    attach("arm64-v8a")

    def run(script, words=(), env=None):
        write(f"build/{RUNNER}", f"#!/bin/sh\n{script}")
        write("build/lib/library", "")
        (tmp_path / "work").mkdir()
        arguments = (tmp_path / "build", write("model", ""), words, tmp_path / "work", env or {})
        try:
            return AndroidDevice("adb", "one").run(*arguments)
        finally:
            assert not list((tmp_path / "device").iterdir())

    return run


@pytest.mark.parametrize(("ending", "code"), [("exit 0", 0), ("exit 3", 3), ("kill -9 $$", 137)])
def test_the_exit_code_and_both_streams_come_back(run_on_android_5, tmp_path, ending, code):
    result = run_on_android_5(f"echo said; echo failed >&2; touch output; {ending}")
    assert (result.returncode, result.stdout) == (code, "said\n")
    assert result.stderr.startswith("failed\n")
    assert [path.name for path in (tmp_path / "work").iterdir()] == ["output"]


def test_words_and_variables_stay_text_however_long(run_on_android_5):
    words = ["it's $HOME; `x`", "a" * 2000]
    result = run_on_android_5('printf "%s|" "$NAME" "$@"', words, {"NAME": words[0]})
    assert result.stdout.split("|") == [words[0], "../model.ptl", *words, ""]


def test_a_run_that_is_cut_off_is_no_success(run_on_android_5):
    with pytest.raises(ToolError, match="running on the device failed"):
        run_on_android_5("kill -9 $PPID")


@pytest.mark.parametrize(
    ("abis", "triple", "counts"),
    [
        ("x86_64,arm64-v8a", "aarch64-linux-android21", False),
        ("x86,armeabi-v7a,armeabi", "armv7-linux-androideabi21", False),
        ("x86_64,arm64-v8a", "x86_64-linux-android21", True),
        ("arm64-v8a,armeabi-v7a,armeabi", "armv7-linux-androideabi21", True),
    ],
)
def test_a_device_that_translates_arm_does_not_count(attach, abis, triple, counts):
    attach(abis)
    target, platform = load_target("android-arm64"), platform_of(triple)
    if counts:
        assert find_machine(target, platform).serial == "one"
    else:
        with pytest.raises(ToolError, match="one only translates Arm code"):
            find_machine(target, platform)


def test_windows_runs_a_model_on_a_device_and_sees_it_fail(
    attach, on_windows, complete_manifest, fixtures, write, tmp_path
):
    attach("arm64-v8a")
    platform = {"system": "android", "architecture": "aarch64", "android_abi": "arm64-v8a"}
    fields = {
        "platform": platform | {"android_api_level": 21},
        "library": {"size": 1, "sha256": "0" * 64},
    }
    write("build/manifest.json", json.dumps(complete_manifest(fields)))
    write("build/lib/libselective_runtime.so", "")
    write(f"build/{RUNNER}", "#!/bin/sh\necho no such operator >&2; exit 1")
    (result,) = on_windows(tmp_path, f"run build {fixtures}/scripted.ptl {fixtures}/scripted.npz")
    assert result.code == 1 and "no such operator" in result.err
