"""The layout of `selective.lock`, and the check that a YAML tree has it.

To add a field, give it a default: it is then written only where it has another value, and older
locks stay readable.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Annotated, Any, TypeVar

import msgspec

from selective.core.project import GOALS, MODES
from selective.core.values import BadValueError, Items, Pairs, as_text, describe, known_key
from selective.gate.lock import LIST, MODEL, TRACE

WRITE_AGAIN = "Restore it from version control, or delete it and run `selective lock`."
_CHOICES = {"mode": "a mode", "optimize": "a goal", "kind": "a kind of input"}
_Table = dict[str, tuple[str, ...]]


def _one_of(choices: Iterable[str]) -> msgspec.Meta:
    return msgspec.Meta(pattern=rf"\A({'|'.join(choices)})\Z")


class _Record(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    pass


class TypedRecord(_Record):
    input_dtypes: _Table
    dtypes: list[str]
    root_dtypes: _Table
    cuts: list[str]


class EntryRecord(_Record):
    kind: Annotated[str, _one_of([MODEL, LIST, TRACE])]
    fingerprint: str | None = None
    graph: str | None = None
    roots: list[str] = []
    inner_operators: list[str] = []
    classes: list[str] = []
    features: list[str] = []
    parts: list[str] = []
    backends: list[str] = []
    tensor_dtypes: list[str] = []
    left_out_methods: list[str] = []
    samples: list[str] = []
    kernels: _Table = {}
    typed: TypedRecord | None = None


class LockRecord(_Record, kw_only=True):
    lock_version: int
    runtime: str
    runtime_version: str
    mode: Annotated[str, _one_of(MODES)]
    optimize: Annotated[str, _one_of(GOALS)] | None = None
    sizes: dict[str, Annotated[int, msgspec.Meta(gt=0)]] = {}
    kernel_libraries: list[str] = []
    custom_sources: dict[str, str] = {}
    inputs: Annotated[dict[str, Any], msgspec.Meta(min_length=1)]
    """Each is an `EntryRecord`, checked by itself, since msgspec does not say which one failed."""


Record = TypeVar("Record", bound=_Record)


def as_record(tree: object, kind: type[Record], key: object = None) -> Record:
    """`key` is the one that the tree is under. Raises `BadValueError`, with the line."""
    try:
        return msgspec.convert(_as_builtins(tree), kind, strict=False)
    except msgspec.ValidationError as error:
        message, _, path = str(error).partition(" - at `$")
    for field in re.findall(r"\.(\w+)", path):
        pairs = tree if isinstance(tree, Pairs) else []
        key, tree = next((pair for pair in pairs if pair[0] == field), (key, tree))
    if message.startswith("Object contains unknown field") and isinstance(tree, Pairs):
        for name, _ in tree:
            known_key(name, (TypedRecord if path and key == "typed" else kind).__struct_fields__)
    if missing := re.fullmatch("Object missing required field `(.*)`", message):
        message = f"{describe(key) if key else 'the lock'} has no {missing[1]}"
    elif path and key in _CHOICES:
        message = f"{describe(tree)} is not {_CHOICES[str(key)]}"
    else:
        message = f"{describe(key)} is damaged: {message}"
    raise BadValueError(key or tree, message, WRITE_AGAIN)


def _as_builtins(tree: object) -> object:
    if isinstance(tree, Items):
        return list(map(_as_builtins, tree))
    if not isinstance(tree, Pairs):
        return None if tree is None else str(tree)
    fields: dict[str, object] = {}
    for key, value in tree:
        if (name := as_text(key, "a name")) in fields:
            raise BadValueError(key, f"{describe(name)} is given twice", WRITE_AGAIN)
        if value is None:
            raise BadValueError(key, f"{describe(name)} has no value", WRITE_AGAIN)
        fields[name] = _as_builtins(value)
    return fields
