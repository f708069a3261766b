"""Compiling the Java classes, and the JNI library between them and the C API."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from selective.builds.folder import BuildFolder
from selective.builds.names import API_HEADER
from selective.core.errors import InputError, ToolError
from selective.core.platforms import PAGE_SIZE
from selective.packaging.java_apis import DEFAULT_JAVA_API, JAVA_APIS
from selective.packaging.resources import DATA
from selective.system.cache import scratch_folder
from selective.system.process import run
from selective.toolchain.probe import Toolchain

JNI_LIBRARY = "libselective_jni.so"
_JAVA = DATA / "java"


def require_api(api: str) -> None:
    if api not in JAVA_APIS:
        raise InputError(f"there is no Java API {api!r}", hint=f"Use {' or '.join(JAVA_APIS)}.")


def write_sources(folder: Path, api: str, *, is_desktop: bool = False) -> list[Path]:
    """Each API has its own copy of the shared classes, so that it has none outside its package."""
    package = folder / api.replace(".", "/")
    shutil.copytree(_JAVA / api.replace(".", "/"), package)
    for part in ("shared", "desktop" if is_desktop else "android"):
        for path in (_JAVA / part).glob("*.java"):
            (package / path.name).write_bytes(f"package {api}; ".encode() + path.read_bytes())
    return sorted(package.rglob("*.java"))


def compile_classes(
    javac: Path, api: str = DEFAULT_JAVA_API, *, is_desktop: bool = False
) -> dict[str, bytes]:
    """Java 8 class files, which every Android toolchain reads, by their path in a JAR."""
    with scratch_folder() as folder:
        sources = write_sources(folder, api, is_desktop=is_desktop)
        # The stubs declare the little that is used of Android, so that no SDK is needed.
        stubs = ("-cp", folder, "-sourcepath", _JAVA / "stubs", "-implicit:none")
        # Without -parameters, JDK 21 and later record nameless ones, which crash an older D8.
        options = ("--release", "8", "-encoding", "UTF-8", "-g", "-parameters", "-proc:none")
        run([javac, *options, *stubs, "-d", folder, *sources], doing="compiling the Java binding")
        classes = folder.rglob("*.class")
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in classes}


def jdk_headers(javac: Path) -> list[Path]:
    """The folders of `jni.h`, and of the header that it includes for this system."""
    include = javac.resolve().parents[1] / "include"
    if not (include / "jni.h").is_file():
        raise ToolError("there is no jni.h", where=str(include), hint="Set JAVA_HOME to a JDK.")
    return [include, *(path.parent for path in sorted(include.glob("*/jni_md.h")))]


def compile_jni(build: BuildFolder, toolchain: Toolchain, headers: Sequence[Path] = ()) -> bytes:
    """It is plain C, so it needs no C++ library. The NDK has `jni.h` among its system headers."""
    if build.platform.is_apple:
        linking = f"-Wl,-install_name,@rpath/{JNI_LIBRARY},-rpath,@loader_path,-x"
    else:
        linking = f"-Wl,-s,-z,defs,-z,max-page-size={PAGE_SIZE},--build-id=sha1"
        linking += f",-soname,{JNI_LIBRARY}"
        # Before Android 7, the loader warns of a run path.
        linking += ",-rpath,$ORIGIN" * (build.platform.system != "android")
    with scratch_folder() as folder:
        # Copies, so that no path of this machine can reach the output.
        shutil.copyfile(DATA / "cpp/jni.c", folder / "jni.c")
        for name in (API_HEADER, build.platform.library):
            (folder / Path(name).name).write_bytes(build.read(name))
        run(
            [
                toolchain.c,
                *(*toolchain.flags, *toolchain.link_flags, *(f"-I{each}" for each in headers)),
                *("-std=c11", "-Os", "-fPIC", "-fvisibility=hidden", "-shared", linking),
                *("-I.", "-o", JNI_LIBRARY, "jni.c", "-L.", "-lselective_runtime"),
            ],
            doing=f"compiling the JNI library for {build.target}",
            cwd=folder,
        )
        return (folder / JNI_LIBRARY).read_bytes()
