"""What measuring needs from a linked library, be it ELF or Mach-O."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from selective.binary.macho import MACHO_MAGICS, read_sections
from selective.binary.unwind import LoadedSection, UnwindRecord, compact_records, unwind_records


class LinkedLibrary(NamedTuple):
    spans: Sequence[tuple[int, int]]
    """The first and the end address of each section that takes room in the file."""
    strings_address: int
    strings: bytes
    """The section that has the string literals. In ELF, other constants lie among them."""
    unwinding: Sequence[UnwindRecord]


def read_linked(data: bytes) -> LinkedLibrary:
    """Raises `ValueError` or `struct.error` where the file is damaged."""
    if data.startswith(MACHO_MAGICS):
        sections = [each for each in read_sections(data) if each.is_in_file]
        found = {s.name: (s.address, data[s.offset : s.offset + s.size]) for s in sections}
        return LinkedLibrary(
            [(each.address, each.address + each.size) for each in sections],
            *found.get("__cstring", (0, b"")),
            list(compact_records(found["__unwind_info"][1])) if "__unwind_info" in found else [],
        )
    try:
        loaded = {
            each.name: LoadedSection(each["sh_addr"], each.data())
            for each in ELFFile(io.BytesIO(data)).iter_sections()
            if each["sh_flags"] & SH_FLAGS.SHF_ALLOC and each["sh_type"] != "SHT_NOBITS"
        }
    except ELFError as error:
        raise ValueError(error) from error
    return LinkedLibrary(
        [(address, address + len(content)) for address, content in loaded.values()],
        *loaded.get(".rodata", (0, b"")),
        list(unwind_records(loaded)),
    )
