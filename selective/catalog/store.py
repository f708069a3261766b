"""A catalog as a file: two lines of JSON, gzipped.

The first line holds the version and the operator names, which is all that `header` needs.
In the second, operators, tags and files are given by their place in a sorted list.
"""

from __future__ import annotations

import gzip
import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import astuple
from functools import cache
from pathlib import Path
from typing import Any

from selective.catalog.facts import Catalog, FileFacts, OperatorFacts, Reach, Upgrader
from selective.core.errors import InputError

FORMAT_VERSION = 1


def _numbering(names: list[str]) -> Callable[[Iterable[str]], list[int]]:
    places = {name: place for place, name in enumerate(names)}
    return lambda some: sorted(places[name] for name in some)


def dump_catalog(catalog: Catalog) -> bytes:
    operators, files, tags = map(sorted, (catalog.operators, catalog.files, catalog.dtypes))
    number_operators, number_files, number_tags = map(_numbering, (operators, files, tags))
    symbols: dict[str, list[str]] = {name: [] for name in files}
    for symbol, home in sorted(catalog.symbols.items()):
        symbols[home].append(symbol)

    def reach(of: Reach) -> list[object]:
        return [number_operators(of.calls), number_tags(of.tags), number_files(of.files), of.size]

    head = {"format_version": FORMAT_VERSION, "version": catalog.version, "operators": operators}
    body = {
        "bytecode_versions": catalog.bytecode_versions,
        "tags": tags,
        "runtime": reach(catalog.runtime),
        "parts": {name: reach(part) for name, part in catalog.parts.items()},
        "upgraders": [astuple(upgrader) for upgrader in catalog.upgraders],
        "operators": {
            name: [
                facts.schema,
                facts.is_generated,
                {k: reach(v) for k, v in facts.kernels.items()},
            ]
            for name, facts in catalog.operators.items()
        },
        "files": {
            name: {
                "tags": {tag: sorted(dtypes) for tag, dtypes in file.tags.items()},
                "operators": sorted(file.operators),
                "classes": sorted(file.classes),
                "startup": reach(file.startup),
                "size": file.size,
                "symbols": symbols[name],
            }
            for name, file in catalog.files.items()
        },
    }
    lines = (json.dumps(part, sort_keys=True, separators=(",", ":")) for part in (head, body))
    return gzip.compress("\n".join(lines).encode(), mtime=0)


@cache
def load_catalog(path: Path) -> Catalog:
    hint = "Make it again with `selective catalog`."
    try:
        head, body = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
        if head["format_version"] != FORMAT_VERSION:
            message = f"catalog format {head['format_version']} is newer than this program"
            raise InputError(message, where=str(path), hint=hint)
        return _catalog(head, body)
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError) as error:
        raise InputError(f"unreadable catalog: {error}", where=str(path), hint=hint) from error


class _Kernels(Mapping[str, Reach]):
    """Decoded when first used: a selection looks at few of the catalog's operators."""

    def __init__(self, rows: Mapping[str, list[Any]], decode: Callable[[list[Any]], Reach]) -> None:
        self._rows, self._decode = rows, decode
        self._decoded: dict[str, Reach] = {}

    def __getitem__(self, key: str) -> Reach:
        if key not in self._decoded:
            self._decoded[key] = self._decode(self._rows[key])
        return self._decoded[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


def _catalog(head: dict[str, Any], body: dict[str, Any]) -> Catalog:
    lists = (head["operators"], body["tags"], sorted(body["files"]))

    def reach(row: list[Any]) -> Reach:
        calls, tags, files = (
            frozenset(map(names.__getitem__, places))
            for names, places in zip(lists, row[:3], strict=True)
        )
        return Reach(calls, tags, files, row[3])

    oldest, newest = body["bytecode_versions"]
    return Catalog(
        version=head["version"],
        bytecode_versions=(oldest, newest),
        operators={
            name: OperatorFacts(schema, generated, _Kernels(kernels, reach))
            for name, (schema, generated, kernels) in body["operators"].items()
        },
        files={
            name: FileFacts(
                tags={tag: frozenset(dtypes) for tag, dtypes in file["tags"].items()},
                operators=frozenset(file["operators"]),
                classes=frozenset(file["classes"]),
                startup=reach(file["startup"]),
                size=file["size"],
            )
            for name, file in body["files"].items()
        },
        symbols={each: name for name, file in body["files"].items() for each in file["symbols"]},
        runtime=reach(body["runtime"]),
        parts={name: reach(part) for name, part in body["parts"].items()},
        upgraders=tuple(
            Upgrader(name, low, high, tuple(calls)) for name, low, high, calls in body["upgraders"]
        ),
    )
