"""Operator schemas, as far as calling a kernel and finding an out variant need them."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_ITEM = rf"""(?:{_STRING}|\([^()]*\)|\[[^\[\]]*\]|[^,()\[\]"'])+"""
_LIST = rf"\s*(?:{_ITEM}(?:,{_ITEM})*)?"
_SCHEMA = rf"\(({_LIST})\)\s*->\s*(?:\(({_LIST})\)|({_ITEM}))"
_VALUE = r"(\w+)(\([^()]*\))?((?:\?|\[\d*\])*)(\([^()]*\))?(?:\s+(\w+))?(?:\s*=.*)?"


class Value(NamedTuple):
    """An argument or a result."""

    name: str
    type: str
    """Without aliases and list lengths, and with `int` for `SymInt`: `Tensor?`, `int[]`."""
    is_written: bool
    is_output: bool = False
    """An `out=` argument: written, and keyword-only."""


class Schema(NamedTuple):
    arguments: tuple[Value, ...]
    results: tuple[Value, ...]


@cache
def parse_schema(text: str) -> Schema:
    """From `(arguments) -> results`. Raises `ValueError`."""
    whole = re.fullmatch(_SCHEMA, text.strip())
    if not whole:
        raise ValueError("expected name(arguments) -> results")
    arguments, keywords_only = [], False
    for item in _items(whole[1]):
        if item == "*":
            keywords_only = True
        else:
            value = _value(item)
            arguments.append(value._replace(is_output=keywords_only and value.is_written))
    return Schema(tuple(arguments), tuple(map(_value, _items(whole[2] or whole[3] or ""))))


def _items(text: str) -> list[str]:
    return [item.strip() for item in re.findall(_ITEM, text) if item.strip()]


def _value(text: str) -> Value:
    parts = re.fullmatch(_VALUE, text, re.ASCII)
    if not parts:
        raise ValueError(f"{text[:80]!r} is not a type and a name")
    base, alias, modifiers, list_alias, name = parts.groups(default="")
    base = "int" if base == "SymInt" else base
    return Value(name, base + re.sub(r"\d", "", modifiers), "!" in alias + list_alias)
