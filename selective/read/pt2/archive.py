"""Finds the programs of a `torch.export` archive, in each release's layout."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selective.core.errors import InputError
from selective.read.model_formats import EXPORTED_PROGRAM, identify_archive
from selective.read.ptl.archive import Archive, BoundedFile
from selective.read.ptl.contents import Malformed

if TYPE_CHECKING:
    from selective.graph.ir import Graph
    from selective.graph.schemas import Schemas

# PyTorch 2.6 writes one graph at the top, and later versions any number under `models/`.
_GRAPH_ENTRY = re.compile(r"serialized_exported_program\.json|models/(.+)\.json")
SCHEMA_VERSIONS = range(7, 9)
DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
"""What code raises when JSON is not of the form that it expects."""
_EXPORT_AGAIN = "Save it again with torch.export.save(program, path), using PyTorch 2.6 or later."


def is_exported_program(path: Path) -> bool:
    """False for a damaged archive too, which the reader of `.ptl` files then reports."""
    try:
        with opened(path) as archive:
            entries = archive.entries
    except (InputError, OSError):
        return False
    return "bytecode.pkl" not in entries and identify_archive(entries) == EXPORTED_PROGRAM


@contextmanager
def opened(path: Path) -> Iterator[Archive]:
    with BoundedFile(io.FileIO(path)) as file:
        yield Archive(file, str(path))


@contextmanager
def decoding(where: str) -> Iterator[None]:
    """Gives failures their place in the file."""
    try:
        yield
    except InputError as error:
        error.where = error.where or where
        raise
    except (*DAMAGE, Malformed) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        message = f"the exported program is damaged: {cause!s:.200}"
        raise InputError(message, where=where, hint=_EXPORT_AGAIN) from None


def program_entries(archive: Archive, path: Path) -> dict[str, str]:
    """The entry of each program's graph, by the program's name. PyTorch 2.6's has no name."""
    matches = filter(None, map(_GRAPH_ENTRY.fullmatch, sorted(archive.entries)))
    if not (entries := {match[1] or "": match[0] for match in matches}):
        message = "is a torch.export archive with no graph, such as one that AOTInductor compiled"
        raise InputError(message, where=str(path), hint=_EXPORT_AGAIN)
    return entries


def read_json(archive: Archive, entry: str) -> Any:
    with archive.open(entry) as stream:
        return json.loads(b"".join(iter(partial(stream.read, 1 << 20), b"")))


def read_document(archive: Archive, entry: str) -> dict[str, Any]:
    """A program's JSON, if its schema is one that we know."""
    document: dict[str, Any] = read_json(archive, entry)
    version = document["schema_version"]
    major = version["major"] if isinstance(version, dict) else version
    if major not in SCHEMA_VERSIONS:
        known = f"{SCHEMA_VERSIONS[0]} to {SCHEMA_VERSIONS[-1]}"
        message = f"has schema version {major!r:.20}, and only {known} can be read"
        raise InputError(message, hint=_EXPORT_AGAIN)
    return document


def read_pt2(path: Path, schemas: Schemas | None = None) -> list[Graph]:
    """One graph for each program, with the weights among its inputs. Raises `InputError`."""
    # Every archive among the inputs is looked at here, and most are no exported programs.
    from selective.graph.schemas import default_schemas
    from selective.read.pt2.graph import decode_graph

    graphs = []
    with opened(path) as archive:
        for entry in program_entries(archive, path).values():
            with decoding(f"{path}, entry {entry}"):
                document = read_document(archive, entry)
                graphs.append(decode_graph(document, schemas or default_schemas()))
    return graphs
