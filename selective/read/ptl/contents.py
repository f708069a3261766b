"""The limits on reading a `.ptl` file, and the errors of a damaged one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from selective.core.bytecode import over_limit
from selective.core.errors import InputError

# Those whose layout the readers know.
BYTECODE_VERSIONS = range(4, 10)

MAX_VALUES = 3_000_000
MAX_NESTING = 200
MAX_KEPT_STRING = 1 << 16
BYTES_PER_VALUE = 16
BLOCK_BYTES = 1 << 20

T = TypeVar("T")


class Malformed(Exception):
    """The bytes are not what PyTorch writes."""


@contextmanager
def reading(where: str) -> Iterator[None]:
    """Gives failures their place in the file."""
    try:
        yield
    except Malformed as error:
        raise InputError(
            f"the model is truncated or damaged: {error}",
            where=where,
            hint="Copy or download it again in binary mode, or export it again.",
        ) from None
    except InputError as error:
        error.where = error.where or where
        raise


def version_problem(kind: str, version: int, supported: range) -> str:
    return f"{kind} version {version} is outside the runtime's {supported[0]} to {supported[-1]}"


def expect(value: object, kind: type[T], what: str) -> T:
    if not isinstance(value, kind):
        raise Malformed(f"expected {what}, found {type(value).__name__}")
    return value


class Budget:
    """Bounds time and memory, however much a file reuses or compresses its parts."""

    def __init__(self, limit: int | None = None, *, keeps_text: bool = False) -> None:
        """With `keeps_text`, every string can be written again: none is a `Blob`."""
        self._limit = self._left = limit or MAX_VALUES
        self.keeps_text = keeps_text

    def skips(self, size: int) -> bool:
        """Whether a string of so many bytes is left unread."""
        return size > MAX_KEPT_STRING and not self.keeps_text

    def text(self, data: bytes) -> str:
        """TorchScript's strings are bytes, and need not be UTF-8."""
        return data.decode(errors="surrogateescape" if self.keeps_text else "replace")

    def spend(self, values: int) -> None:
        self._left -= values
        if self._left < 0:
            raise over_limit(f"more than {self._limit:,} values outside its tensors")
