"""Operator names in plain text: one a line, or as pasted from CMake or from Python's `print`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from selective.core.names import OPERATOR_NAME
from selective.core.values import BadValueError, Items, text_at
from selective.read.text import content_lines

MAX_NAMES = 1_000_000

_COMMENT = re.compile(r"\s#.*")
# What comes before the names: `set(OPS`, `OPS:STRING=`, `-DOPS=`, `ops =`, `dict_keys(`.
_OPENING = re.compile(
    r"(?:-D)?\w+(?::[A-Z]+)?\s*=|(?:set\s*\(|list\s*\(\s*APPEND)\s*\w+(?![\w:.])"
    r"|(?:frozenset|dict_keys)(?=\()",
    re.IGNORECASE,
)
_SCHEMA = re.compile(rf"{OPERATOR_NAME}\(")
# A quoted run, or a word. A quote with no partner stays in its word, which is then refused.
_PIECE = re.compile(r""""([^"]*)"|'([^']*)'|([^\s,;()\[\]{}]+)""")
_WORD = re.compile(r"[^\s,;]+")


def parse_plain_list(text: str) -> Items:
    """The words of the text, each with its line. They are not yet checked to be names."""
    words = Items()
    words.line = 1
    for number, line in content_lines(text):
        for word in _words(_COMMENT.sub("", line)):
            words.append(text_at(word, number))
            if len(words) > MAX_NAMES:
                raise BadValueError(words[-1], f"holds over {MAX_NAMES:,} names", "Split the file.")
    return words


def _words(line: str) -> Iterator[str]:
    if _SCHEMA.match(line):
        yield line.rstrip(",; ")
        return
    opening = _OPENING.match(line)
    for piece in _PIECE.finditer(line, opening.end() if opening else 0):
        content = piece[piece.lastindex or 0].strip()
        if _SCHEMA.match(content):
            yield content
        else:
            yield from (word[0] for word in _WORD.finditer(content))
