"""Types as bytecode spells them."""

from __future__ import annotations

import re

from selective.core.brackets import split_items

_NAMES = {"Scalar": "number", "Dimname": "str", "SymBool": "bool"}
_INTEGERS = ("SymInt", "ScalarType", "Layout", "MemoryFormat", "DeviceIndex")
_LIST = re.compile(r"(.+)\[\d*\]")


def item_type(list_type: str) -> str | None:
    """`Tensor?` for `Tensor?[]`, and `int` for `int[2]?`."""
    found = _LIST.fullmatch(list_type.removesuffix("?"))
    return found[1] if found else None


def annotation(name: str) -> str:
    """`List[Optional[Tensor]]` for `Tensor?[]`. One that is spelt so already stays as it is."""
    if name.endswith("?"):
        return f"Optional[{annotation(name[:-1])}]"
    if item := item_type(name):
        return f"List[{annotation(item)}]"
    if name.endswith(")"):
        kind, _, inside = name[:-1].partition("(")
        return f"{kind or 'Tuple'}[{', '.join(map(annotation, split_items(inside))) or '()'}]"
    return "int" if name in _INTEGERS else _NAMES.get(name, name)
