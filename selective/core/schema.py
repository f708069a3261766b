"""PyTorch's selective-build schema (the map dialect), to and from a `SelectiveBuilder`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from selective.core import names
from selective.core.builder import Operator, SelectiveBuilder, merge_operators
from selective.core.errors import InputError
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


def parse_selection(data: object) -> SelectiveBuilder:
    """A key that appears twice, at any level, gives the union of its values."""
    sections: defaultdict[str, list[tuple[object, object]]] = defaultdict(list)
    for key, value in as_pairs(data, "a selection"):
        sections[known_key(key, SELECTION_KEYS)].append((key, value))

    def items(section: str) -> list[object]:
        return [item for key, value in sections[section] for item in as_list(value, key)]

    def pairs(section: str) -> list[tuple[object, object]]:
        return [pair for key, value in sections[section] for pair in as_pairs(value, key)]

    def flag(section: str) -> bool:
        return True in [as_flag(value, key) for key, value in sections[section]]

    dtypes: defaultdict[str, frozenset[str]] = defaultdict(frozenset)
    for tag, value in pairs("kernel_metadata"):
        dtypes[names.parse_kernel_tag(tag)] |= set(map(_parse_dtype, as_list(value, tag)))
    kernel_keys: defaultdict[str, frozenset[str]] = defaultdict(frozenset)
    for name, value in pairs("et_kernel_metadata"):
        kernel_keys[names.parse_operator_name(name)] |= set(_texts(value, name))

    return SelectiveBuilder(
        operators=merge_operators(
            operator for key, value in sections["operators"] for operator in _operators(value, key)
        ),
        kernel_metadata=dtypes,
        et_kernel_metadata=kernel_keys,
        custom_classes=frozenset(map(names.parse_class_name, items("custom_classes"))),
        build_features=frozenset(map(names.parse_feature_name, items("build_features"))),
        include_all_operators=flag("include_all_operators"),
        include_all_non_op_selectives=flag("include_all_non_op_selectives"),
        debug_info=tuple({*_texts(items("debug_info"), "debug_info")} - {NO_MODEL_RECORD}),
    )


def selection_as_dict(selection: SelectiveBuilder) -> dict[str, Any]:
    def debug_info(texts: tuple[str, ...]) -> dict[str, list[str]]:
        return {"debug_info": list(texts)} if texts else {}

    return {
        "include_all_operators": selection.include_all_operators,
        "include_all_non_op_selectives": selection.include_all_non_op_selectives,
        **debug_info(selection.debug_info),
        "operators": {
            name: {flag: getattr(op, flag) for flag in _OPERATOR_FLAGS} | debug_info(op.debug_info)
            for name, op in selection.operators.items()
        },
        "kernel_metadata": {k: sorted(v) for k, v in selection.kernel_metadata.items()},
        "et_kernel_metadata": {k: sorted(v) for k, v in selection.et_kernel_metadata.items()},
        "custom_classes": sorted(selection.custom_classes),
        "build_features": sorted(selection.build_features),
    }


def _operators(value: object, key: object) -> Iterator[Operator]:
    if isinstance(value, Pairs | Mapping):
        return (_parse_operator(name, details) for name, details in as_pairs(value, key))
    return (Operator(names.parse_operator_name(name)) for name in as_list(value, key))


def _parse_operator(key: object, details: object) -> Operator:
    name = names.parse_operator_name(key)
    flags: dict[str, bool] = {}
    debug_info: tuple[str, ...] = ()
    for detail, value in as_pairs(details, key):
        which = known_key(detail, _OPERATOR_KEYS)
        if which == "debug_info":
            debug_info += _texts(value, detail)
        elif which != "name":
            flags[which] = as_flag(value, detail) or flags.get(which, False)
        elif names.parse_operator_name(value) != name:
            message = f"the entry for {name} has the name {describe(value)}"
            raise BadValueError(detail, message, "Remove `name`, or make the two agree.")
    # As in torchgen, an omitted flag is true.
    root = flags.get("is_root_operator", True)
    training = flags.get("is_used_for_training", True)
    return Operator(name, root, training, flags.get("include_all_overloads", True), debug_info)


def _parse_dtype(value: object) -> str:
    text = as_text(value, "a dtype")
    try:
        return _dtype_name(text)
    except InputError as error:
        raise BadValueError(value, error.message, error.hint) from None


@lru_cache(maxsize=256)
def _dtype_name(text: str) -> str:
    from selective.core.dtypes import parse_dtype

    return parse_dtype(text).name


def _texts(value: object, key: object) -> tuple[str, ...]:
    return tuple(as_text(item, "text") for item in as_list(value, key))
