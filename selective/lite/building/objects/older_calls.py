"""The table of old calls that cpp/older_calls.cpp reads, for the operators of one build."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from selective.catalog.release import Release
from selective.core.bytecode import ERAS
from selective.graph.lifting.older_arguments import mapped
from selective.graph.lifting.older_steps import old_call_message
from selective.graph.schemas import schemas_of

_KINDS = {type(None): "n", bool: "b", int: "i", float: "f", str: "s"}


def older_call_texts(operators: Collection[str], release: Release) -> Iterator[str]:
    """For each operator and run of eras: its name, its eras, steps, error, callee and arguments.

    No text is empty, since that ends the table.
    """
    schemas, by_era = schemas_of(release), release.older_calls.by_era
    for name in sorted({name for era in ERAS for name in by_era[era] if name in operators}):
        variants = [by_era[era].get(name) for era in ERAS]
        for place, older in enumerate(variants):
            if older is None or older in variants[:place]:
                continue
            takes, outs, origins = mapped(schemas[name], older, schemas)
            arguments = (
                f"{place} {replaces_none:d} {_KINDS[type(value)]} {_spelt(value)}"
                for place, value, replaces_none in origins
                if not older.is_refused
            )
            yield from (
                name,
                "".join(str(era) for era, each in enumerate(variants) if each == older),
                " ".join(["", *older.steps, *["refused"] * older.is_refused, ""]),
                old_call_message(name, older),
                older.calls,
                " ".join([str(takes), str(outs), *arguments]),
            )


def _spelt(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value)
