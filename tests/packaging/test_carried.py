"""Packaging from a build folder alone, as a second CI job does: the cache is empty."""

import json
import zipfile
from types import SimpleNamespace

import pytest

from selective.builds.folder import open_build
from selective.lite.package.parts import files_for_packaging
from selective.packaging.carried import AndroidParts, Carried, read_carried, render_carried
from selective.system.reporter import Reporter

JNI, INDEX = "packaging/libselective_jni.so", "packaging/parts.json"


@pytest.fixture
def build(fake_build, write, cache):
    folder = fake_build("build", "arm64-v8a", rig=True, verified=False)
    carried = Carried({"zlib": "its terms"}, AndroidParts(b"the JNI library", 28))
    for name, content in render_carried(open_build(folder), carried).items():
        write(f"build/{name}", content)
    return folder


def test_an_aar_needs_only_the_folder(build, run_cli, tmp_path, require_tool):
    require_tool("javac")
    result = run_cli("package", build, "-o", tmp_path / "a.aar")
    assert result.code == 0 and "on a rig" in result.err
    aar = zipfile.ZipFile(tmp_path / "a.aar")
    assert aar.read("jni/arm64-v8a/libselective_jni.so") == b"the JNI library"
    assert b"its terms" in aar.read("assets/selective/NOTICES.txt")
    assert (
        json.loads(aar.read("prefab/modules/shared/libs/android.arm64-v8a/abi.json"))["ndk"] == 28
    )


@pytest.mark.parametrize("options", [["--shared-only"], []])
def test_cmake_needs_only_the_folder_and_says_if_it_lacks_the_static_library(
    build, run_cli, tmp_path, monkeypatch, options
):
    monkeypatch.setenv("PATH", "")
    result = run_cli("package", build, *options, "-o", tmp_path / "p")
    assert result.code == 0 and "Selective::static" not in result.out
    assert ("static library is left out" in result.err) == (not options)
    assert "its terms" in (tmp_path / "p/share/selective/NOTICES.txt").read_text()
    config = (tmp_path / "p/lib/cmake/Selective/SelectiveConfig.cmake").read_text()
    assert "Selective_VERIFIED FALSE" in config and "Selective_static_FOUND FALSE" in config


@pytest.mark.parametrize(
    ("name", "change", "code", "message"),
    [
        (JNI, lambda old: old + b"!", 2, "is not the library that"),
        (INDEX, lambda old: old[:50], 2, "parts.json: is damaged"),
        (INDEX, lambda old: old.replace(b'y_sha256": "', b'y_sha256": "0'), 3, "has no licence"),
        (INDEX, lambda old: old.replace(b'e_sha256": "', b'e_sha256": "0'), 3, "of this version"),
    ],
)
def test_parts_of_another_build_or_version_are_never_packaged(
    build, run_cli, tmp_path, require_tool, name, change, code, message
):
    require_tool("javac")
    (build / name).write_bytes(change((build / name).read_bytes()))
    result = run_cli("package", build, "-o", tmp_path / "a.aar")
    assert result.code == code and message in result.err
    assert not (tmp_path / "a.aar").exists()


def test_a_tree_without_licences_still_builds_with_a_warning(fake_build, write, tmp_path):
    build, reporter, warnings = open_build(fake_build("build")), Reporter(), []
    reporter.warn = warnings.append
    workspace = SimpleNamespace(source=tmp_path / "bare")
    for name, content in files_for_packaging(build, workspace, reporter).items():
        write(f"build/{name}", content)
    assert read_carried(build) == Carried()
    assert len(warnings) == 1 and "no licence file for PyTorch" in warnings[0]
