"""The unwind records of a linked, little-endian library.

pyelftools decodes every instruction of every record. That takes 1.3 s for a 2 MB runtime, at each
link, and reading the three fields that are wanted takes 0.01 s.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping
from typing import NamedTuple

# Version 1, and the encodings that both linkers use: 4-byte offsets from the table's start.
_UNWIND_INDEX = b"\x01\x1b\x03\x3b"
_INDEX_ENTRY = struct.Struct("<ii")
_CANNOT_UNWIND = 1


class LoadedSection(NamedTuple):
    address: int
    content: bytes


class UnwindRecord(NamedTuple):
    function: int
    size: int
    """With its entry in the index."""
    exception_table: int | None


def unwind_records(sections: Mapping[str, LoadedSection]) -> Iterator[UnwindRecord]:
    yield from _frame_records(sections)
    yield from _arm_records(sections)


def _frame_records(sections: Mapping[str, LoadedSection]) -> Iterator[UnwindRecord]:
    index, frames = sections.get(".eh_frame_hdr"), sections.get(".eh_frame")
    if not index or not frames or not index.content.startswith(_UNWIND_INDEX):
        return
    table, records = index.content, frames.content
    end = 12 + int.from_bytes(table[8:12], "little") * _INDEX_ENTRY.size
    for function, record in _INDEX_ENTRY.iter_unpack(table[12:end]):
        start = index.address + record - frames.address
        # A length, its CIE, the function's start and size, then the augmentation's length.
        length, width = struct.unpack_from("<I12xB", records, start)
        pointer = records[start + 17 : start + 17 + width] if width in (4, 8) else b""
        offset = int.from_bytes(pointer, "little", signed=True)
        yield UnwindRecord(
            index.address + function,
            4 + length + _INDEX_ENTRY.size,
            frames.address + start + 17 + offset if offset else None,
        )


def _arm_records(sections: Mapping[str, LoadedSection]) -> Iterator[UnwindRecord]:
    """32-bit Arm has two words for each function, which hold a short record or lead to a table."""
    if not (index := sections.get(".ARM.exidx")):
        return
    for place, (function, entry) in enumerate(_INDEX_ENTRY.iter_unpack(index.content)):
        at = index.address + place * _INDEX_ENTRY.size
        has_table = entry >= 0 and entry != _CANNOT_UNWIND
        table = at + 4 + _signed_31_bits(entry) if has_table else None
        yield UnwindRecord(at + _signed_31_bits(function), _INDEX_ENTRY.size, table)


def _signed_31_bits(word: int) -> int:
    return (word & 0x3FFFFFFF) - (word & 0x40000000)


def compact_records(unwind_info: bytes) -> Iterator[UnwindRecord]:
    """Those in Mach-O's `__unwind_info` that have an exception table. The rest are a few bits."""
    index, count = struct.unpack_from("<20xII", unwind_info)
    # The last row of the index only marks the end.
    start, end = (
        struct.unpack_from("<8xI", unwind_info, index + 12 * n)[0] for n in (0, count - 1)
    )
    for function, table in _INDEX_ENTRY.iter_unpack(unwind_info[start:end]):
        yield UnwindRecord(function, _INDEX_ENTRY.size, table)
