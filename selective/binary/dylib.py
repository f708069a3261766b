"""Reading and renaming a 64-bit Mach-O library, so that packaging needs none of Xcode's tools."""

from __future__ import annotations

import hashlib
import plistlib
import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from selective.binary.macho import MACHO_MAGICS, load_commands, read_sections, read_symbols

_HEADER_SIZE, _COMMANDS_SIZE_AT, _DYLIB_COMMAND_SIZE = 32, 20, 24
_ID_DYLIB, _CODE_SIGNATURE, _MIN_IPHONEOS, _BUILD_VERSION = 0xD, 0x1D, 0x25, 0x32
_UUID, _SIGNATURE_COMMAND_SIZE = 0x1B, 16
_IOS, _IOS_SIMULATOR = 2, 7
_CODE_DIRECTORY, _HASHES = 0xFADE0C02, {1: "sha1", 2: "sha256"}
_FAT_MAGIC, _FAT_ALIGNMENT_BITS = 0xCAFEBABE, 14
_CPUS = {"arm64": (0x0100000C, 0), "x86_64": (0x01000007, 3)}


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


def with_install_name(data: bytes, name: str) -> bytes:
    """As `install_name_tool -id` does it. Raises `ValueError` if the header has no room."""
    old = next(load_commands(data, _ID_DYLIB))
    text = name.encode() + b"\0" * (8 - len(name.encode()) % 8)
    command = struct.pack("<III", _ID_DYLIB, _DYLIB_COMMAND_SIZE + len(text), _DYLIB_COMMAND_SIZE)
    command += data[old[12] : old.start + _DYLIB_COMMAND_SIZE] + text
    end = _HEADER_SIZE + struct.unpack_from("<I", data, _COMMANDS_SIZE_AT)[0]
    header = bytearray(data[: old.start] + command + data[old.stop : end])
    struct.pack_into("<I", header, _COMMANDS_SIZE_AT, len(header) - _HEADER_SIZE)

    code = min(each.offset for each in read_sections(data) if each.offset)
    # Xcode adds one more command when it signs the app.
    spare = 0 if any(load_commands(data, _CODE_SIGNATURE)) else _SIGNATURE_COMMAND_SIZE
    if len(header) + spare > code:
        raise ValueError(f"its header has no room for the name {name}")
    return _with_fresh_hashes(bytes(header).ljust(code, b"\0") + data[code:], code)


def _with_fresh_hashes(data: bytes, changed: int) -> bytes:
    """Linkers sign for the simulator, with no key. It kills a process whose pages do not match."""
    signed = bytearray(data)
    for command in load_commands(data, _CODE_SIGNATURE):
        (start,) = struct.unpack_from("<I", data, command[8])
        for index in range(struct.unpack_from(">I", data, start + 8)[0]):
            blob = start + struct.unpack_from(">I", data, start + 16 + 8 * index)[0]
            if struct.unpack_from(">I", data, blob)[0] != _CODE_DIRECTORY:
                continue
            hashes, limit, size, kind, bits = struct.unpack_from(">I12xIBBxB", data, blob + 16)
            if kind not in _HASHES:
                raise ValueError("it has an unknown kind of signature")
            for page, first in enumerate(range(0, changed, 1 << bits)):
                content = data[first : min(first + (1 << bits), limit)]
                at = blob + hashes + page * size
                signed[at : at + size] = hashlib.new(_HASHES[kind], content).digest()
    return bytes(signed)


def universal(files: Sequence[tuple[str, bytes]]) -> bytes:
    """As `lipo -create` joins libraries or archives, each given with its architecture."""
    if len(files) == 1:
        return files[0][1]
    alignment = 1 << _FAT_ALIGNMENT_BITS
    table, body = struct.pack(">II", _FAT_MAGIC, len(files)), b""
    for architecture, content in files:
        body += bytes(-len(body) % alignment)
        place = (alignment + len(body), len(content), _FAT_ALIGNMENT_BITS)
        table += struct.pack(">5I", *_CPUS[architecture], *place)
        body += content
    return table.ljust(alignment, b"\0") + body
