"""An Android archive: the Java binding, and the C API as a Prefab package."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from selective.builds.folder import BuildFolder
from selective.builds.names import API_HEADER, MANIFEST_NAME
from selective.core.errors import InputError, ToolError
from selective.packaging.agreement import require_same_inputs
from selective.packaging.archives import render_zip
from selective.packaging.java_apis import DEFAULT_JAVA_API
from selective.packaging.java_binding import JNI_LIBRARY
from selective.packaging.resources import NOTICES_NAME, fill_template, package_version
from selective.system.process import run
from selective.toolchain.probe import Toolchain

_ABIS = ("arm64-v8a", "armeabi-v7a", "x86", "x86_64")
# So that apps write `Selective::shared`, as with the CMake package.
_PACKAGE, _MODULE = "Selective", "prefab/modules/shared"
_RUNTIME = "libselective_runtime"


@dataclass(frozen=True)
class AbiLibraries:
    build: BuildFolder
    jni: bytes
    ndk_major_version: int


def require_android_builds(builds: Sequence[BuildFolder]) -> None:
    seen: dict[str | None, BuildFolder] = {}
    for build in builds:
        where = str(build.path)
        if build.platform.android_abi not in _ABIS:
            raise InputError(
                f"is a build for {build.target}, and an AAR holds only builds for Android's ABIs",
                where=where,
                hint="Build with --target android-arm64, and name only such folders.",
            )
        if build.platform.android_api_level is None:
            hint = "Build for a triple that ends in one, such as aarch64-linux-android21."
            raise InputError("was built for no Android API level", where=where, hint=hint)
        if (other := seen.setdefault(build.platform.android_abi, build)) is not build:
            message = f"is a second build for {build.platform.android_abi}, after {other.path}"
            raise InputError(message, where=where, hint="Give one for each ABI.")
        require_same_inputs(build, builds[0])


def ndk_major_version(toolchain: Toolchain) -> int:
    command = ("-E", "-dM", "-include", "android/ndk-version.h", "-x", "c", "-")
    macros = run([toolchain.c, *toolchain.flags, *command], doing="reading the NDK's version")
    for line in macros.splitlines():
        if line.startswith("#define __NDK_MAJOR__ "):
            return int(line.split()[2])
    raise ToolError("this compiler is not an NDK's", where=str(toolchain.c))


def render_aar(
    abis: Sequence[AbiLibraries],
    classes: Mapping[str, bytes],
    notices: bytes,
    api: str = DEFAULT_JAVA_API,
) -> bytes:
    api_level = max(each.build.platform.android_api_level or 0 for each in abis)
    package = {"schema_version": 2, "name": _PACKAGE, "version": package_version()}
    files = {
        "AndroidManifest.xml": fill_template("AndroidManifest.xml", api=api, api_level=api_level),
        "R.txt": b"",
        "res/": b"",
        "classes.jar": render_zip(classes),
        "proguard.txt": _keep_rules(api),
        # As an asset it reaches the app's users, which is what the licences ask.
        f"assets/selective/{NOTICES_NAME}": notices,
        "prefab/prefab.json": _json(**package, dependencies=[]),
        f"{_MODULE}/module.json": _json(export_libraries=[], library_name=_RUNTIME),
        f"{_MODULE}/{API_HEADER}": abis[0].build.read(API_HEADER),
    }
    for each in abis:
        build, abi = each.build, each.build.platform.android_abi
        libraries = {build.library.name: build.read_library(), JNI_LIBRARY: each.jni}
        files |= {f"jni/{abi}/{name}": content for name, content in libraries.items()}
        files[f"META-INF/selective/{abi}/{MANIFEST_NAME}"] = build.read(MANIFEST_NAME)
        files[f"{_MODULE}/libs/android.{abi}/{_RUNTIME}.so"] = libraries[f"{_RUNTIME}.so"]
        # Prefab rejects a shared library that declares a static STL. One that hides its STL behind
        # a C API is to declare none.
        files[f"{_MODULE}/libs/android.{abi}/abi.json"] = _json(
            abi=abi,
            api=build.platform.android_api_level,
            ndk=each.ndk_major_version,
            stl="none",
            static=False,
        )
    return render_zip(files)


def _keep_rules(api: str) -> bytes:
    reflected = b"" if api == DEFAULT_JAVA_API else fill_template("proguard-reflected.txt")
    return fill_template("proguard.txt", api=api) + reflected


def _json(**fields: object) -> bytes:
    return f"{json.dumps(fields, indent=2)}\n".encode()
