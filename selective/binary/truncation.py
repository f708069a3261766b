"""Telling an object file that was cut short, as by a restore of the cache that broke off."""

from __future__ import annotations

import struct
from pathlib import Path

from selective.binary.macho import MACHO_MAGICS, load_commands

# Compilers end an ELF object with its section headers, and a Mach-O one with its symbols' names.
# These read where the headers start, the size of one and their number, by the file's word size.
_ELF_TABLES = {b"\x7fELF\x01": "<32xI10xHH", b"\x7fELF\x02": "<40xQ10xHH"}
_SYMTAB = 0x2
_SMALLEST_HEADER = 32


def is_cut_short(path: Path) -> bool:
    """False for a file that is not there, or of another format."""
    try:
        with path.open("rb") as file:
            size, head = path.stat().st_size, file.read(64)
            if layout := _ELF_TABLES.get(head[:5]):
                start, each, count = struct.unpack_from(layout, head)
                # A number too large for its field is written as 0.
                return bool(size < start + each * max(count, 1))
            if head.startswith(MACHO_MAGICS):
                head += file.read(struct.unpack_from("<20xI", head)[0])
                tables = load_commands(head, _SYMTAB)
                return any(size < sum(struct.unpack_from("<16xII", head, t.start)) for t in tables)
            return size < _SMALLEST_HEADER
    except FileNotFoundError:
        return False
    except struct.error:
        return True
