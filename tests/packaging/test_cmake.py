"""The CMake files, with CMake as the judge and stand-ins for the runtime."""

import os
import shutil
import subprocess
import sys
from dataclasses import asdict

import pytest

from selective.builds.folder import open_builds
from selective.core.platforms import Platform
from selective.packaging.cmake_files import StaticFlags, build_system_files
from selective.packaging.package_folder import write_package
from selective.packaging.resources import CMAKE_MODULES
from selective.system.programs import CMAKE, NINJA

NINJA_OPTIONS = ("-G", "Ninja", f"-DCMAKE_MAKE_PROGRAM={NINJA}")
# Its value is 42.
ANSWER = 'ANSWER=33 + sizeof "${a} \\n\'b"'
INCLUDE = f'include("{CMAKE_MODULES}/SelectiveRuntime.cmake")\n'


def cmake(*arguments):
    result = subprocess.run([CMAKE, *arguments], capture_output=True, text=True)
    return result.returncode, " ".join((result.stdout + result.stderr).split())


@pytest.fixture
def configure(write, tmp_path):
    def run(text, *options, languages="NONE"):
        start = f"cmake_minimum_required(VERSION 3.10)\nproject(App {languages})\n"
        source = write("app/CMakeLists.txt", start + text).parent
        return cmake("--fresh", "-S", source, "-B", tmp_path / "b", *(options or NINJA_OPTIONS))

    return run


@pytest.fixture
def package(fake_build, tmp_path):
    def make(name, *, has_static=False, **fields):
        (build,) = open_builds([fake_build("build", **fields)])
        files = build_system_files(build, StaticFlags([ANSWER], []) if has_static else None)
        write_package({**files, "include/pytorch/a.h": b""}, tmp_path / name)
        return tmp_path / name

    return make


@pytest.mark.parametrize(
    ("wanted", "found"),
    [("", True), ("0.1", True), ("0.99", False), ("1", False), ("COMPONENTS shared", True),
     ("COMPONENTS static", False), ("OPTIONAL_COMPONENTS static", True)],
)  # fmt: skip
def test_versions_and_components(configure, package, wanted, found):
    find = f'find_package(Selective {wanted} REQUIRED PATHS "{package("p")}")\n'
    code, said = configure(find * 2)
    assert (code == 0) == found, said


def test_of_several_packages_the_one_for_the_platform_is_found(configure, package):
    paths = [
        package(
            f"{system}-{cpu}", platform=asdict(Platform(system, cpu)), target=f'{system} "{cpu}"'
        )
        for system, cpu in (("android", "aarch64"), ("linux", "x86_64"), ("linux", "aarch64"))
    ]
    _, said = configure(
        'find_package(Selective REQUIRED)\nmessage("found ${Selective_TARGET}")',
        *(*NINJA_OPTIONS, "-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=arm64"),
        f"-DCMAKE_PREFIX_PATH={';'.join(map(str, paths))}",
    )
    assert 'found linux "aarch64"' in said


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_registration_survives_in_a_package_with_an_awkward_path(
    configure, package, write, tmp_path, require_tool, generator
):
    prefix = package("it's $HOME (é) #1", has_static=True)
    write("count.c", "int count;")
    write("register.c", "extern int count; __attribute__((constructor)) void f() { ++count; }")
    script = f"{require_tool('gcc')} -c count.c register.c && ar qc a.a count.o register.o"
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    shutil.copy(tmp_path / "a.a", prefix / "lib/libselective_runtime_static.a")
    write("app/main.c", "extern int count; int main() { return ANSWER + count; }")
    text = "find_package(Selective REQUIRED)\nadd_executable(app main.c)\n"
    text += "target_link_libraries(app Selective::static)"
    options = NINJA_OPTIONS if generator == "Ninja" else ("-G", generator)
    require_tool("make")
    assert configure(text, *options, f"-DCMAKE_PREFIX_PATH={prefix}", languages="C CXX")[0] == 0
    code, said = cmake("--build", tmp_path / "b")
    assert code == 0, said
    assert subprocess.run(tmp_path / "b/app").returncode == 43


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ("", "target: host"),
        ("ANDROID=1 CMAKE_ANDROID_ARCH_ABI=arm64-v8a", "target: android-arm64"),
        ("ANDROID=1 CMAKE_ANDROID_ARCH_ABI=armeabi-v7a", "target: android-armv7"),
        ("ANDROID=1 CMAKE_ANDROID_ARCH_ABI=x86_64", "target: android-x86_64"),
        ("ANDROID=1 CMAKE_ANDROID_ARCH_ABI=x86", "selective has no target"),
        ("IOS=1 CMAKE_OSX_SYSROOT=iphoneos", "target: ios-arm64"),
        ("IOS=1 CMAKE_OSX_SYSROOT=iphonesimulator", "target: ios-simulator"),
        ("CMAKE_CROSSCOMPILING=1 CMAKE_SYSTEM_PROCESSOR=aarch64", "target: linux-aarch64"),
        ("CMAKE_CROSSCOMPILING=1 CMAKE_SYSTEM_PROCESSOR=riscv64", "selective has no target"),
    ],
)
def test_the_target_follows_the_apps_toolchain(write, variables, expected):
    script = write("s.cmake", INCLUDE + '_selective_default_target(t)\nmessage("target: ${t}")')
    defines = (f"-D{each}" for each in ("CMAKE_SYSTEM_NAME=Linux", *variables.split()))
    assert expected in cmake(*defines, "-P", script)[1]


def test_add_runtime_explains_its_usage(configure):
    code, said = configure(INCLUDE + "selective_add_runtime(runtime model.ptl)")
    assert code and "Usage: selective_add_runtime(<name> MODELS" in said


def test_the_command_prints_the_modules_folder(run_cli):
    assert run_cli("package", "--cmake-dir") == (0, f"{CMAKE_MODULES}\n", "")
    assert run_cli("package", "out").code == 2


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_add_runtime_follows_every_file_behind_a_project_file(
    configure, write, fixtures, tmp_path, generator
):
    model = (fixtures / "scripted.ptl").read_bytes()
    project = """\
version: 1
models: [{path: m.ptl, samples: [samples/s $1.npz]}, more]
custom_sources: [ops/op.cpp]
"""
    watched = [
        write("app/selective.yaml", project),
        write("app/m.ptl", model),
        write("app/samples/s $1.npz", ""),
        write("app/more/deep/ops.yaml", "- aten::relu\n"),
        write("app/ops/op.cpp", '#include "op.h"\n'),
        write("app/ops/op.h", ""),
        write("app/selective.lock", ""),
    ]
    # Only the list of files comes from the real command.
    log = tmp_path / "log"
    stand_in = write(
        "selective",
        f'#!/bin/sh\ncase "$2" in --depfile) exec "{sys.executable}" -m selective "$@";; esac\n'
        f'[ "$1" != build ] || echo "$@" >> "{log}"\n',
    )
    stand_in.chmod(0o755)
    options = NINJA_OPTIONS if generator == "Ninja" else ("-G", generator)
    call = (
        "selective_add_runtime(runtime MODELS selective.yaml MODE safe OPTIMIZE size OPTIONS -j 1)"
    )
    assert configure(INCLUDE + call, *options, f"-DSELECTIVE_EXECUTABLE={stand_in}")[0] == 0
    folder = tmp_path / "b/runtime.selective"
    write(folder / "package/lib/libselective_runtime.so", "")
    write(folder / "package/include/selective_runtime.h", "")

    def builds():
        code, said = cmake("--build", tmp_path / "b", "--target", "runtime_build")
        assert code == 0, said
        return log.read_text().splitlines()

    line = f"build {watched[0]} --target host -j 1 --mode safe --optimize size -o {folder}/build"
    assert builds() == builds() == [line]
    depfile = (folder / "stamp.d").read_text().replace("\\ ", " ").replace("$$", "$")
    assert all(f"  {path}" in depfile for path in watched)
    os.utime(watched[2])
    assert builds() == [line] * 2
    write("app/more/deep/new.ptl", model)
    assert builds() == builds() == [line] * 3
