"""Checked access to parsed data: plain Python values, or values that know their line."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from selective.core.errors import InputError, did_you_mean

MAX_VALUES = 500_000
"""In one file, counting a YAML alias as all the values that it stands for."""

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Text(str):
    """A scalar from a file, as it was typed."""

    __slots__ = ("line",)
    line: int


class Items(list[object]):
    """A list from a file."""

    __slots__ = ("line",)
    line: int


class Pairs(list[tuple[object, object]]):
    """A map from a file. A key that appears twice is kept twice."""

    __slots__ = ("line",)
    line: int


class BadValueError(InputError):
    """A fault in parsed data. Whoever read the file adds its name to the line."""

    def __init__(self, value: object, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.line: int | None = getattr(value, "line", None)


def text_at(text: str, line: int) -> Text:
    located = Text(text)
    located.line = line
    return located


def describe(value: object) -> str:
    """A value as an error message shows it: short, and with no control characters."""
    if isinstance(value, Pairs | Mapping):
        return "a map"
    if isinstance(value, list | tuple | set | frozenset):
        return "a list"
    if value is None:
        return "nothing"
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def as_pairs(value: object, key: object) -> Iterable[tuple[object, object]]:
    """The entries of the map under `key`. Null and `[]` are empty maps."""
    if isinstance(value, Pairs):
        return value
    if isinstance(value, Mapping):
        return value.items()
    if value is None or value == []:
        return ()
    raise BadValueError(key, f"{key} must be a map, not {describe(value)}", "Write `key: value`.")


def as_list(value: object, key: object) -> list[object]:
    """The items under `key`. Null is an empty list, and a lone value is a list of one."""
    if isinstance(value, Pairs | Mapping):
        pairs = list(as_pairs(value, key))
        # YAML writes a set as a map to nulls.
        if any(item is not None for _, item in pairs):
            raise BadValueError(key, f"{key} must be a list, not a map", "Write `- item` lines.")
        return [item for item, _ in pairs]
    if isinstance(value, list | tuple | set | frozenset):
        return [item for item in value if item is not None]
    return [] if value is None else [value]


def as_text(value: object, what: str) -> str:
    if not isinstance(value, (str, int, float)):
        message = f"expected {what}, found {describe(value)}"
        raise BadValueError(value, message, "Check the indentation, and quote text that has `: `.")
    return str(value)


def as_flag(value: object, key: object) -> bool:
    if isinstance(value, bool):
        return value
    flag = _FLAGS.get(value.strip().lower()) if isinstance(value, str) else None
    if flag is None:
        raise BadValueError(key, f"{key} is {describe(value)}", "Write true or false.")
    return flag


def known_key(key: object, choices: Collection[str]) -> str:
    name = key.strip() if isinstance(key, str) else as_text(key, "a key")
    if name not in choices:
        hint = did_you_mean(name[:80], choices) or f"The keys here are {', '.join(choices)}."
        raise BadValueError(key, f"unknown key {describe(key)}", hint)
    return name
