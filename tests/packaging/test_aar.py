"""The AAR's layout, against Android's description of the format and Prefab's of its packages."""

import io
import json
import re
import zipfile
from xml.etree import ElementTree

import pytest

from selective.builds.folder import open_build, open_builds
from selective.builds.names import API_HEADER, API_SOURCES
from selective.core.platforms import BENCH, RUNNER
from selective.packaging.aar import AbiLibraries, render_aar, require_android_builds
from selective.packaging.carried import Carried, render_carried
from selective.packaging.java_binding import compile_classes
from selective.packaging.resources import DATA

API_LEVELS = {"arm64-v8a": 24, "armeabi-v7a": 21, "x86_64": 21}


@pytest.fixture(scope="module")
def classes(require_tool):
    return compile_classes(require_tool("javac"))


@pytest.fixture
def abis(fake_build):
    builds = open_builds([fake_build(abi, abi, level) for abi, level in API_LEVELS.items()])
    require_android_builds(builds)
    return [
        AbiLibraries(build, f"JNI for {build.platform.android_abi}".encode(), 27)
        for build in builds
    ]


@pytest.fixture
def aar(abis, classes):
    return zipfile.ZipFile(io.BytesIO(render_aar(abis, classes, b"the notices")))


def test_it_has_the_entries_that_android_requires(aar):
    assert {"AndroidManifest.xml", "classes.jar", "res/", "R.txt"} <= set(aar.namelist())
    manifest = ElementTree.fromstring(aar.read("AndroidManifest.xml"))
    assert re.fullmatch(r"[a-z]\w*(\.[a-z]\w*)+", manifest.get("package"))
    android = "{http://schemas.android.com/apk/res/android}"
    assert manifest.find("uses-sdk").get(f"{android}minSdkVersion") == "24"
    assert aar.read("assets/selective/NOTICES.txt") == b"the notices"
    for abi in API_LEVELS:
        assert aar.read(f"jni/{abi}/libselective_runtime.so") == f"the runtime of {abi}".encode()
        assert aar.read(f"jni/{abi}/libselective_jni.so") == f"JNI for {abi}".encode()


def test_its_prefab_package_has_the_c_api_for_each_abi(aar):
    package = json.loads(aar.read("prefab/prefab.json"))
    assert re.fullmatch(r"\d+(\.\d+){0,3}", package.pop("version"))
    assert package == {"schema_version": 2, "name": "Selective", "dependencies": []}
    module = json.loads(aar.read("prefab/modules/shared/module.json"))
    assert module.keys() == {"export_libraries", "library_name"}
    assert aar.read("prefab/modules/shared/include/selective_runtime.h")
    for abi, level in API_LEVELS.items():
        folder = f"prefab/modules/shared/libs/android.{abi}"
        facts = {"abi": abi, "api": level, "ndk": 27, "stl": "none", "static": False}
        assert json.loads(aar.read(f"{folder}/abi.json")) == facts
        assert aar.read(f"{folder}/{module['library_name']}.so") == f"the runtime of {abi}".encode()


def test_its_classes_are_java_8_and_the_native_ones_are_kept(aar):
    jar = zipfile.ZipFile(aar.open("classes.jar"))
    assert {int.from_bytes(jar.read(name)[6:8], "big") for name in jar.namelist()} == {52}
    kept = re.search(r"class (\S+) \{\s+native", aar.read("proguard.txt").decode())[1]
    assert f"{kept.replace('.', '/')}.class" in jar.namelist()


def test_it_holds_no_date_and_does_not_depend_on_order(aar, abis, classes):
    entries = [*aar.infolist(), *zipfile.ZipFile(aar.open("classes.jar")).infolist()]
    assert {entry.date_time for entry in entries} == {(1980, 1, 1, 0, 0, 0)}
    backwards = dict(reversed(classes.items()))
    assert render_aar(abis[::-1], backwards, b"") == render_aar(abis, classes, b"")


@pytest.mark.parametrize(
    ("abi", "fields", "message"),
    [
        (None, {}, "is a build for host"),
        ("x86_64", {"target": "mine"}, "is a second build for x86_64"),
        ("arm64-v8a", {"models": {"model.ptl": {"fingerprint": "5678"}}}, "for other models"),
        ("arm64-v8a", {"operators": {}}, "for other models or operators"),
    ],
)
def test_builds_that_do_not_belong_together_are_refused(
    fake_build, run_cli, write, abi, fields, message
):
    old = write("app.aar", "the old one")
    builds = fake_build("a", "x86_64"), fake_build("b", abi, **fields)
    result = run_cli("package", *builds, "--format", "aar", "-o", old)
    assert result.code == 2 and message in result.err
    assert old.read_text() == "the old one"


def test_a_wrong_name_and_a_missing_jdk_are_reported(fake_build, run_cli, tmp_path, monkeypatch):
    build = fake_build("a", "x86_64")
    result = run_cli("package", build, "--format", "aar", "-o", tmp_path)
    assert result.code == 2 and "selective.aar" in result.err
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("JAVA_HOME", raising=False)
    result = run_cli("package", build, "-o", tmp_path / "app.aar")
    assert result.code == 3 and "javac is needed" in result.err


def test_javas_numbers_are_those_of_the_c_api():
    header = (API_SOURCES / API_HEADER).read_text()
    dtypes = re.findall(r"SELECTIVE_(?!KIND)(\w+) = (\d+)", header)
    ours, theirs = (
        re.findall(r"([A-Z0-9]+)\((\d+), \d+\)", (DATA / f"java/{api}/DType.java").read_text())
        for api in ("selective/runtime", "org/pytorch")
    )
    assert dtypes == ours and len(theirs) == 6 and set(theirs) < set(dtypes)
    kinds = re.findall(r"SELECTIVE_KIND_(?!OTHER)(\w+) = (\d+)", header)
    native = (DATA / "java/shared/Native.java").read_text()
    assert kinds and re.findall(r"\b([A-Z]+) = (\d+)", native) == kinds


def test_windows_packages_a_build_from_elsewhere_but_cannot_run_one_for_linux(
    on_windows, android_build, fake_build, fixtures, run_cli, write, tmp_path
):
    linux = fake_build("linux")
    carried = render_carried(open_build(linux), Carried({"PyTorch": "its licence"}))
    for name, content in (carried | {RUNNER: b"", BENCH: b""}).items():
        write(linux / name, content)
    call = f"linux {fixtures}/scripted.ptl {fixtures}/scripted.npz"
    commands = (
        "package android -o there.aar",
        "package linux -o a.jar",
        f"run {call}",
        f"bench {call}",
    )
    packaged, jar, *runs = on_windows(tmp_path, *commands)
    assert packaged.code == 0, packaged.err
    assert jar.code == 3 and "needs Linux or macOS" in jar.err
    assert all(code == 3 and "nothing here runs programs for linux" in err for code, _, err in runs)
    assert run_cli("package", android_build, "-o", tmp_path / "here.aar").code == 0
    assert (tmp_path / "there.aar").read_bytes() == (tmp_path / "here.aar").read_bytes()
