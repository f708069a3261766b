"""What the names in one graph of an exported program stand for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from selective.graph.ir import BOOL, FLOAT, INT, TENSOR, Argument, Type, Value
from selective.read.pt2.meanings import Release
from selective.read.pt2.values import constant, only_field, tensor_type

_LISTS = {
    "as_tensors": "as_tensor",
    "as_ints": "as_int",
    "as_floats": "as_float",
    "as_strings": "as_string",
    "as_bools": "as_bool",
    "as_sym_ints": "as_sym_int",
    "as_sym_floats": "as_sym_float",
    "as_sym_bools": "as_sym_bool",
    "as_optional_tensors": "as_optional_tensor",
    "as_nested_tensors": "as_tensors",
    "as_int_lists": "as_ints",
    "as_float_lists": "as_floats",
}
_SYMBOLS = {"as_sym_int": INT, "as_sym_float": FLOAT, "as_sym_bool": BOOL}
_CONSTANTS = {"as_int": INT, "as_float": FLOAT, "as_bool": BOOL}
# PyTorch 2.6 saves every storage offset as 0.
_KNOWN_TO_SAVE_OFFSETS = (2, 13)


def is_list(argument: dict[str, Any]) -> bool:
    return only_field(argument)[0] in _LISTS


class Scope:
    """Each graph has names of its own, even one that is nested."""

    def __init__(self, graph: dict[str, Any], release: Release) -> None:
        self._tensors = graph["tensor_values"]
        self._has_offsets = release >= _KNOWN_TO_SAVE_OFFSETS
        self._names: dict[str, Argument] = {}

    def bind(self, name: str, meaning: Argument) -> None:
        self._names[name] = meaning

    def rename(self, values: Sequence[Value], meanings: Sequence[Argument]) -> None:
        self._names.update(zip((each.name for each in values), meanings, strict=True))

    def declare(self, argument: dict[str, Any]) -> Iterator[Value]:
        """Even a constant takes a place among the inputs or outputs."""
        kind, item = only_field(argument)
        if kind in _LISTS:
            for each in item:
                yield from self.declare({_LISTS[kind]: each})
        elif kind == "as_optional_tensor":
            yield from self.declare(item)
        elif kind == "as_tensor":
            meta = self._tensors.get(item["name"])
            of = tensor_type(meta, has_offsets=self._has_offsets) if meta else TENSOR
            yield self._define(item["name"], of)
        elif kind == "as_custom_obj":
            yield self._define(item["name"], Type(str(item["class_fqn"])))
        elif kind in _SYMBOLS:
            yield self._define(item.get("as_name", ""), _SYMBOLS[kind])
        else:
            yield Value(_CONSTANTS.get(kind, Type("NoneType")))

    def _define(self, name: str, of: Type) -> Value:
        value = self._names[str(name)] = Value(of, str(name))
        return value

    def argument(self, argument: dict[str, Any]) -> Argument:
        kind, item = only_field(argument)
        if kind in _LISTS:
            return tuple(self.argument({_LISTS[kind]: each}) for each in item)
        if kind == "as_string_to_argument":
            return tuple(map(self.argument, item.values()))
        if kind in ("as_tensor", "as_custom_obj"):
            return self._names[item["name"]]
        if kind == "as_name":
            return self._names[item]
        if kind in _SYMBOLS or kind == "as_optional_tensor":
            return self.argument(item)
        return constant(kind, item)
