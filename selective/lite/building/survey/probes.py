"""The symbols that lite/cpp/hooks/ATen/Dispatch.h gives to the dtype cases of kernels."""

from __future__ import annotations

import re
from collections.abc import Iterable

from selective.core.dtypes import dtype_from_number

PROBE_PREFIX = "_ZN9selective5ProbeI"
_TEMPLATE_ARGUMENT = re.compile(r"L[imy](\d+)E")


def decode_probe(symbol: str) -> tuple[str, str]:
    """The kernel tag and the dtype that a probe's mangled name spells."""
    dtype, *words = map(int, _TEMPLATE_ARGUMENT.findall(symbol))
    tag = b"".join(word.to_bytes(8, "little") for word in words).rstrip(b"\0")
    return tag.decode(), dtype_from_number(dtype).name


def probed_dtypes(symbols: Iterable[str]) -> dict[str, frozenset[str]]:
    """The dtypes of each tag, from whichever of the symbols are probes."""
    dtypes: dict[str, frozenset[str]] = {}
    for symbol in symbols:
        if symbol.startswith(PROBE_PREFIX):
            tag, dtype = decode_probe(symbol)
            dtypes[tag] = dtypes.get(tag, frozenset()) | {dtype}
    return dtypes
