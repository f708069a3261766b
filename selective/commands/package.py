"""`selective package`. Nothing is written until every package has been made."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from selective.builds.folder import BuildFolder, open_builds
from selective.builds.publish import require_writable
from selective.commands.runtimes import lite
from selective.core.errors import InputError
from selective.packaging import aar, jar, maven, xcframework
from selective.packaging.apple_manifests import POD_VERSION, dynamic_manifests, static_podspec
from selective.packaging.java_apis import DEFAULT_JAVA_API
from selective.packaging.java_binding import compile_classes, compile_jni, jdk_headers, require_api
from selective.packaging.package_folder import write_package, write_packages
from selective.system.files import write_output
from selective.system.kinds import AAR
from selective.system.ownership import Kind, require_replaceable
from selective.system.programs import find_javac
from selective.system.reporter import Reporter

if TYPE_CHECKING:
    from selective.lite.packager import Packager

_NOT_YET_RUN = {"android": "with an NDK, Gradle or a device", "ios": "with Xcode or a device"}


@dataclass(frozen=True)
class Package:
    path: Path
    targets: tuple[str, ...]
    has_static_library: bool = False


def package_cmake(
    builds: Sequence[str | Path],
    folder: str | Path,
    *,
    static: bool = True,
    reporter: Reporter | None = None,
) -> list[Package]:
    """Writes a package for CMake and pkg-config to the folder, or one to `TARGET/` for each."""
    folder, reporter, found = Path(folder), reporter or Reporter(), open_builds(builds)
    require_writable(folder)
    made = {}
    for build in found:
        parts = _open_parts(build, reporter)
        has_static = static and not build.platform.is_apple and _can_have_static(parts, reporter)
        if static and build.platform.is_apple:
            reporter.note(f"{build.target}: a CMake package for Apple has only the shared library")
        path = folder / build.target if len(found) > 1 else folder
        files = parts.cmake_files(static=has_static)
        made[Package(path, (build.target,), has_static)] = files
    write_packages({package.path: files for package, files in made.items()})
    return list(made)


def package_aar(
    builds: Sequence[str | Path],
    path: str | Path,
    *,
    api: str = DEFAULT_JAVA_API,
    reporter: Reporter | None = None,
) -> Package:
    """Writes one AAR with an ABI for each build. `api` is `selective.runtime` or `org.pytorch`."""
    return _package_archive("aar", open_builds(builds), Path(path), api, reporter or Reporter())


def package_jar(
    builds: Sequence[str | Path],
    path: str | Path,
    *,
    api: str = DEFAULT_JAVA_API,
    reporter: Reporter | None = None,
) -> Package:
    """Writes one JAR for desktop JVMs, which holds and loads the library of each build."""
    return _package_archive("jar", open_builds(builds), Path(path), api, reporter or Reporter())


def package_maven(
    builds: Sequence[str | Path],
    folder: str | Path,
    *,
    api: str = DEFAULT_JAVA_API,
    reporter: Reporter | None = None,
) -> Package:
    """Writes a local Maven repository: with the AAR if a build is for Android, or else the JAR."""
    folder, found = Path(folder), open_builds(builds)
    kind = "aar" if any(build.platform.system == "android" for build in found) else "jar"
    _require_java_builds(kind, found, api)
    require_writable(folder)
    archive = _java_archive(kind, found, api, reporter or Reporter())
    files = maven.render_repository(api, kind, archive)
    write_package(files, folder, contents=maven.contents_list(api))
    return Package(folder, tuple(build.target for build in found))


def _package_archive(
    kind: str, builds: Sequence[BuildFolder], path: Path, api: str, reporter: Reporter
) -> Package:
    noun = {"aar": "an AAR", "jar": "a JAR"}[kind]
    if path.suffix != f".{kind}" or path.is_dir():
        hint = f"Gradle knows {noun} by its name. Give one such as selective.{kind}."
        raise InputError(f"is not the name of {noun}", where=str(path), hint=hint)
    ours = Kind(noun, AAR.holds)
    _require_java_builds(kind, builds, api)
    require_writable(path.parent)
    require_replaceable(path, ours)
    write_output(path, _java_archive(kind, builds, api, reporter), ours)
    return Package(path, tuple(build.target for build in builds))


def _require_java_builds(kind: str, builds: Sequence[BuildFolder], api: str) -> None:
    (aar.require_android_builds if kind == "aar" else jar.require_desktop_builds)(builds)
    require_api(api)


def _java_archive(kind: str, builds: Sequence[BuildFolder], api: str, reporter: Reporter) -> bytes:
    javac = find_javac()
    parts = [_open_parts(build, reporter) for build in builds]
    text = parts[0].notices_text(parts[1:])
    if kind == "jar":
        headers = jdk_headers(javac)
        jni = [(each.build, compile_jni(each.build, each.toolchain(), headers)) for each in parts]
        return jar.render_jar(jni, api, compile_classes(javac, api, is_desktop=True), text)
    android = [(each.build, each.android()) for each in parts]
    abis = [aar.AbiLibraries(build, each.jni, each.ndk_major_version) for build, each in android]
    return aar.render_aar(abis, compile_classes(javac, api), text, api)


def package_xcframework(
    builds: Sequence[str | Path],
    path: str | Path,
    *,
    static: bool = True,
    pod_version: str = POD_VERSION,
    reporter: Reporter | None = None,
) -> Package:
    """Writes XCFrameworks to a folder, with a Swift package's manifest and podspecs.

    A path that ends in NAME.xcframework names the framework, and the rest goes beside it.
    `pod_version` is the one that the LibTorch-Lite pod claims.
    """
    path, reporter, found = Path(path), reporter or Reporter(), open_builds(builds)
    is_named = path.suffix == ".xcframework"
    folder, name = (path.parent, path.stem) if is_named else (path, xcframework.FRAMEWORK_NAME)
    if not re.fullmatch(r"(?a)[A-Za-z]\w*", name):
        hint = "Swift imports it by that name. Use letters, digits and underscores."
        raise InputError(f"{name!r} cannot be a framework's name", where=str(path), hint=hint)
    if not re.fullmatch(r"(?a)\d+(\.\d+)*", pod_version):
        raise InputError(f"{pod_version!r} is not a pod's version", hint="Give one such as 1.12.0.")
    slices = xcframework.slices_of(found)
    require_writable(folder)
    if len(slices) == 1:
        absent = "devices" if slices[0].is_simulator else "the simulator"
        reporter.warn(f"there is no build for {absent}, so an app will not link for that")
    for piece in (each for each in slices if not each.symbols):
        reporter.warn(f"{piece.identifier} gets no dSYM, since a build lacks its own. Build again")
    parts = [_open_parts(build, reporter) for build in found]
    text = parts[0].notices_text(parts[1:])
    files = xcframework.dynamic_xcframework(name, slices, text) | dynamic_manifests(name, slices)
    if has_static := static and all(_can_have_static(each, reporter) for each in parts):
        archives = {each.build.target: each.static_parts() for each in parts}
        files |= xcframework.static_xcframework(name, slices, archives, text)
        files |= static_podspec(slices, archives[found[0].target].link_flags, pod_version)
    binaries = tuple(xcframework.framework_binary(name, each) for each in slices)
    write_package(files, folder, contents=f"{name}.xcframework/contents.json", executable=binaries)
    return Package(path, tuple(build.target for build in found), has_static)


def _open_parts(build: BuildFolder, reporter: Reporter) -> Packager:
    reporter.step(f"Packaging {build.target}")
    if build.manifest.rig:
        reporter.warn(f"{build.target}: this was built on a rig, and does not run on a phone")
    elif not build.manifest.verified:
        reporter.warn(f"{build.target}: this build was not verified: no model has run on it")
    if build.platform.system in _NOT_YET_RUN:
        reporter.warn(
            f"{build.target}: not yet run: selective's own tests have never tried such a package"
            f" {_NOT_YET_RUN[build.platform.system]}. Test it in your app"
        )
    return lite().packager(build, reporter)


def _can_have_static(parts: Packager, reporter: Reporter) -> bool:
    if not parts.is_in_cache:
        reporter.warn(
            f"{parts.build.target}: the static library is left out, since the cache does not know"
            " this build. Package it where it was built, or give --shared-only"
        )
    return parts.is_in_cache
