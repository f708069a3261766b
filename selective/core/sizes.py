"""Byte counts as people write them."""

from __future__ import annotations

import re

from selective.core.values import BadValueError, as_text, describe

_UNITS = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9}
_UNITS |= {"kib": 2**10, "mib": 2**20, "gib": 2**30}
# A lone comma could be a decimal comma, so `1,500 MB` is refused rather than guessed at.
_SIZE = re.compile(r"(\d{1,3}(?:,\d{3}){2,4}|\d[\d_]{0,19})(?:\.(\d{1,9}))?\s*([a-z]*)", re.ASCII)


def parse_size(value: object) -> int:
    """Bytes, from `4055024`, `4,055,024`, `2.5 MB` or `512KiB`."""
    match = _SIZE.fullmatch(as_text(value, "a size").strip().lower())
    if match and match[3] in _UNITS and (_UNITS[match[3]] > 1 or not match[2]):
        fraction = match[2] or ""
        digits = int(re.sub("[,_]", "", match[1]) + fraction)
        if size := int(digits * _UNITS[match[3]] // 10 ** len(fraction)):
            return size
    hint = "Write a positive number of bytes, or use kB, MB, GB, KiB, MiB or GiB, as in 2.5 MB."
    raise BadValueError(value, f"{describe(value)} is not a size", hint)
