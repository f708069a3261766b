"""What a lock or a manifest records of a sample: all but the values in its tensors."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

_TENSOR = re.compile(r"(\w+)\[(\d{1,20}(?:, \d{1,20})*)?\]", re.ASCII)
_BARE_WORD = re.compile(r"[\w:.+-]+", re.ASCII)
_ARGUMENT = rf'\w+\[[\d, ]*\]|"(?:[^"\\]|\\.)*"|{_BARE_WORD.pattern}'
_KEY = re.compile(rf"([^(]+)\(((?:{_ARGUMENT})(?:, (?:{_ARGUMENT}))*)?\)", re.ASCII)


@dataclass(frozen=True)
class TensorShape:
    dtype: str
    """As NumPy names it."""
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


@dataclass(frozen=True)
class PlainValue:
    """A scalar, `none` or the start of a container, in the words of selective-run: `int:3`.

    As a word, `1` differs from `true`, and a NaN equals itself.
    """

    word: str

    def __str__(self) -> str:
        return self.word if _BARE_WORD.fullmatch(self.word) else json.dumps(self.word)


DEFAULTS = PlainValue("...")
"""Stands for the arguments that a sample leaves to their defaults."""
_NO_VALUES = (DEFAULTS.word, "none")
_CONTAINERS = {"list": [False], "tuple": [False], "dict": [False, True]}


def parse_argument(text: str) -> TensorShape | PlainValue:
    """The inverse of `str`. Raises `ValueError`."""
    if tensor := _TENSOR.fullmatch(text):
        return TensorShape(tensor[1], tuple(map(int, re.findall(r"\d+", tensor[2] or ""))))
    if text.startswith('"'):
        return PlainValue(json.loads(text))
    if _BARE_WORD.fullmatch(text):
        return PlainValue(text)
    raise ValueError(f"{text[:80]!r} is not an argument of a sample")


@dataclass(frozen=True)
class SampleKey:
    method: str
    arguments: tuple[TensorShape | PlainValue, ...] = ()
    """In order, with each container's items after it."""

    @staticmethod
    def parse(text: str) -> SampleKey:
        """The inverse of `str`. Raises `ValueError`."""
        if not (key := _KEY.fullmatch(text)):
            raise ValueError("expected method(arguments)")
        arguments = re.findall(_ARGUMENT, key[2] or "", re.ASCII)
        return SampleKey(key[1], tuple(map(parse_argument, arguments)))

    def __str__(self) -> str:
        return f"{self.method}({', '.join(map(str, self.arguments))})"

    @property
    def tensors(self) -> tuple[TensorShape, ...]:
        return tuple(each for each in self.arguments if isinstance(each, TensorShape))

    @property
    def gives_scalars(self) -> bool:
        """Whether it passes a number, a flag or a string, other than the key of a dictionary."""
        # For each open container, whether each of its remaining places is for a key.
        places: list[bool] = []
        for argument in self.arguments:
            is_key = bool(places) and places.pop()
            if isinstance(argument, TensorShape) or is_key or argument.word in _NO_VALUES:
                continue
            kind, _, count = argument.word.partition(":")
            if kind not in _CONTAINERS:
                return True
            places += _CONTAINERS[kind] * int(count)
        return False

    @property
    def without_scalars(self) -> SampleKey:
        """As the first release wrote it. No other key has this form: even defaults leave a mark."""
        return SampleKey(self.method, self.tensors)


def unrecorded(keys: Iterable[SampleKey], recorded: Collection[SampleKey]) -> list[SampleKey]:
    """Those of the keys that a lock or a manifest does not have.

    A record of the first release cannot vouch for any scalar: it does not say which it saw.
    """
    missing = (
        key
        for key in keys
        if key not in recorded and (key.gives_scalars or key.without_scalars not in recorded)
    )
    return sorted(missing, key=str)
