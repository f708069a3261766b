"""Checked access to a flatbuffer in a file. Only the bytes that are asked for are read."""

from __future__ import annotations

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from selective.core.bytecode import Blob
from selective.read.ptl.contents import (
    BLOCK_BYTES,
    BYTES_PER_VALUE,
    Budget,
    Malformed,
    expect,
)

_SCALARS = {
    code: (layout.size, layout.unpack_from)
    for code in "?bBHiIqQd"
    for layout in [struct.Struct(f"<{code}")]
}


@contextmanager
def open_flatbuffer(path: Path, budget: Budget) -> Iterator[Table]:
    """The root table of a file that is not empty."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        buffer = Buffer(data, budget)
        yield Table(buffer, buffer.follow(0))


class Buffer:
    def __init__(self, data: mmap.mmap, budget: Budget) -> None:
        self._data = data
        self._size = len(data)
        self._vtables: dict[int, tuple[int, ...]] = {}
        self.budget = budget

    def check(self, position: int, size: int) -> None:
        if position < 0 or position + size > self._size:
            raise Malformed(f"it refers to byte {position + size:,} of {self._size:,}")

    def read(self, position: int, size: int) -> bytes:
        self.check(position, size)
        self.budget.spend(1 + size // BYTES_PER_VALUE)
        return self._data[position : position + size]

    def blocks(self, span: range) -> Iterator[bytes]:
        """For weights, which the budget does not count."""
        return (self._data[at : min(at + BLOCK_BYTES, span.stop)] for at in span[::BLOCK_BYTES])

    def scalar(self, position: int, code: str) -> Any:
        size, unpack = _SCALARS[code]
        if not 0 <= position <= self._size - size:
            self.check(position, size)
        self.budget.spend(1)
        return unpack(self._data, position)[0]

    def follow(self, position: int) -> int:
        return position + int(self.scalar(position, "I"))

    def field_offsets(self, table: int) -> tuple[int, ...]:
        vtable = table - self.scalar(table, "i")
        if vtable not in self._vtables:
            count = max(self.scalar(vtable, "H") - 4, 0) // 2
            self.budget.spend(count)
            self._vtables[vtable] = struct.unpack(f"<{count}H", self.read(vtable + 4, 2 * count))
        return self._vtables[vtable]


class Table:
    """A field's number is its position in the schema. A union takes two: its kind, its value."""

    def __init__(self, buffer: Buffer, position: int) -> None:
        self.buffer = buffer
        self._position = position
        self._offsets = buffer.field_offsets(position)

    def has(self, field: int) -> bool:
        return field < len(self._offsets) and self._offsets[field] != 0

    def integer(self, field: int, code: str = "I", default: int = 0) -> int:
        offset = self._offsets[field] if field < len(self._offsets) else 0
        return int(self.buffer.scalar(self._position + offset, code)) if offset else default

    def real(self, field: int) -> float:
        if not self.has(field):
            return 0.0
        return float(self.buffer.scalar(self._position + self._offsets[field], "d"))

    def target(self, field: int) -> int:
        if not (distance := self.integer(field)):
            raise Malformed("a table lacks a field that the loader needs")
        return self._position + self._offsets[field] + distance

    def table(self, field: int) -> Table:
        return Table(self.buffer, self.target(field))

    def span(self, field: int, item_size: int) -> range:
        """The positions of a vector's items."""
        if not self.has(field):
            return range(0)
        start = self.target(field) + 4
        size = self.buffer.scalar(start - 4, "I") * item_size
        self.buffer.check(start, size)
        return range(start, start + size, item_size)

    def structs(self, field: int, codes: str) -> list[tuple[Any, ...]]:
        layout = struct.Struct(f"<{codes}")
        span = self.span(field, layout.size)
        self.buffer.budget.spend(len(span))
        return list(layout.iter_unpack(self.buffer.read(span.start, span.stop - span.start)))

    def scalars(self, field: int, code: str) -> list[Any]:
        span = self.span(field, _SCALARS[code][0])
        self.buffer.budget.spend(len(span))
        data = self.buffer.read(span.start, span.stop - span.start)
        return list(struct.unpack(f"<{len(span)}{code}", data))

    def tables(self, field: int) -> list[Table]:
        return [Table(self.buffer, position) for position in self.targets(field)]

    def text(self, field: int) -> str | Blob:
        return self._text_at(self.target(field))

    def name(self, field: int) -> str:
        return expect(self.text(field), str, "a name")

    def names(self, field: int) -> list[str]:
        return [expect(self._text_at(at), str, "a name") for at in self.targets(field)]

    def targets(self, field: int) -> list[int]:
        """The positions of the tables or strings in a vector."""
        span = self.span(field, 4)
        return [at + offset for at, offset in zip(span, self.scalars(field, "I"), strict=True)]

    def _text_at(self, position: int) -> str | Blob:
        size = self.buffer.scalar(position, "I")
        self.buffer.check(position + 4, size + 1)
        if self.buffer.budget.skips(size):
            return Blob(size)
        return self.buffer.budget.text(self.buffer.read(position + 4, size))
