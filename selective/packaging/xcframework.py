"""XCFrameworks: one of a framework with the C API, and one of the static library."""

from __future__ import annotations

import plistlib
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from selective.binary.dylib import IosDylib, dsym_info, read_ios_dylib, uuid_of
from selective.builds.folder import BuildFolder
from selective.builds.manifest import BUILD_AGAIN
from selective.builds.names import API_HEADER, MANIFEST_NAME
from selective.core.errors import InputError
from selective.packaging.agreement import require_same_inputs
from selective.packaging.resources import (
    NOTICES_NAME,
    STATIC_LIBRARY,
    fill_template,
    package_version,
)
from selective.toolchain.apple_tools import universal, with_install_name
from selective.toolchain.linker import DSYM_SYMBOLS

FRAMEWORK_NAME = "SelectiveRuntime"
STATIC_NAME = "LibTorch-Lite"
_DSYMS = "dSYMs"
# What fits twice in the linker's -headerpad, with the command that Xcode adds when it signs.
# LLVM's tool does not check, and would write over the code.
_LONGEST_NAME = 128
_HEADER = API_HEADER.removeprefix("include/")
# The App Store wants a reason for each call of these: the category, the reason's code, the calls.
_PRIVACY_REASONS = (
    # The size of a model in the app's own folders.
    ("FileTimestamp", "C617.1", {"stat", "fstat", "fstatat", "lstat", "getattrlist"}),
    # The time between two events in the app.
    ("SystemBootTime", "35F9.1", {"mach_absolute_time"}),
)


@dataclass(frozen=True)
class StaticParts:
    archive: bytes
    headers: Mapping[str, bytes]
    link_flags: Sequence[str]


@dataclass(frozen=True)
class Slice:
    """The builds for devices, or those for the simulator, by architecture."""

    builds: Mapping[str, BuildFolder]
    libraries: Sequence[IosDylib]

    @property
    def is_simulator(self) -> bool:
        return self.libraries[0].is_simulator

    @cached_property
    def symbols(self) -> bytes | None:
        """The content of a dSYM, if each build has that of its very library."""
        found = []
        for build in self.builds.values():
            content = build.read(DSYM_SYMBOLS) if (build.path / DSYM_SYMBOLS).exists() else b""
            if not content or uuid_of(content) != uuid_of(build.read(build.platform.library)):
                return None
            found.append(content)
        return universal(found)

    @property
    def sdk(self) -> str:
        return "iPhoneSimulator" if self.is_simulator else "iPhoneOS"

    @property
    def identifier(self) -> str:
        return f"ios-{'_'.join(self.builds)}{'-simulator' * self.is_simulator}"


def slices_of(builds: Sequence[BuildFolder]) -> list[Slice]:
    """Raises `InputError` unless the builds belong in one XCFramework."""
    found: dict[bool, dict[str, tuple[BuildFolder, IosDylib]]] = {}
    for build in builds:
        library = _read_library(build)
        alike = found.setdefault(library.is_simulator, {})
        if other := alike.get(library.architecture):
            place = "the simulator" if library.is_simulator else "devices"
            raise InputError(
                f"is a second build for {place} on {library.architecture}, after {other[0].path}",
                where=str(build.path),
                hint="Give one for devices and one for the simulator.",
            )
        alike[library.architecture] = build, library
        require_same_inputs(build, builds[0])
    return [
        Slice({name: each[name][0] for name in sorted(each)}, [pair[1] for pair in each.values()])
        for _, each in sorted(found.items())
    ]


def _read_library(build: BuildFolder) -> IosDylib:
    where = str(build.path)
    if build.platform.system != "ios":
        raise InputError(
            f"is a build for {build.target}, and an XCFramework holds only builds for iOS",
            where=where,
            hint="Build with --target ios-arm64 --target ios-simulator, and name only those.",
        )
    try:
        return read_ios_dylib(build.read(build.platform.library))
    except (ValueError, IndexError, struct.error) as error:
        message = f"cannot go into a framework: {error}"
        raise InputError(message, where=str(build.library), hint=BUILD_AGAIN) from error


def minimum_version(slices: Iterable[Slice]) -> str:
    highest = max(library.minimum_version for each in slices for library in each.libraries)
    return ".".join(map(str, highest))


def framework_binary(name: str, piece: Slice) -> str:
    return f"{name}.xcframework/{piece.identifier}/{name}.framework/{name}"


def dynamic_xcframework(name: str, slices: Sequence[Slice], notices: bytes) -> dict[str, bytes]:
    if len(name) > _LONGEST_NAME:
        message = f"the library's header has no room for a name of {len(name)} characters"
        raise InputError(message, hint=f"Choose one of at most {_LONGEST_NAME}.")
    framework = f"{name}.framework"
    files = {f"{name}.xcframework/Info.plist": _index(slices, framework, f"{framework}/{name}")}
    for piece in slices:
        libraries = (build.read(build.platform.library) for build in piece.builds.values())
        binaries = [with_install_name(each, f"@rpath/{framework}/{name}") for each in libraries]
        inside = {
            name: universal(binaries),
            "Info.plist": _bundle_info(name, piece),
            f"Headers/{_HEADER}": next(iter(piece.builds.values())).read(API_HEADER),
            "Modules/module.modulemap": fill_template("framework.modulemap", name=name),
            # In the framework, the notices reach the app's users, which is what the licences ask.
            **_records(piece, notices),
        }
        folder = framework_binary(name, piece).removesuffix(name)
        files |= {folder + path: content for path, content in inside.items()}
        if piece.symbols:
            dsym = f"{name}.xcframework/{piece.identifier}/{_DSYMS}/{framework}.dSYM/Contents"
            files[f"{dsym}/Info.plist"] = dsym_info(framework)
            files[f"{dsym}/Resources/DWARF/{name}"] = piece.symbols
    return files


def static_xcframework(
    name: str, slices: Sequence[Slice], parts: Mapping[str, StaticParts], notices: bytes
) -> dict[str, bytes]:
    """`parts` are by target. `name` is that of the C API's module."""
    root = f"{STATIC_NAME}.xcframework"
    files = {f"{root}/Info.plist": _index(slices, STATIC_LIBRARY, STATIC_LIBRARY, "Headers")}
    umbrella = fill_template(f"{STATIC_NAME}.h")
    for piece in slices:
        first = next(iter(piece.builds.values()))
        headers = {
            **parts[first.target].headers,
            _HEADER: first.read(API_HEADER),
            # Apps import it both ways.
            f"{STATIC_NAME}.h": umbrella,
            f"{STATIC_NAME}/{STATIC_NAME}.h": umbrella,
            # Xcode copies every library's headers to one folder, where two maps would collide.
            f"{name}/module.modulemap": fill_template("static.modulemap", name=name),
        }
        archives = [parts[build.target].archive for build in piece.builds.values()]
        inside = {STATIC_LIBRARY: universal(archives), **_records(piece, notices)}
        inside |= {f"Headers/{path}": content for path, content in headers.items()}
        files |= {f"{root}/{piece.identifier}/{path}": content for path, content in inside.items()}
    return files


def _index(slices: Sequence[Slice], library: str, binary: str, headers: str = "") -> bytes:
    entries = [
        {
            "LibraryIdentifier": each.identifier,
            "LibraryPath": library,
            "BinaryPath": binary,
            "SupportedArchitectures": list(each.builds),
            "SupportedPlatform": "ios",
            **({"SupportedPlatformVariant": "simulator"} if each.is_simulator else {}),
            **({"HeadersPath": headers} if headers else {}),
            **({"DebugSymbolsPath": _DSYMS} if each.symbols and library != STATIC_LIBRARY else {}),
        }
        for each in slices
    ]
    kind = {"CFBundlePackageType": "XFWK", "XCFrameworkFormatVersion": "1.0"}
    return plistlib.dumps({"AvailableLibraries": entries, **kind})


def _bundle_info(name: str, piece: Slice) -> bytes:
    """The App Store refuses a framework without its versions, or whose minimum is not its own."""
    return plistlib.dumps(
        {
            "CFBundleDevelopmentRegion": "en",
            "CFBundleExecutable": name,
            "CFBundleIdentifier": f"selective.runtime.{name.replace('_', '-')}",
            "CFBundleInfoDictionaryVersion": "6.0",
            "CFBundleName": name,
            "CFBundlePackageType": "FMWK",
            "CFBundleShortVersionString": package_version(),
            "CFBundleSupportedPlatforms": [piece.sdk],
            "CFBundleVersion": package_version(),
            "MinimumOSVersion": minimum_version([piece]),
        }
    )


def _records(piece: Slice, notices: bytes) -> dict[str, bytes]:
    imports = {name.partition("$")[0] for each in piece.libraries for name in each.imports}
    reasons = [
        {
            "NSPrivacyAccessedAPIType": f"NSPrivacyAccessedAPICategory{category}",
            "NSPrivacyAccessedAPITypeReasons": [reason],
        }
        for category, reason, calls in _PRIVACY_REASONS
        if imports & calls
    ]
    privacy = {
        "NSPrivacyAccessedAPITypes": reasons,
        "NSPrivacyCollectedDataTypes": [],
        "NSPrivacyTracking": False,
    }
    files = {NOTICES_NAME: notices, "PrivacyInfo.xcprivacy": plistlib.dumps(privacy)}
    for place, (cpu, build) in enumerate(piece.builds.items()):
        files[f"{cpu}-{MANIFEST_NAME}" if place else MANIFEST_NAME] = build.read(MANIFEST_NAME)
    return files
