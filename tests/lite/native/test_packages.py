"""Packages of real runtimes, used as apps use them."""

import ast
import json
import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from selective.builds.folder import open_build
from selective.commands.package import package_aar, package_cmake
from selective.lite.building.objects.variants import CPP
from selective.lite.building.origin import reopen_build
from selective.lite.package.parts import files_for_packaging
from selective.packaging.resources import DATA
from selective.system.cache import cache_folder
from selective.system.programs import CMAKE, NINJA
from selective.system.reporter import Reporter
from selective.toolchain.probe import find_toolchain

pytestmark = [pytest.mark.native, pytest.mark.long]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def configure(project, folder, *options, **keywords):
    generator = ("-G", "Ninja", f"-DCMAKE_MAKE_PROGRAM={NINJA}")
    run(CMAKE, "-S", project, "-B", folder, *generator, *options, **keywords)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def package(mobilenet, tmp_path_factory):
    """Moved after it was made, since a package may name no path of its own."""
    folder = tmp_path_factory.mktemp("package")
    package_cmake([mobilenet.folder], folder / "made")
    return (folder / "made").rename(folder / "moved here")


@pytest.fixture
def classify(fixtures, tmp_path):
    """`classify(program)` checks that it prints PyTorch's scores for MobileNetV2's sample."""
    sample = np.load(fixtures / "mobilenet_v2.npz")
    sample["input_0"].tofile(tmp_path / "image")

    def check(program, **options):
        printed = run(program, fixtures / "mobilenet_v2.ptl", tmp_path / "image", "96", **options)
        scores = np.array(printed.split(), float)
        np.testing.assert_allclose(scores, sample["output_0"][0], atol=1e-3)

    return check


@pytest.fixture
def pkg_config(package, require_tool, monkeypatch):
    monkeypatch.setenv("PKG_CONFIG_PATH", str(package / "lib/pkgconfig"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(package / "lib"))
    return lambda *words: shlex.split(run(require_tool("pkg-config"), *words))


def test_a_package_is_reproducible_and_names_nothing_of_this_machine(
    package, mobilenet, tmp_path, run_cli
):
    copy = shutil.copytree(mobilenet.folder, tmp_path / "elsewhere")
    result = run_cli("package", copy, "--format", "cmake", "-o", tmp_path / "again")
    assert result.out == f"{tmp_path}/again: Selective::shared, Selective::static for host\n"
    assert "warning" not in result.err
    files = contents(package)
    assert files == contents(tmp_path / "again")
    for place in (cache_folder(), DATA.parent.parent, "/usr/bin/clang", "/usr/bin/g++"):
        assert [name for name, content in files.items() if os.fsencode(place) in content] == []

    run_cli("package", copy, "--shared-only", "-o", tmp_path / "again")
    assert [path.name for path in (tmp_path / "again/include").iterdir()] == ["selective_runtime.h"]


def test_the_notices_hold_the_licences_of_what_is_linked(package, pytorch_source):
    notices = (package / "share/selective/NOTICES.txt").read_text()
    linked = ("XNNPACK/LICENSE", "pthreadpool/LICENSE", "miniz-3.0.2/LICENSE", "eigen/COPYING.MPL2")
    for name in ("LICENSE", "NOTICE", *(f"third_party/{each}" for each in linked)):
        assert (pytorch_source / name).read_text().strip() in notices
    assert "cpuinfo: " in notices and "qnnpack: " not in notices


def test_find_package_gives_both_libraries_to_gcc_and_gnu_ld(
    package, fixtures, tmp_path, classify, require_tool
):
    compilers = (
        f"-DCMAKE_{a}_COMPILER={require_tool(b)}" for a, b in (("C", "gcc"), ("CXX", "g++"))
    )
    prefix = f"-DCMAKE_PREFIX_PATH={package}"
    configure(fixtures / "consumers/find_package", tmp_path, prefix, *compilers)
    run(CMAKE, "--build", tmp_path)
    for program in ("c_shared", "c_static", "cpp_static", "cpp_plugin"):
        classify(tmp_path / program)
    assert "libselective_runtime" not in run("readelf", "--dynamic", tmp_path / "cpp_static")

    command = [tmp_path / "cpp_static", fixtures / "transformer.ptl", tmp_path / "image", "96"]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert refused.returncode == 1 and "aten::embedding" in refused.stderr


def test_pkg_config_links_both_libraries_and_its_flags_are_needed(
    pkg_config, fixtures, tmp_path, classify
):
    # clang and lld, where they are installed.
    toolchain = find_toolchain()
    compile_ = (
        toolchain.cxx,
        *toolchain.link_flags,
        "-Wl,--fatal-warnings",
        "-x",
        "c",
        fixtures / "consumers/classify.c",
        "-o",
        tmp_path / "app",
    )
    for name in ("selective", "selective-static"):
        flags = pkg_config("--cflags", "--libs", name)
        run(*compile_, *flags)
        classify(tmp_path / "app")

    run(*compile_, *(flag.replace("--whole-archive,", "") for flag in flags))
    with pytest.raises(AssertionError, match=r"not selected|Could not find schema|allocator"):
        classify(tmp_path / "app")


def test_the_supported_api_links_unoptimised_and_an_absent_operator_does_not(pkg_config, tmp_path):
    (tmp_path / "app.cpp").write_text(
        f'#include "{CPP}/static_library/supported_api.cpp"\n'
        "at::Tensor sorted(const at::Tensor& tensor) { return tensor.argsort(); }\n"
    )
    flags = pkg_config("--cflags", "--libs", "selective-static")
    command = ["g++", "-std=c++17", "-fPIC", "-shared", "-Wl,-z,defs", "app.cpp", *flags]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    undefined = [line for line in said.splitlines() if "undefined reference" in line]
    assert len(undefined) == 1 and "at::_ops::argsort::call" in undefined[0], said


def test_add_runtime_builds_with_the_app_and_again_when_the_models_change(
    typed_mobilenet, typed_build, three_models, fixtures, tmp_path, classify, monkeypatch
):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    models, app = tmp_path / "my models", tmp_path / "my app"
    models.mkdir()

    def add(model):
        for path in (model, model.with_suffix(".npz")):
            shutil.copyfile(path, models / path.name)

    def rebuilds():
        return "Building the PyTorch runtime" in run(CMAKE, "--build", app, "--target", "c_shared")

    add(three_models[0])
    configure(fixtures / "consumers/add_runtime", app, f"-DMODELS={models}")
    run(CMAKE, "--build", app)
    classify(app / "c_shared")
    classify(app / "cpp_static")
    library = app / "runtime.selective/package/lib/libselective_runtime.so"
    assert library.read_bytes() == typed_mobilenet.library
    assert not rebuilds()

    linked = (app / "c_shared").stat().st_mtime_ns
    (models / "mobilenet_v2.ptl").touch()
    assert rebuilds()
    assert (app / "c_shared").stat().st_mtime_ns == linked

    for model in three_models[1:]:
        add(model)
    assert rebuilds()
    assert library.read_bytes() == typed_build.library
    assert not rebuilds()


@pytest.fixture(scope="module")
def unpacked_aar(traced, tmp_path_factory, require_tool):
    """The AAR of a host build that claims to be for Android, so that this JVM can load it."""
    folder = tmp_path_factory.mktemp("aar")
    platform = {"system": "android", "architecture": "x86_64"}
    platform |= {"android_abi": "x86_64", "android_api_level": 21}
    manifest = traced.manifest | {"platform": platform}
    shutil.copytree(traced.folder, folder / "build")
    (folder / "build/manifest.json").write_text(json.dumps(manifest))
    # The two headers that an NDK would supply.
    (folder / "android").mkdir()
    (folder / "android/ndk-version.h").write_text("#define __NDK_MAJOR__ 27\n")
    jdk = Path(require_tool("javac")).resolve().parent.parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CPATH", f"{folder}:{jdk}/include:{jdk}/include/linux")
        workspace = reopen_build(traced.folder, Reporter()).compiler.planner.workspace
        parts = files_for_packaging(open_build(folder / "build"), workspace, Reporter())
    for name, content in parts.items():
        (folder / "build" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "build" / name).write_bytes(content)
    for name in ("first.aar", "second.aar"):
        package_aar([folder / "build"], folder / name)
    assert (folder / "first.aar").read_bytes() == (folder / "second.aar").read_bytes()
    with zipfile.ZipFile(folder / "first.aar") as archive:
        archive.extractall(folder / "unpacked")
    return folder / "unpacked"


@pytest.fixture(scope="module")
def java_results(unpacked_aar, fixtures, tmp_path_factory, require_tool):
    inputs = tmp_path_factory.mktemp("inputs")
    for model in ("mobilenet_v2", "transformer", "scripted"):
        for name, array in np.load(fixtures / f"{model}.npz").items():
            line = " ".join(map(str, (array.dtype.name.upper(), *array.shape)))
            (inputs / f"{model}.{name}").write_bytes(f"{line}\n".encode() + array.tobytes())
    printed = run(
        *(require_tool("java"), "-Xcheck:jni", "-cp", unpacked_aar / "classes.jar"),
        f"-Djava.library.path={unpacked_aar}/jni/x86_64",
        *(fixtures / "consumers/java/Consumer.java", fixtures, inputs),
    )
    return dict(map(ast.literal_eval, printed.splitlines()))


def flattened(value):
    if isinstance(value, dict):
        return [np.reshape(value["elements"], value["shape"])]
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in flattened(item)]
    return [value]


@pytest.mark.parametrize("model", ["mobilenet_v2", "transformer", "scripted"])
def test_java_gets_pytorchs_outputs(java_results, fixtures, model):
    sample = np.load(fixtures / f"{model}.npz")
    expected = [sample[name] for name in sorted(sample) if name.startswith("output")]
    for actual, wanted in zip(flattened(java_results[model]), expected, strict=True):
        assert np.shape(actual) == wanted.shape
        assert actual == wanted if wanted.ndim == 0 else np.allclose(actual, wanted, atol=1e-3)


def test_java_passes_every_kind_of_value(java_results):
    assert java_results["default"] == java_results["scripted"]
    assert java_results["threads"] == 1
    tensors = {
        "scaled": {"shape": [2, 1], "elements": [4.5, 6.0]},
        "joined": {"shape": [2], "elements": [4.0, 6.0]},
    }
    assert java_results["combine"] == (tensors, ["sum", "\U0001f600\0\xe9"], 0.5, True)


@pytest.mark.parametrize(
    ("label", "exception", "text"),
    [
        ("no file", "Selective", "/n\xf6ne.ptl: No such file"),
        ("no model", "Selective", ""),
        ("other model", "Selective", "aten::flip"),
        ("no method", "Selective", "'backward' is not defined"),
        ("cut name", "IllegalArgument", "NUL"),
        ("null", "Selective", "argument 'x' has a value of the wrong type: None"),
        ("array", "IllegalArgument", "cannot take a float[]"),
        ("empty", "Selective", "index 0 out of range"),
        ("no threads", "IllegalArgument", "positive"),
        ("short data", "IllegalArgument", "needs 32 bytes, and the data has 24"),
        ("huge", "IllegalArgument", "too large"),
        ("other dtype", "IllegalState", "does not hold INT64"),
        ("closed", "IllegalState", "closed"),
    ],
)
def test_java_gets_errors_as_exceptions(java_results, label, exception, text):
    name, _, message = java_results[label].partition(": ")
    assert name.endswith(f".{exception}Exception") and text in message


def test_the_jni_library_is_aligned_to_16_kb_and_needs_no_cpp_library(unpacked_aar):
    described = run("readelf", "-Wldn", unpacked_aar / "jni/x86_64/libselective_jni.so")
    assert {line.split()[-1] for line in described.splitlines() if " LOAD " in line} == {"0x4000"}
    assert "Build ID" in described and "[libselective_runtime.so]" in described
    assert "c++" not in described
