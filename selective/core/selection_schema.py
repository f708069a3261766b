"""PyTorch's selective-build schema (the map dialect), as the fields of a `SelectiveBuilder`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from selective.core import names
from selective.core.dtypes import parse_dtype
from selective.core.errors import InputError
from selective.core.operators import Operator, merge_operators
from selective.core.values import (
    BadValueError,
    Pairs,
    as_flag,
    as_list,
    as_pairs,
    as_text,
    describe,
    known_key,
)

SELECTION_KEYS = (
    "operators",
    "kernel_metadata",
    "et_kernel_metadata",
    "custom_classes",
    "build_features",
    "include_all_operators",
    "include_all_non_op_selectives",
    "debug_info",
)
NO_MODEL_RECORD = '{"is_new_style_rule": false}'
"""`gen_oplist.py` needs a JSON record first in `debug_info`. This one stands in, saying nothing."""

_OPERATOR_FLAGS = ("is_root_operator", "is_used_for_training", "include_all_overloads")
_OPERATOR_KEYS = (*_OPERATOR_FLAGS, "debug_info", "name")
_Parser = Callable[[object], str]
# The files of many models repeat the same entries. Sharing them saves memory and merging.
_shared_operator = lru_cache(maxsize=2**14)(Operator)


def selection_fields(data: object) -> dict[str, Any]:
    """A key that appears twice, at any level, gives the union of its values."""
    sections: defaultdict[str, list[tuple[object, object]]] = defaultdict(list)
    for key, value in as_pairs(data, "a selection"):
        sections[known_key(key, SELECTION_KEYS)].append((key, value))

    def items(section: str) -> list[object]:
        return [item for key, value in sections[section] for item in as_list(value, key)]

    def flag(section: str) -> bool:
        return True in [as_flag(value, key) for key, value in sections[section]]

    def sets(section: str, parse_key: _Parser, parse_item: _Parser) -> dict[str, frozenset[str]]:
        found: defaultdict[str, list[str]] = defaultdict(list)
        for name, members in (pair for k, v in sections[section] for pair in as_pairs(v, k)):
            found[parse_key(name)] += map(parse_item, as_list(members, name))
        return {name: frozenset(members) for name, members in found.items()}

    return {
        "operators": merge_operators(
            operator for key, value in sections["operators"] for operator in _operators(value, key)
        ),
        "kernel_metadata": sets("kernel_metadata", names.parse_kernel_tag, parse_dtype_name),
        "et_kernel_metadata": sets("et_kernel_metadata", names.parse_operator_name, _parse_text),
        "custom_classes": frozenset(map(names.parse_class_name, items("custom_classes"))),
        "build_features": frozenset(map(names.parse_feature_name, items("build_features"))),
        "include_all_operators": flag("include_all_operators"),
        "include_all_non_op_selectives": flag("include_all_non_op_selectives"),
        "debug_info": tuple({*map(_parse_text, items("debug_info"))} - {NO_MODEL_RECORD}),
    }


def _operators(value: object, key: object) -> Iterator[Operator]:
    if isinstance(value, Pairs | Mapping):
        return (_parse_operator(name, details) for name, details in as_pairs(value, key))
    return (Operator(names.parse_operator_name(name)) for name in as_list(value, key))


def _parse_operator(key: object, details: object) -> Operator:
    name = names.parse_operator_name(key)
    flags: dict[str, bool] = {}
    debug_info: list[str] = []
    for detail, value in as_pairs(details, key):
        which = known_key(detail, _OPERATOR_KEYS)
        if which == "debug_info":
            debug_info += map(_parse_text, as_list(value, detail))
        elif which != "name":
            flags[which] = as_flag(value, detail) or flags.get(which, False)
        elif names.parse_operator_name(value) != name:
            message = f"the entry for {name} has the name {describe(value)}"
            raise BadValueError(detail, message, "Remove `name`, or make the two agree.")
    # As in torchgen, an omitted flag is true.
    root = flags.get("is_root_operator", True)
    training = flags.get("is_used_for_training", True)
    overloads = flags.get("include_all_overloads", True)
    return _shared_operator(name, root, training, overloads, tuple(debug_info))


def parse_dtype_name(value: object) -> str:
    text = as_text(value, "a dtype")
    try:
        return _dtype_name(text.strip()[:80])
    except InputError as error:
        raise BadValueError(value, error.message, error.hint) from None


@lru_cache(maxsize=256)
def _dtype_name(text: str) -> str:
    return parse_dtype(text).name


def _parse_text(value: object) -> str:
    return as_text(value, "text")


def operator_as_dict(operator: Operator) -> dict[str, object]:
    flags = {flag: getattr(operator, flag) for flag in _OPERATOR_FLAGS}
    return flags | ({"debug_info": list(operator.debug_info)} if operator.debug_info else {})
