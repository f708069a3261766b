"""Reads the graphs of a `torch.export` archive. Its weights and pickles are never opened."""

from __future__ import annotations

import io
import json
import re
from functools import partial
from pathlib import Path

from selective.core.errors import InputError
from selective.graph.ir import Graph
from selective.graph.schemas import Schemas, shipped_schemas
from selective.read.pt2_graph import decode_graph
from selective.read.ptl_zip import _Archive, _BoundedFile

SCHEMA_VERSIONS = range(7, 9)
# PyTorch 2.6 saves every storage offset as 0.
_KNOWN_TO_SAVE_OFFSETS = (2, 13)
_EXPORT_AGAIN = "Save it again with torch.export.save(program, path), using PyTorch 2.6 or later."


def graph_entries(entries: list[str]) -> list[str]:
    """PyTorch 2.6 writes one graph at the top, and later versions any number under `models/`."""
    return sorted(
        name
        for name in entries
        if name == "serialized_exported_program.json"
        or (name.startswith("models/") and name.endswith(".json"))
    )


def read_pt2(path: Path, schemas: Schemas | None = None) -> list[Graph]:
    """One graph for each program in the archive. Raises `InputError`."""
    graphs = []
    with _BoundedFile(io.FileIO(path)) as file:
        archive = _Archive(file, str(path))
        for name in graph_entries(list(archive.entries)):
            with archive.open(name) as stream:
                data = b"".join(iter(partial(stream.read, 1 << 20), b""))
            graphs.append(_decode(data, f"{path}, entry {name}", schemas or shipped_schemas()))
    if not graphs:
        message = "is an archive with no exported program, such as one that AOTInductor compiled"
        raise InputError(message, where=str(path), hint=_EXPORT_AGAIN)
    return graphs


def _decode(data: bytes, where: str, schemas: Schemas) -> Graph:
    try:
        program = json.loads(data)
        version = program["schema_version"]
        major = version["major"] if isinstance(version, dict) else version
        if major not in SCHEMA_VERSIONS:
            known = f"{SCHEMA_VERSIONS[0]} to {SCHEMA_VERSIONS[-1]}"
            message = f"has schema version {major!r:.20}, and only {known} can be read"
            raise InputError(message, hint=_EXPORT_AGAIN)
        release = re.findall(r"\d{1,9}", program.get("torch_version") or "")[:2]
        has_offsets = tuple(map(int, release)) >= _KNOWN_TO_SAVE_OFFSETS
        return decode_graph(program["graph_module"]["graph"], schemas, has_offsets=has_offsets)
    except InputError as error:
        error.where = where
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        message = f"the exported program is damaged: {cause!s:.200}"
        raise InputError(message, where=where, hint=_EXPORT_AGAIN) from None
