"""Deny lists: globs of operators that must stay out of a runtime."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase


def denying_pattern(operator: str, patterns: Iterable[str]) -> str | None:
    """The first that forbids it. A pattern with no overload name covers every overload."""
    spellings = (operator, operator.partition(".")[0])
    return next((each for each in patterns if any(fnmatchcase(n, each) for n in spellings)), None)
