"""Handing a call's words to selective-run, however long they are."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from selective.builds.manifest import BUILD_AGAIN
from selective.core.errors import InputError
from selective.core.platforms import RUNNER

_OPTION, _FILE = "--arguments", "arguments"
# What any way of starting a program takes, an old adb included.
_SHORT = 2000
# Linux's limit. That of the whole line also counts the environment, and a pointer to each word.
_LONGEST_WORD = 2**17 - 1
if sys.platform == "win32":
    # That of an Android device, the only place where Windows can run a build.
    _LONGEST_LINE = 2**21
else:
    _LONGEST_LINE = os.sysconf("SC_ARG_MAX")


def command_line(words: Sequence[str], build: Path, folder: Path) -> Sequence[str]:
    """The words themselves, or else the name of a file in `folder` that has them."""
    try:
        encoded = [word.encode(errors="surrogateescape") for word in words]
    except UnicodeEncodeError as error:
        raise InputError(f"a string in the sample is not Unicode: {error.reason}") from None
    content = b"\0".join([*encoded, b""])
    # A command line would have other letters in the locale's encoding.
    if len(content) <= _SHORT and content.isascii():
        return words
    if _takes_a_file(build):
        (folder / _FILE).write_bytes(content)
        return [_OPTION, _FILE]
    limit = _LONGEST_LINE - 2**15
    if max(map(len, encoded)) > _LONGEST_WORD or len(content) + 8 * len(words) > limit:
        message = "was built by an earlier release, and cannot take so long a string or list"
        raise InputError(message, where=str(build / RUNNER), hint=BUILD_AGAIN)
    return words


def _takes_a_file(build: Path) -> bool:
    """Its usage says, and reading that needs no device or emulator."""
    runner = build / RUNNER
    return runner.is_file() and _OPTION.encode() in runner.read_bytes()
