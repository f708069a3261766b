"""Reads the zip form of a `.ptl` file. Only `weights` opens the entries that hold weights."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from selective.core.bytecode import Contents, Function, Object, over_limit
from selective.core.compiled import FORMAT_VERSION, NOTES_ENTRY
from selective.core.errors import InputError
from selective.read.model_formats import ZIP, identify_archive, refusal
from selective.read.ptl.contents import (
    BLOCK_BYTES,
    BYTECODE_VERSIONS,
    Budget,
    Malformed,
    expect,
    reading,
    version_problem,
)
from selective.read.ptl.notes import Notes, read_notes
from selective.read.ptl.unpickler import read_pickle

MAX_DIRECTORY_BYTES = 16 << 20
MAX_PICKLE_BYTES = 1 << 30
_MAX_BYTES_IN_MEMORY = 8 << 20
_UNNUMBERED_VERSION = 3
# All that zipfile raises on bad bytes. RuntimeError covers encryption and unknown features.
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    ValueError,
)


def read_zip(path: Path, budget: Budget) -> Contents:
    with BoundedFile(io.FileIO(path)) as file:
        archive = Archive(file, str(path))
        if "bytecode.pkl" not in archive.entries:
            raise refusal(identify_archive(archive.entries), str(path))
        type_names: set[str] = set()
        # Until version 5 the bytecode had its own copies of the constants.
        folder = "bytecode/" if any("bytecode/" in e for e in archive.entries) else "constants/"
        with archive.open("bytecode.pkl") as stream:
            pickled = read_pickle(stream, budget, type_names, folder)
            bytecode = expect(pickled, tuple, "a tuple of methods")
            version, functions = _bytecode(bytecode, budget, type_names)
        with archive.open("data.pkl") as stream:
            module = expect(read_pickle(stream, budget, type_names, "data/"), Object, "a module")
        # The loader picks upgraders by the version of the archive, not that of the bytecode.
        with archive.open(
            ".data/version" if ".data/version" in archive.entries else "version"
        ) as stream:
            if not (digits := re.match(rb"\s*\d+", stream.read(20))):
                raise Malformed("expected a version number")
        notes = Notes(FORMAT_VERSION)
        if NOTES_ENTRY in archive.entries:
            with archive.open(NOTES_ENTRY) as stream:
                notes = read_notes(stream)
        era = None if "byteorder" in archive.entries else era_of(version, functions)
        return Contents(
            ZIP,
            version,
            int(digits[0]),
            functions,
            module,
            type_names,
            notes.dtype_pairs,
            era,
            notes.weights,
        )


def era_of(version: int, functions: list[Function]) -> str | None:
    """Of a file from before PyTorch 2.1, which began to write `byteorder` in any version."""
    if version == 4:
        return "1.8" if functions and functions[0].arguments is not None else "1.7"
    return {5: "1.9", 6: "1.11", 7: "1.11", 8: "2.0"}.get(version)


class BoundedFile(io.BufferedReader):
    """zipfile loads the whole directory in one read, and has no limit of its own."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > MAX_DIRECTORY_BYTES:
            raise over_limit(
                f"a list of archive entries of more than {MAX_DIRECTORY_BYTES >> 20} MiB"
            )
        return super().read(size)


class Archive:
    def __init__(self, file: IO[bytes], where: str) -> None:
        self._where = where
        with reading(where):
            try:
                self._zip = zipfile.ZipFile(file)
            except _ZIP_ERRORS:
                raise Malformed(
                    "the list of entries at the end of the archive is unreadable"
                ) from None
        # As in PyTorch, the first entry's folder is the root, whatever its name.
        names = self._zip.namelist()
        root = "".join(names[0].partition("/")[:2]) if names and "/" in names[0] else ""
        self.entries = {
            name.removeprefix(root): self._zip.getinfo(name)
            for name in names
            if name.startswith(root)
        }

    def _entry(self, name: str) -> zipfile.ZipInfo:
        entry = self.entries.get(name)
        if entry is None:
            raise Malformed("the entry is missing")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Malformed("the entry is compressed in a way that PyTorch cannot read")
        return entry

    def blocks(self, name: str, size: int) -> Iterator[bytes]:
        """Raises `Malformed` unless the entry has this size, and the checksum that is stored."""
        entry, found = self._entry(name), 0
        try:
            with self._zip.open(entry) as stream:
                while found <= size and (block := stream.read(BLOCK_BYTES)):
                    found += len(block)
                    yield block
        except _ZIP_ERRORS as error:
            raise Malformed(str(error) or "the entry ends early") from None
        if found != size:
            raise Malformed(
                f"the entry has {'more' if found > size else 'less'} than {size:,} bytes"
            )

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with reading(f"{self._where}, entry {name}"):
            entry = self._entry(name)
            if entry.file_size > MAX_PICKLE_BYTES:
                raise over_limit(f"a pickle of more than {MAX_PICKLE_BYTES >> 30} GiB")
            try:
                with self._zip.open(entry) as stream:
                    # Reading from memory is much faster, but a delegate's blob may be huge.
                    fits = entry.file_size <= _MAX_BYTES_IN_MEMORY
                    yield (
                        io.BytesIO(stream.read(_MAX_BYTES_IN_MEMORY)) if fits else _buffered(stream)
                    )
            except _ZIP_ERRORS as error:
                raise Malformed(str(error) or "the entry ends early") from None


def _buffered(stream: Any) -> IO[bytes]:
    return io.BufferedReader(stream)


def _bytecode(
    bytecode: tuple[object, ...], budget: Budget, type_names: set[str]
) -> tuple[int, list[Function]]:
    match bytecode:
        case (int(version), *methods):
            pass
        case _:
            version, methods = _UNNUMBERED_VERSION, list(bytecode)
    try:
        return version, [_function(method, budget, type_names) for method in methods]
    except Malformed:
        if version in BYTECODE_VERSIONS:
            raise
        raise InputError(
            version_problem("bytecode", version, BYTECODE_VERSIONS),
            hint="Export the model again with PyTorch 2.6.",
        ) from None


def _function(method: object, budget: Budget, type_names: set[str]) -> Function:
    def rows(table: object, name: str) -> tuple[object, ...]:
        found = expect(_field(table, name), tuple, f"a tuple of {name}")
        budget.spend(len(found))
        return found

    match method:
        case (str(name), code):
            arguments, results = None, []
        case (str(name), code, schema, *_):
            arguments = [_argument(row) for row in rows(schema, "arguments")]
            results = [_argument(row)[1] for row in rows(schema, "returns")]
            type_names.update(results)
        case _:
            raise Malformed("expected a method's name and code")
    return Function(
        name,
        [_instruction(row) for row in rows(code, "instructions")],
        [_operator(row) for row in rows(code, "operators")],
        list(rows(code, "constants")),
        [expect(row, str, "a type's name") for row in rows(code, "types")],
        arguments,
        *results[:1],
    )


def _field(table: object, name: str) -> object:
    """A table is a short tuple of (name, value) pairs."""
    for row in expect(table, tuple, "a table")[:16]:
        match row:
            case (str(key), value) if key == name:
                return value
    raise Malformed(f"a method has no {name}")


def _argument(row: object) -> tuple[str, str, object]:
    name, type_name = (expect(_field(row, key), str, f"a {key}") for key in ("name", "type"))
    return name, type_name, _field(row, "default_value")


def _instruction(row: object) -> tuple[str, int, int]:
    match row:
        case (str(opcode), int(x), int(n)):
            return opcode, x, n
    raise Malformed("expected an instruction")


def _operator(row: object) -> tuple[str, str, int]:
    match row:
        case (str(name), str(overload)):
            return name, overload, -1
        case (str(name), str(overload), int(argument_count), *_):
            return name, overload, argument_count
    raise Malformed("expected an operator's name and overload")
