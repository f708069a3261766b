"""The failures that users can cause or mend. Any other exception is a bug of ours."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Sequence


class SelectiveError(Exception):
    """A failure with a place (`where`), a cause (`message`) and a next step (`hint`)."""

    exit_code = 2

    def __init__(self, message: str, *, where: str | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.where = where
        self.hint = hint

    def __str__(self) -> str:
        text = f"{self.where}: {self.message}" if self.where else self.message
        return f"{text}\n{self.hint}" if self.hint else text


class VerificationError(SelectiveError):
    """A gate or a verification failed."""

    exit_code = 1


class InputError(SelectiveError):
    """Bad input or usage."""

    exit_code = 2


class ToolError(SelectiveError):
    """The machine lacks something, or a tool failed."""

    exit_code = 3


def did_you_mean(word: str, choices: Iterable[str]) -> str | None:
    """A hint that names the closest choice, or None when nothing is close."""
    close = difflib.get_close_matches(word, sorted(choices), n=1)
    return f"Did you mean {close[0]}?" if close else None


def first_few(names: Sequence[str], limit: int = 5) -> str:
    """The names for a message, with a count in place of those past the limit."""
    shown = ", ".join(names[:limit])
    return f"{shown} and {len(names) - limit} more" if len(names) > limit else shown
