"""Handing a call's words to selective-run, however long they are."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from selective.core.errors import InputError

_OPTION, _FILE = "--arguments", "arguments"
# What any way of starting a program takes, an old adb included.
_SHORT = 2000


def command_line(words: Sequence[str], folder: Path) -> Sequence[str]:
    """The words themselves, or else the name of a file in `folder` that has them."""
    try:
        encoded = [word.encode(errors="surrogateescape") for word in words]
    except UnicodeEncodeError as error:
        raise InputError(f"a string in the sample is not Unicode: {error.reason}") from None
    content = b"\0".join([*encoded, b""])
    # A command line would have other letters in the locale's encoding.
    if len(content) <= _SHORT and content.isascii():
        return words
    (folder / _FILE).write_bytes(content)
    return [_OPTION, _FILE]
