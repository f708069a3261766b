"""Where each of today's arguments comes from in an old call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from selective.catalog.older_calls import OlderCall
from selective.graph.builder import Builder
from selective.graph.ir import Argument, Value
from selective.graph.schemas import Schema, Schemas


class Origin(NamedTuple):
    place: int
    """Among the old arguments, or -1 if it is none of them."""
    otherwise: Argument
    """If it is not given."""
    replaces_none: bool


class Mapped(NamedTuple):
    takes: int
    outs: int
    """How many of the last old arguments results are written to. They are never left out."""
    origins: list[Origin]


def mapped(schema: Schema, older: OlderCall, schemas: Schemas) -> Mapped:
    old = [each.name for each in schema.parameters if each.name not in older.gained]
    old += older.lost
    today = schemas[older.calls]
    origins = [
        Origin(
            old.index(each.name) if each.name in old else -1,
            older.values.get(each.name, default),
            each.name in older.values,
        )
        for each, default in zip(today.parameters, today.defaults, strict=True)
    ]
    return Mapped(len(old), sum(each.is_out for each in schema.parameters), origins)


def todays_arguments(
    builder: Builder, schema: Schema, older: OlderCall, given: Sequence[Argument]
) -> list[Argument]:
    takes, outs, origins = mapped(schema, older, builder.schemas)
    if (inputs := len(given) - outs) < 0:
        raise IndexError(len(given))
    old = dict(enumerate(given[:inputs])) | dict(enumerate(given[inputs:], takes - outs))

    def argument(origin: Origin) -> Argument:
        value = old.get(origin.place, origin.otherwise)
        if origin.replaces_none and isinstance(value, Value):
            is_none = builder.call("aten::__is__", value, None)
            return builder.choose(is_none, lambda: origin.otherwise, lambda: value)
        return origin.otherwise if value is None and origin.replaces_none else value

    return list(map(argument, origins))
