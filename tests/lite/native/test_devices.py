"""Targets that run elsewhere, built for this machine's architecture so that they can be tried."""

import json
import os
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.native, pytest.mark.long]

OLD_ADB = Path(__file__).parents[2] / "toolchain/old_adb.py"


@pytest.fixture
def phone(write, tmp_path, monkeypatch):
    """`phone(attached=...)` gives the file of a target that is run over adb."""

    def make(*, attached):
        (tmp_path / "device").mkdir()
        program = f'{sys.executable} {OLD_ADB} {tmp_path / "device"} "$@"' * attached
        write("bin/adb", f"#!/bin/sh\n{program}").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.delenv("ANDROID_SERIAL", raising=False)
        return write("phone.yaml", "version: 1\nbase: host\ndevice: adb\ntrace_with: host\n")

    return make


def test_a_build_is_traced_and_verified_over_adb(build, phone, fixtures, mobilenet, tmp_path):
    runtime = build(
        fixtures / "mobilenet_v2.ptl", "--mode", "traced", "--target", phone(attached=True)
    )
    assert ": matches " in runtime.printed
    assert (runtime.manifest["verified"], runtime.manifest["traced_on"]) == (True, "phone")
    assert runtime.manifest["operators"] == mobilenet.manifest["operators"]
    assert not list((tmp_path / "device").iterdir())


def test_with_no_device_a_stand_in_is_traced_and_nothing_is_verified(
    phone, fixtures, run_cli, tmp_path
):
    targets = [
        "--target",
        "host",
        "--target",
        phone(attached=False),
        "--mode",
        "traced",
        "--no-lto",
    ]
    result = run_cli("build", fixtures / "mobilenet_v2.ptl", *targets, "-o", tmp_path / "out")
    assert result.code == 0
    assert "phone is traced as host on this machine, and not verified" in result.err
    assert "not verified: phone cannot run here" in result.out
    host, other = (
        json.loads((tmp_path / "out" / name / "manifest.json").read_text())
        for name in ("host", "phone")
    )
    assert (host["verified"], other["verified"], other["traced_on"]) == (True, False, "host")
    assert not other["models"]["mobilenet_v2.ptl"]["samples"][0]["compared"]
    assert host["library"] == other["library"]
