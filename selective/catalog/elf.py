"""Sections, symbols and relocations of an ELF object file.

A build reads millions of relocations, so the tables are NumPy views of the file.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selective.core.errors import ToolError

_SECTION = np.dtype(
    [
        ("name", "<u4"), ("type", "<u4"), ("flags", "<u8"), ("address", "<u8"), ("offset", "<u8"),
        ("size", "<u8"), ("link", "<u4"), ("info", "<u4"), ("align", "<u8"), ("entry", "<u8"),
    ]
)  # fmt: skip
_SYMBOL = np.dtype(
    [
        ("name", "<u4"), ("info", "u1"), ("other", "u1"), ("section", "<u2"), ("value", "<u8"),
        ("size", "<u8"),
    ]
)  # fmt: skip
_RELOCATION = np.dtype([("offset", "<u8"), ("type", "<u4"), ("symbol", "<u4"), ("addend", "<i8")])

_SYMTAB, _RELA, _NOBITS, _INIT_ARRAY, _FINI_ARRAY, _GROUP, _SYMTAB_SHNDX = 2, 4, 8, 14, 15, 17, 18
_ALLOC, _EXECUTABLE, _STRINGS = 0x2, 0x4, 0x20
_RESERVED_INDEX, _EXTENDED_INDEX = 0xFF00, 0xFFFF
_LOCAL, _GLOBAL = 0, 1
_SECTION_SYMBOL = 3


class Reference(NamedTuple):
    """One relocation. It points at a global symbol, or else at a section of the same file."""

    symbol: str | None
    section: int
    text: str | None
    """The string, when it points at a string literal."""


class ObjectFile:
    """A 64-bit little-endian relocatable file. Sections are known by their index."""

    def __init__(self, path: Path) -> None:
        self._data = data = path.read_bytes()
        if data[:6] != b"\x7fELF\x02\x01":
            raise ToolError(
                "this is not a 64-bit little-endian ELF object file",
                where=str(path),
                hint="Delete it and build again, with no -flto in the compiler's flags.",
            )
        table = int.from_bytes(data[40:48], "little")
        first = np.frombuffer(data, _SECTION, 1, table)[0]
        # Past 65,279 sections the header's two fields overflow into section 0.
        count = int.from_bytes(data[60:62], "little") or int(first["size"])
        names_index = int.from_bytes(data[62:64], "little")
        if names_index == _EXTENDED_INDEX:
            names_index = int(first["link"])
        sections = np.frombuffer(data, _SECTION, count, table)
        self._types: list[int] = sections["type"].tolist()
        self._flags: list[int] = sections["flags"].tolist()
        self._offsets: list[int] = sections["offset"].tolist()
        self._sizes: list[int] = sections["size"].tolist()
        self._names = sections["name"] + sections["offset"][names_index]

        relocations = np.flatnonzero(sections["type"] == _RELA)
        self._relocations = dict(
            zip(sections["info"][relocations].tolist(), relocations.tolist(), strict=True)
        )
        self._groups: dict[int, list[int]] = {}
        for group in np.flatnonzero(sections["type"] == _GROUP).tolist():
            members = [
                member
                for member in self._table(group, np.dtype("<u4"))[1:].tolist()
                if self._flags[member] & _ALLOC
            ]
            if len(members) > 1:
                self._groups.update(dict.fromkeys(members, members))

        self.defined: dict[str, int] = {}
        """The section of each global or weak symbol."""
        self.strong: set[str] = set()
        self.undefined: set[str] = set()
        if _SYMTAB in self._types:
            symtab = self._types.index(_SYMTAB)
            self._read_symbols(symtab, self._offsets[int(sections["link"][symtab])])

    def _table(self, section: int, entry: np.dtype[np.generic]) -> np.ndarray:
        count = self._sizes[section] // entry.itemsize
        return np.frombuffer(self._data, entry, count, self._offsets[section])

    def _string(self, offset: int) -> str:
        return self._data[offset : self._data.index(0, offset)].decode(errors="replace")

    def _read_symbols(self, symtab: int, strings: int) -> None:
        symbols = self._table(symtab, _SYMBOL)
        raw = symbols["section"]
        homes = np.where(raw >= _RESERVED_INDEX, 0, raw).astype(np.uint32)
        if _SYMTAB_SHNDX in self._types:
            extended = self._table(self._types.index(_SYMTAB_SHNDX), np.dtype("<u4"))
            homes = np.where(raw == _EXTENDED_INDEX, extended, homes)
        self._homes: list[int] = homes.tolist()
        self._values: list[int] = symbols["value"].tolist()
        self._kinds: list[int] = symbols["info"].tolist()
        self._globals: dict[int, str] = {}
        for index, start in enumerate(symbols["name"].tolist()):
            binding = self._kinds[index] >> 4
            if binding == _LOCAL:
                continue
            self._globals[index] = name = self._string(strings + start)
            if self._homes[index]:
                self.defined[name] = self._homes[index]
                if binding == _GLOBAL:
                    self.strong.add(name)
            elif binding == _GLOBAL:
                self.undefined.add(name)

    def sections(self) -> Iterator[int]:
        """The sections that can end up in a linked file."""
        return (index for index, flags in enumerate(self._flags) if flags & _ALLOC)

    def initializers(self) -> list[int]:
        """The sections that the linker keeps although nothing refers to them."""
        return [i for i, kind in enumerate(self._types) if kind in (_INIT_ARRAY, _FINI_ARRAY)]

    def shared_exception_tables(self) -> list[int]:
        """Tables of `catch` types that only the unwind data, and no group, ties to their code."""
        return [
            section
            for section in self._relocations
            if section not in self._groups and self.name(section).startswith(".gcc_except_table")
        ]

    def name(self, section: int) -> str:
        return self._string(int(self._names[section]))

    def size(self, section: int) -> int:
        """Bytes in a linked file. A pool of string literals counts nothing: it is shared out."""
        if self._types[section] == _NOBITS or self._flags[section] & _STRINGS:
            return 0
        return self._sizes[section]

    def is_code(self, section: int) -> bool:
        return bool(self._flags[section] & _EXECUTABLE)

    def group(self, section: int) -> list[int]:
        """The sections that the linker keeps together with this one."""
        return self._groups.get(section, [])

    def references(self, section: int) -> Iterator[Reference]:
        """What the section points at, in the order of its bytes."""
        if section not in self._relocations:
            return
        rows = self._table(self._relocations[section], _RELOCATION).tolist()
        for _, _, symbol, addend in sorted(rows):
            home = self._homes[symbol]
            if symbol in self._globals:
                yield Reference(self._globals[symbol], home, None)
            elif self._flags[home] & _STRINGS:
                # Against a named literal the addend only corrects for the program counter.
                by_section = self._kinds[symbol] & 0xF == _SECTION_SYMBOL
                start = addend if by_section else self._values[symbol]
                yield Reference(None, home, self._string(self._offsets[home] + start))
            elif home:
                yield Reference(None, home, None)
