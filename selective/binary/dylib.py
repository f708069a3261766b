"""What a 64-bit Mach-O library says of itself."""

from __future__ import annotations

import plistlib
import struct
from contextlib import suppress
from dataclasses import dataclass

from selective.binary.macho import MACHO_MAGICS, load_commands, read_symbols

_ID_DYLIB, _UUID, _MIN_IPHONEOS, _BUILD_VERSION = 0xD, 0x1B, 0x25, 0x32
_IOS, _IOS_SIMULATOR = 2, 7


@dataclass(frozen=True)
class IosDylib:
    architecture: str
    """As Apple spells it."""
    is_simulator: bool
    minimum_version: tuple[int, ...]
    imports: frozenset[str]
    """Without the leading underscore."""


def read_ios_dylib(data: bytes) -> IosDylib:
    """Raises `ValueError` or `struct.error` for any other file."""
    if not data.startswith(MACHO_MAGICS) or not any(load_commands(data, _ID_DYLIB)):
        raise ValueError("it is not a Mach-O library for arm64 or x86-64")
    architecture = "arm64" if data.startswith(MACHO_MAGICS[0]) else "x86_64"
    versions = [
        struct.unpack_from("<II", data, each[8]) for each in load_commands(data, _BUILD_VERSION)
    ]
    # Before iOS 12, only the architecture told the simulator from a device.
    implied = _IOS if architecture == "arm64" else _IOS_SIMULATOR
    for each in load_commands(data, _MIN_IPHONEOS):
        versions.append((implied, *struct.unpack_from("<I", data, each[8])))
    if not versions or versions[0][0] not in (_IOS, _IOS_SIMULATOR):
        raise ValueError("it was not linked for iOS")
    platform, version = versions[0]
    numbers = (version >> 16, version >> 8 & 0xFF, version & 0xFF)
    return IosDylib(
        architecture,
        platform == _IOS_SIMULATOR,
        numbers if numbers[2] else numbers[:2],
        frozenset(each.name for each in read_symbols(data) if not each.section),
    )


def uuid_of(data: bytes) -> bytes:
    """What ties a library to its symbols. It is empty if the file has none, or is damaged."""
    with suppress(struct.error):
        for each in load_commands(data, _UUID) if data.startswith(MACHO_MAGICS) else ():
            return data[each.start + 8 : each.stop]
    return b""


def dsym_info(name: str) -> bytes:
    """`Contents/Info.plist` of `NAME.dSYM`."""
    return plistlib.dumps(
        {
            "CFBundleDevelopmentRegion": "English",
            "CFBundleIdentifier": f"com.apple.xcode.dsym.{name}",
            "CFBundleInfoDictionaryVersion": "6.0",
            "CFBundlePackageType": "dSYM",
            "CFBundleShortVersionString": "1.0",
            "CFBundleSignature": "????",
            "CFBundleVersion": "1",
        }
    )
