"""What a build folder carries for packaging, which then needs no sources, cache or compiler."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

import msgspec

from selective.builds.folder import BuildFolder
from selective.builds.manifest import BUILD_AGAIN
from selective.builds.names import PACKAGING
from selective.core.errors import InputError
from selective.packaging.java_binding import JNI_LIBRARY
from selective.packaging.resources import DATA

_INDEX, _JNI = f"{PACKAGING}/parts.json", f"{PACKAGING}/{JNI_LIBRARY}"

Notices = dict[str, str]
"""The text of each licence, by a title."""


@dataclass(frozen=True)
class AndroidParts:
    jni: bytes
    ndk_major_version: int


@dataclass(frozen=True)
class Carried:
    """None stands for a part that the folder lacks."""

    notices: Notices | None = None
    android: AndroidParts | None = None


class _JniRecord(msgspec.Struct, frozen=True):
    sha256: str
    source_sha256: str
    ndk_major_version: int


class _Index(msgspec.Struct, frozen=True, omit_defaults=True):
    library_sha256: str
    notices: Notices | None = None
    jni: _JniRecord | None = None


def render_carried(build: BuildFolder, carried: Carried) -> dict[str, bytes]:
    files, jni = {}, None
    if android := carried.android:
        files[_JNI] = android.jni
        jni = _JniRecord(_sha256(android.jni), _jni_source(), android.ndk_major_version)
    index = _Index(build.manifest.library.sha256, carried.notices, jni)
    return files | {_INDEX: msgspec.json.format(msgspec.json.encode(index), indent=1) + b"\n"}


def read_carried(build: BuildFolder) -> Carried:
    if not (build.path / _INDEX).exists():
        return Carried()
    try:
        index = msgspec.json.decode(build.read(_INDEX), type=_Index)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        where = str(build.path / _INDEX)
        raise InputError(f"is damaged: {error}", where=where, hint=BUILD_AGAIN) from error
    # The files of two builds may have been copied into one folder.
    if index.library_sha256 != build.manifest.library.sha256:
        return Carried()
    # The Java classes are compiled when packaging, and fit only this version's native methods.
    if not index.jni or index.jni.source_sha256 != _jni_source():
        return Carried(index.notices)
    if _sha256(jni := build.read(_JNI)) != index.jni.sha256:
        message = f"is not the library that {_INDEX} describes"
        raise InputError(message, where=str(build.path / _JNI), hint=BUILD_AGAIN)
    return Carried(index.notices, AndroidParts(jni, index.jni.ndk_major_version))


def _jni_source() -> str:
    return _sha256((DATA / "cpp/jni.c").read_bytes())


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
