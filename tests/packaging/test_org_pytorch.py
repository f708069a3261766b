"""Our `org.pytorch` against PyTorch's own, compiled from its source tree. No model runs here."""

import io
import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest

from selective.packaging.archives import render_zip
from selective.packaging.java_binding import compile_classes, jdk_headers

# The little of fbjni and SoLoader that PyTorch's classes name.
FACEBOOK = {
    "jni/HybridData": "public class HybridData { public void resetNative() {} }",
    "jni/annotations/DoNotStrip": "public @interface DoNotStrip {}",
    "soloader/nativeloader/SystemDelegate": "public class SystemDelegate {}",
    "soloader/nativeloader/NativeLoader": """public class NativeLoader {
      public static boolean isInitialized() { return true; }
      public static void init(SystemDelegate delegate) {}
      public static void loadLibrary(String name) { System.loadLibrary(name); } }""",
}


@pytest.fixture(scope="module")
def classes(require_tool):
    return compile_classes(Path(require_tool("javac")), "org.pytorch")


@pytest.fixture(scope="module")
def printed(classes, pytorch_source, fixtures, require_tool, tmp_path_factory):
    """The lines of Behaviour.java: on PyTorch's classes, which it is compiled against, and ours."""
    folder, android = tmp_path_factory.mktemp("oracle"), pytorch_source / "android"
    for name, text in FACEBOOK.items():
        package = f"com.facebook.{name.rpartition('/')[0].replace('/', '.')}"
        (folder / f"{Path(name).name}.java").write_text(f"package {package}; {text}")
    theirs = [*android.glob("pytorch_android*/src/main/java/**/*.java")]
    java, javac = fixtures / "consumers/java", require_tool("javac")
    sources = (*theirs, *folder.glob("*.java"), *java.glob("android/**/*.java"))
    subprocess.check_call([javac, "-nowarn", "-d", folder, *sources, java / "Behaviour.java"])
    vision = android / "pytorch_android_torchvision/src/main/cpp/pytorch_vision_jni.cpp"
    flags = (*(f"-I{each}" for each in jdk_headers(Path(javac))), "-include", "cstdint")
    library = ("-shared", "-fPIC", "-o", folder / "libpytorch_vision_jni.so")
    subprocess.check_call([require_tool("c++"), *flags, vision, *library])
    public = [
        ".".join(path.with_suffix("").parts[path.parts.index("org", -4) :])
        for path in sorted(theirs)
        if "\npublic " in path.read_text()
    ]
    assert len(public) == 10

    def lines(*path):
        options = (f"-Djava.library.path={folder}", "-XX:TieredStopAtLevel=1")
        command = ["java", *options, "-cp", os.pathsep.join(map(str, path)), "Behaviour", *public]
        return subprocess.check_output(command, text=True).splitlines()

    (folder / "ours.jar").write_bytes(render_zip(classes))
    return lines(folder), lines(folder / "ours.jar", folder)


def test_the_public_signatures_are_the_same(printed):
    theirs, ours = ([line for line in lines if line.startswith("api ")] for lines in printed)
    assert len(theirs) > 130 and ours == theirs


def test_values_tensors_and_images_give_the_same_results_and_exceptions(printed):
    theirs, ours = ([line for line in lines if not line.startswith("api ")] for lines in printed)
    assert len(theirs) > 5000
    assert [pair for pair in zip(theirs, ours, strict=True) if pair[0] != pair[1]][:3] == []


def test_the_lite_librarys_name_for_pytorch_android_has_the_same_methods(classes, write):
    jar = write("ours.jar", render_zip(classes))
    names = ("org.pytorch.PyTorchAndroid", "org.pytorch.LitePyTorchAndroid")
    listed = subprocess.check_output(["javap", "-cp", jar, *names], text=True)
    _, plain, lite = listed.replace("LitePyTorch", "PyTorch").split("Compiled from")
    assert lite == plain and "setNumThreads(int)" in lite


def test_every_recorded_parameter_has_a_name(classes, write):
    """An older D8 crashes on one without. JDK 21 records those of an enum's `valueOf` unasked."""
    paths = [write(name, content) for name, content in classes.items()]
    listed = subprocess.check_output(["javap", "-v", "-p", *paths], text=True)
    assert re.search(r"(?m)^ +name +mandated$", listed) and "<no name>" not in listed


def test_it_has_no_class_outside_its_package_and_needs_none_of_facebooks(classes):
    assert all(name.startswith("org/pytorch/") for name in classes)
    assert not any(b"facebook" in each or b"selective/runtime" in each for each in classes.values())


def test_the_aar_keeps_what_is_found_by_name(android_build, run_cli, tmp_path):
    path = tmp_path / "app.aar"
    assert run_cli("package", android_build, "--api", "org.pytorch", "-o", path).code == 0
    aar = zipfile.ZipFile(path)
    assert b"class org.pytorch.Native {" in aar.read("proguard.txt")
    for owner in ("IValue { int mTypeCode", "DType { int jniCode", "MemoryFormat { int jniCode"):
        assert f"-keep class org.pytorch.{owner};".encode() in aar.read("proguard.txt")
    assert b'package="org.pytorch"' in aar.read("AndroidManifest.xml")
    names = zipfile.ZipFile(io.BytesIO(aar.read("classes.jar"))).namelist()
    assert "org/pytorch/torchvision/TensorImageUtils.class" in names


@pytest.mark.parametrize(
    ("abi", "options", "message"),
    [
        (None, ["--api", "org.pytorch", "-o", "package"], "--api needs --format"),
        (None, ["--format", "jar", "-o", "app.zip"], "selective.jar"),
        ("x86_64", ["-o", "app.jar"], "a JAR holds only builds for Linux and macOS"),
    ],
)
def test_what_cannot_be_packaged_is_refused(
    fake_build, run_cli, tmp_path, monkeypatch, abi, options, message
):
    monkeypatch.chdir(tmp_path)
    result = run_cli("package", fake_build("a", abi), *options)
    assert result.code == 2 and message in result.err
    assert not Path(options[-1]).exists()
