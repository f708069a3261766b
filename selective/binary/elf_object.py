"""Sections, symbols and relocations of an ELF object file.

A build reads millions of relocations, so the tables are NumPy views of the file. pyelftools makes
an object of each row, and takes 3.7 s for 120 of PyTorch's objects, where this takes 0.4 s.
"""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from elftools.elf.elffile import ELFFile

_FIELDS = ("name", "type", "flags", "address", "offset", "size", "link", "info", "align", "step")
_SECTION_32 = np.dtype([(name, "<u4") for name in _FIELDS])
_SECTION_64 = np.dtype([(n, f"<u{size}") for n, size in zip(_FIELDS, "4488884488", strict=True)])
_NAME, _KIND = [("name", "<u4")], [("info", "u1"), ("other", "u1"), ("section", "<u2")]
_SYMBOL_32 = np.dtype([*_NAME, ("value", "<u4"), ("size", "<u4"), *_KIND])
_SYMBOL_64 = np.dtype([*_NAME, *_KIND, ("value", "<u8"), ("size", "<u8")])

_SYMTAB, _RELA, _INIT_ARRAY, _FINI_ARRAY, _GROUP, _SYMTAB_SHNDX = 2, 4, 14, 15, 17, 18
_NOBITS, _REL, _ARM_EXIDX = 8, 9, 0x70000001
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


class ElfObject:
    """A little-endian relocatable file. Sections are known by their index."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        file = ELFFile(io.BytesIO(data))
        self._word_size = file.elfclass // 8
        row = _SECTION_32 if self._word_size == 4 else _SECTION_64
        sections = np.frombuffer(data, row, file.num_sections(), file["e_shoff"])
        self._types: list[int] = sections["type"].tolist()
        self._flags: list[int] = sections["flags"].tolist()
        self._offsets: list[int] = sections["offset"].tolist()
        self._sizes: list[int] = sections["size"].tolist()
        self._names = sections["name"] + sections["offset"][file.get_shstrndx()]

        relocations = np.flatnonzero((sections["type"] == _RELA) | (sections["type"] == _REL))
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
        # On 32-bit Arm, a function's exception table is reached only through its unwind index.
        for index in np.flatnonzero(sections["type"] == _ARM_EXIDX).tolist():
            code = int(sections["link"][index])
            self._groups[code] = [*self._groups.get(code, []), index]

        self.defined: dict[str, int] = {}
        """The section of each global or weak symbol."""
        self.strong: set[str] = set()
        self.undefined: set[str] = set()
        if _SYMTAB in self._types:
            symtab = self._types.index(_SYMTAB)
            self._read_symbols(symtab, self._offsets[int(sections["link"][symtab])])

    def _string(self, offset: int) -> str:
        return self._data[offset : self._data.index(0, offset)].decode(errors="replace")

    def _table(self, section: int, entry: np.dtype[np.generic]) -> np.ndarray:
        count = self._sizes[section] // entry.itemsize
        return np.frombuffer(self._data, entry, count, self._offsets[section])

    def _read_symbols(self, symtab: int, strings: int) -> None:
        symbols = self._table(symtab, _SYMBOL_32 if self._word_size == 4 else _SYMBOL_64)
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

    def name_in_map(self, section: int) -> str:
        return self.name(section)

    def content(self, section: int) -> bytes:
        size = 0 if self._types[section] == _NOBITS else self._sizes[section]
        return self._data[self._offsets[section] : self._offsets[section] + size]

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
        for symbol, addend in self._relocations_of(section):
            home = self._homes[symbol]
            if symbol in self._globals:
                yield Reference(self._globals[symbol], home, None)
            elif self._flags[home] & _STRINGS:
                # Against a named literal the addend only corrects for the program counter.
                by_section = self._kinds[symbol] & 0xF == _SECTION_SYMBOL
                start = addend if by_section else self._values[symbol]
                is_inside = 0 <= start < self._sizes[home]
                text = self._string(self._offsets[home] + start) if is_inside else ""
                yield Reference(None, home, text)
            elif home:
                yield Reference(None, home, None)

    def _relocations_of(self, section: int) -> list[tuple[int, int]]:
        """Each one's symbol and addend."""
        table, symbol_shift = self._relocations[section], 8 if self._word_size == 4 else 32
        has_addends = self._types[table] == _RELA
        words = self._table(table, np.dtype(f"<i{self._word_size}"))
        rows = sorted(words.reshape(-1, 3 if has_addends else 2).tolist())
        if has_addends:
            return [(info >> symbol_shift, addend) for _, info, addend in rows]
        # The addend is in the section itself. It is wanted only of data, where it is a whole word.
        start = self._offsets[section]
        return [
            (
                info >> symbol_shift,
                int.from_bytes(self._data[start + at : start + at + 4], "little"),
            )
            for at, info in rows
        ]
