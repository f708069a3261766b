"""What a library's file says of itself: its kind, its size, and how it is mapped into memory."""

from __future__ import annotations

import io
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from selective.core.errors import InputError
from selective.system.text import reading

_ELF = b"\x7fELF"
_ARCHIVES = (b"!<arch>\n", b"!<thin>\n")
_MACH_O = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe")
_UNIVERSAL = b"\xca\xfe\xba\xbe"


@dataclass(frozen=True)
class Library:
    path: Path
    size: int
    is_archive: bool = False
    needs_large_pages: bool = False
    """Whether it is for Arm or for Android, whose kernels may use 16 KB pages."""
    alignments: tuple[int, ...] = ()
    """Of each load segment. Empty unless it is a linked ELF file."""


def read_library(path: Path) -> Library:
    with reading(path):
        data = path.read_bytes()
    if data.startswith(_ELF):
        try:
            return _read_elf(path, data)
        except (ELFError, ValueError, OverflowError):
            hint = "Copy or build it again."
            raise InputError("is a damaged ELF file", where=str(path), hint=hint) from None
    # A universal file wraps one library for each architecture. The first tells what they are.
    start = int.from_bytes(data[16:20], "big") if data.startswith(_UNIVERSAL) else 0
    if data.startswith(_ARCHIVES + _MACH_O, start):
        return Library(path, len(data), is_archive=data.startswith(_ARCHIVES, start))
    hint = "Give a build folder, a shared library or a static archive. Unpack an APK or AAR first."
    raise InputError("is not a library", where=str(path), hint=hint)


def _read_elf(path: Path, data: bytes) -> Library:
    file = ELFFile(io.BytesIO(data))
    alignments, is_android = [], False
    for segment in file.iter_segments():
        if segment["p_offset"] + segment["p_filesz"] > len(data):
            raise ELFError("a segment lies past the end of the file")
        if segment["p_type"] == "PT_LOAD":
            # Whatever it claims, a segment maps only where its offset and address agree.
            claimed, skew = segment["p_align"], segment["p_offset"] ^ segment["p_vaddr"]
            alignments.append(min(claimed, skew & -skew) if skew else claimed)
        is_android |= segment["p_type"] == "PT_NOTE" and b"Android\0" in segment.data()
    needs_large_pages = is_android or file["e_machine"] in ("EM_ARM", "EM_AARCH64")
    return Library(path, len(data), False, needs_large_pages, tuple(alignments))
