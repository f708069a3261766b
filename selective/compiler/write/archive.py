"""Writes a module as a `.ptl` file, one block of weights at a time."""

from __future__ import annotations

import struct
import zipfile
from collections.abc import Iterable
from typing import IO

import msgspec

from selective.compiler.write.bytecode import method_code
from selective.compiler.write.pickles import Numbers, pickled
from selective.compiler.write.weight_notes import weight_notes
from selective.core.compiled import (
    FORMAT_VERSION,
    NOTES_ENTRY,
    OPERATORS_VERSION,
    Place,
    handle_of,
    is_own,
)
from selective.core.profile import grouped
from selective.graph.ir import Node
from selective.graph.module import Module
from selective.graph.schemas import Schemas
from selective.read.ptl.notes import Notes

_BYTECODE_VERSION = 8
# That of PyTorch 2.6, in which no operator has an older meaning.
_OPERATOR_VERSION = b"10\n"
# The loader uses a borrowed file's weights where they lie.
_ALIGNMENT = 64
_PADDING_FIELD = b"FB"


def write_module(module: Module, file: IO[bytes], schemas: Schemas) -> list[Place]:
    """Gives the places in the user's code that the file's debug handles stand for."""
    places: dict[Place, int] = {}

    def handle(method: str, node: Node | None) -> int:
        if node is None or node.location is None:
            return 0
        place = Place(method, node.operator, node.location.file, node.location.line)
        return handle_of(places.setdefault(place, len(places)))

    codes = [method_code(each, module.root.class_name, schemas) for each in module.methods]
    handles = []
    for method, code in zip(module.methods, codes, strict=True):
        numbers = Numbers("int", tuple(handle(method.name, node) for node in code.origins))
        handles.append((code.table[0], (("function_debug_handles", (numbers,)),)))
    bytecode, constants = pickled((_BYTECODE_VERSION, *(code.table for code in codes)))
    data, state = pickled(module.root)
    dtypes = {key: sorted(names) for key, names in sorted(grouped(module.input_dtypes).items())}
    has_own = any(is_own(node.operator) for each in module.methods for node in each.graph.walk())
    large = {
        **{f"extra/{name}": each for name, each in sorted(module.extra_files.items())},
        **{f"data/{key}": each for key, each in enumerate(state)},
        **{f"constants/{key}": each for key, each in enumerate(constants)},
    }
    small = {
        NOTES_ENTRY: msgspec.json.encode(
            Notes(FORMAT_VERSION, dtypes, OPERATORS_VERSION * has_own, weight_notes(module, large))
        ),
        "version": _OPERATOR_VERSION,
        "byteorder": b"little",
        "bytecode.pkl": bytecode,
        "data.pkl": data,
        "constants.pkl": pickled(())[0],
        "mobile_debug_handles.pkl": pickled((_BYTECODE_VERSION, *handles))[0],
    }
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in small.items():
            _add(archive, file, name, len(content), [content])
        for name, storage in large.items():
            _add(archive, file, name, storage.size, storage.blocks())
    return list(places)


def _add(
    archive: zipfile.ZipFile, file: IO[bytes], name: str, size: int, blocks: Iterable[bytes]
) -> None:
    entry = zipfile.ZipInfo(f"model/{name}")
    # The default depends on the system that writes the file.
    entry.create_system = 0
    entry.file_size = entry.compress_size = entry.CRC = 0
    is_huge = size > zipfile.ZIP64_LIMIT // 2
    padding = -(file.tell() + len(entry.FileHeader(is_huge)) + 4) % _ALIGNMENT
    entry.extra = _PADDING_FIELD + struct.pack("<H", padding) + bytes(padding)
    with archive.open(entry, "w", force_zip64=is_huge) as stream:
        for block in blocks:
            stream.write(block)
    # The list of entries at the end needs no padding.
    entry.extra = b""
