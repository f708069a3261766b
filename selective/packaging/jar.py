"""A JAR for desktop JVMs: a Java API, with the native libraries inside."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from selective.builds.folder import BuildFolder
from selective.builds.names import MANIFEST_NAME
from selective.core.errors import InputError
from selective.packaging.agreement import require_same_inputs
from selective.packaging.archives import render_zip
from selective.packaging.java_binding import JNI_LIBRARY
from selective.packaging.resources import NOTICES_NAME, package_version


def require_desktop_builds(builds: Sequence[BuildFolder]) -> None:
    seen: dict[str, BuildFolder] = {}
    for build in builds:
        if build.platform.system not in ("linux", "darwin"):
            raise InputError(
                f"is a build for {build.target}, and a JAR holds only builds for Linux and macOS",
                where=str(build.path),
                hint="Build with --target host, and name only that folder.",
            )
        if (other := seen.setdefault(_platform(build), build)) is not build:
            message = f"is a second build for {build.platform}, after {other.path}"
            raise InputError(message, where=str(build.path), hint="Give one for each platform.")
        require_same_inputs(build, builds[0])


def render_jar(
    jni_libraries: Sequence[tuple[BuildFolder, bytes]],
    api: str,
    classes: Mapping[str, bytes],
    notices: bytes,
) -> bytes:
    """`desktop/Libraries.java` reads what this writes."""
    files = {**classes, f"META-INF/selective/{NOTICES_NAME}": notices}
    files["META-INF/MANIFEST.MF"] = (
        f"Manifest-Version: 1.0\r\nImplementation-Version: {package_version()}\r\n\r\n".encode()
    )
    libraries: dict[str, bytes] = {}
    for build, jni in jni_libraries:
        files[f"META-INF/selective/{_platform(build)}/{MANIFEST_NAME}"] = build.read(MANIFEST_NAME)
        libraries |= {f"{_platform(build)}/{n}": each for n, each in _libraries(build, jni).items()}
    libraries["index"] = "".join(f"{name}\n" for name in libraries).encode()
    folder = f"{api.replace('.', '/')}/libraries"
    return render_zip(files | {f"{folder}/{name}": each for name, each in libraries.items()})


def _libraries(build: BuildFolder, jni: bytes) -> dict[str, bytes]:
    """By file name, with the JNI library last."""
    name = build.library.name
    libraries = {name: build.read_library()}
    if not build.platform.is_apple:
        # The loader would take any runtime of that name that the JVM holds, even another JAR's.
        own = name.replace("runtime", build.manifest.library.sha256[: len("runtime")])
        libraries[own] = libraries.pop(name)
        jni = jni.replace(f"{name}\0".encode(), f"{own}\0".encode())
    return libraries | {JNI_LIBRARY: jni}


def _platform(build: BuildFolder) -> str:
    return f"{build.platform.system}-{build.platform.architecture}"
