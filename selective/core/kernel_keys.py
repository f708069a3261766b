"""ExecuTorch's kernel keys. `v1/6;0,1|4;0` is a 2-D Float tensor, then a 1-D Long one."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from selective.core.dtypes import DTYPES

DEFAULT_KEY = "default"
"""Stands for every dtype and dim order."""
ALL_DTYPES = "all"

_TENSOR = r"\d{1,3};(?:\d{1,3}(?:,\d{1,3})*)?"
_KEY = rf"v1(?:/{_TENSOR}(?:\|{_TENSOR})*)?"


def spell_tensor(dtype: int, dim_order: Iterable[int]) -> str:
    return f"{dtype};{','.join(map(str, dim_order))}"


def spell_key(tensors: Iterable[str]) -> str:
    """A call with no tensors is a bare `v1`, as ExecuTorch's `gen_oplist` writes it."""
    return f"v1/{'|'.join(tensors)}".removesuffix("/")


def is_kernel_key(text: str) -> bool:
    return text == DEFAULT_KEY or bool(re.fullmatch(_KEY, text, re.ASCII))


def dtype_names(keys: Collection[str]) -> frozenset[str]:
    """The `ScalarType` names of the keys' tensors, and `all` for `default`."""
    names = {ALL_DTYPES for key in keys if key == DEFAULT_KEY}
    numbers = (number for key in keys for number in dtype_numbers(key))
    return frozenset(names.union(DTYPES[n].name if n < len(DTYPES) else str(n) for n in numbers))


def dtype_numbers(key: str) -> frozenset[int]:
    """Empty for `default`, and for a call with no tensors."""
    return frozenset(map(int, re.findall(r"[/|](\d+);", key)))
