"""Apps linked against the XCFrameworks of a whole runtime. Nothing here can run them."""

import json
import plistlib
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import selective
from selective.toolchain.probe import find_toolchain
from selective.toolchain.targets import load_target

pytestmark = pytest.mark.rigs

PLATFORMS = {"ios-arm64": "iphoneos", "ios-simulator": "iphonesimulator"}


@pytest.fixture(scope="module")
def package(ios, tmp_path_factory):
    folder = tmp_path_factory.mktemp("my app") / "my package"
    assert selective.package_xcframework([ios.folder], folder).has_static_library
    return folder


@pytest.fixture(scope="module")
def clang(ios, rigs):
    toolchain = find_toolchain(
        None, load_target(str(rigs("ios") / f"{ios.manifest['target']}.yaml"))
    )
    return lambda *words: subprocess.run([toolchain.c, *toolchain.flags, *words], check=True)


@pytest.fixture(scope="module")
def settings(package, ios, require_tool):
    """The app's build settings after `pod install`."""
    reader = Path(__file__).parents[1] / "packaging/podspec.rb"
    app = (package.parent, PLATFORMS[ios.manifest["target"]])
    command = [require_tool("ruby"), reader, package / "LibTorch-Lite.podspec", *app]
    return json.loads(subprocess.check_output(command))["app"]


def test_a_c_app_links_the_framework_which_needs_only_the_build_folder(
    ios, package, clang, llvm, fixtures, tmp_path, cache
):
    download = shutil.copytree(ios.folder, tmp_path / "download", copy_function=shutil.copyfile)
    again = selective.package_xcframework([download], tmp_path / "again", static=False).path
    (binary,) = again.glob("*.xcframework/*/*.framework/SelectiveRuntime")
    assert binary.read_bytes() == (package / binary.relative_to(again)).read_bytes()
    assert llvm("nm", "-gUj", binary) == llvm("nm", "-gUj", ios.library)

    flags = ("-F", binary.parents[1], "-framework", "SelectiveRuntime", "-o", tmp_path / "app")
    clang(fixtures / "consumers/classify.c", *flags)
    assert "@rpath/SelectiveRuntime.framework/" in llvm("otool", "-L", tmp_path / "app")


def test_an_app_for_the_old_pod_links_with_only_the_podspecs_settings(
    settings, clang, llvm, fixtures, tmp_path
):
    (standard,) = settings["CLANG_CXX_LANGUAGE_STANDARD"]
    (headers,) = settings["HEADER_SEARCH_PATHS"]
    source, main = fixtures / "consumers/ios/old_app.cpp", tmp_path / "main.o"
    clang("-x", "objective-c++", f"-std={standard}", "-I", headers, "-c", source, "-o", main)
    # Xcode's debug builds keep every exported symbol, and put the app's code in a library.
    for kind in ([], ["-Wl,-export_dynamic"], ["-dynamiclib"]):
        clang(main, *kind, *settings["OTHER_LDFLAGS"], "-o", tmp_path / "app")
        assert "_GLOBAL__sub_I_RegisterCPU.cpp" in llvm("nm", tmp_path / "app")

    flags = ("-I", headers, *settings["OTHER_LDFLAGS"], "-o", tmp_path / "c")
    clang(fixtures / "consumers/classify.c", *flags)


def test_the_static_library_is_for_its_platform_and_links_with_any_clang(package, ios, llvm):
    (archive,) = package.glob("LibTorch-Lite.xcframework/*/*.a")
    headers = llvm("objdump", "--macho", "--private-headers", archive)
    platform = "iossimulator" if ios.manifest["target"] == "ios-simulator" else "ios"
    assert {*re.findall(r"platform (\w+)\s+sdk .*\s+minos (\S+)", headers)} == {(platform, "14.0")}
    # LLVM 19's lipo crashes on an archive.
    assert {*re.findall(r"MH_MAGIC_64\s+(\w+)", headers)} == {"ARM64"}
    # Before and after clang 18. Ours must be among them, or the spellings are wrong.
    defined = llvm("nm", "-gUj", archive).split()
    for cpp_type in ("f", "Kf", "x"):
        prefix = f"__ZNK2at10TensorBase14const_data_ptrI{cpp_type}"
        assert len({name for name in defined if name.startswith(prefix)}) == 2


def test_one_command_packages_the_device_and_the_simulator(ios_builds, run_cli, tmp_path):
    folders = [each.folder for each in ios_builds.values()]
    result = run_cli("package", *folders, "--format", "xcframework", "-o", tmp_path / "out")
    assert result.code == 0, result.err
    for name in ("SelectiveRuntime", "LibTorch-Lite"):
        folder = tmp_path / f"out/{name}.xcframework"
        slices = plistlib.loads((folder / "Info.plist").read_bytes())["AvailableLibraries"]
        assert {each.get("SupportedPlatformVariant") for each in slices} == {None, "simulator"}
        assert all((folder / e["LibraryIdentifier"] / e["LibraryPath"]).exists() for e in slices)


def test_it_fits_a_disk_that_ignores_case_and_names_nothing_of_this_machine(package):
    paths = [*package.rglob("*")]
    assert len({str(path).casefold() for path in paths}) == len(paths)
    home = bytes(Path.home() / ".cache")
    assert [path for path in paths if path.is_file() and home in path.read_bytes()] == []
