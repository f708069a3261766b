"""A program's stored tensors, and its example inputs, in each release's layout."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from selective.core.bytecode import Storage, Tensor
from selective.core.dtypes import parse_dtype
from selective.core.errors import InputError
from selective.graph.ir import Argument, Weight, all_numbers
from selective.read.pt2.archive import read_json
from selective.read.pt2.saved import Entry, Record, read_saved
from selective.read.pt2.trees import DICT, LEAF, Tree
from selective.read.pt2.values import tensor_type
from selective.read.ptl.archive import Archive
from selective.read.ptl.contents import Malformed
from selective.read.ptl.weights import require_within

# PyTorch 2.6 and 2.7 have the first of each, and 2.8 the second. Later ones have the third.
_WEIGHTS = ("serialized_state_dict.pt", "data/weights/{}.pt", "data/weights/{}_weights_config.json")
_CONSTANTS = (
    *("serialized_constants.pt", "data/constants/{}.pt"),
    "data/constants/{}_constants_config.json",
)
_EXAMPLES = ("serialized_example_inputs.pt", "data/sample_inputs/{}.pt")


class StoredTensors:
    def __init__(self, archive: Archive, program: str, where: str, files: ExitStack) -> None:
        self._archive, self._program, self._where, self._files = archive, program, where, files
        self._entries: dict[str, Entry] = {}
        self._values = {**self._table(_CONSTANTS), **self._table(_WEIGHTS)}

    def weight(self, name: str) -> Weight:
        value = self._values[name]
        if not isinstance(value, Weight):
            kind = getattr(value, "class_name", "") or "of another kind"
            raise InputError(
                f"`{name}` is not a plain tensor, but {kind:.100}",
                hint="Export the module with plain tensors on the CPU. For torchao's, call"
                " unwrap_tensor_subclass first.",
            )
        _require_within_storage(value, name)
        return replace(value, name=name)

    def example(self, arguments: Tree) -> tuple[Argument, ...] | None:
        """The leaves of the example inputs, if it has some that are plain data."""
        entry = self._first_of(_EXAMPLES)
        saved = read_saved(entry, self._files) if entry else None
        try:
            leaves = tuple(_leaves(saved, arguments))
        except (LookupError, TypeError, ValueError):
            return None
        for each in leaves:
            if isinstance(each, Weight):
                _require_within_storage(each, "an example input")
        return leaves

    def _first_of(self, patterns: tuple[str, ...]) -> Entry | None:
        names = (each.format(self._program) for each in patterns)
        return next((self._entry(name) for name in names if name in self._archive.entries), None)

    def _entry(self, name: str) -> Entry:
        if name not in self._archive.entries:
            raise KeyError(name)
        return self._entries.setdefault(name, Entry(self._archive, name, self._where))

    def _table(self, patterns: tuple[str, ...]) -> dict[str, Any]:
        if not (entry := self._first_of(patterns)):
            return {}
        if entry.name.endswith(".pt"):
            return dict(read_saved(entry, self._files) or {})
        folder = entry.name.rpartition("/")[0]
        return {
            name: None
            if payload["use_pickle"]
            else Weight(
                tensor_type(payload["tensor_meta"], has_offsets=True),
                self._entry(f"{folder}/{payload['path_name']}"),
            )
            for name, payload in read_json(self._archive, entry.name)["config"].items()
        }


def _leaves(value: Any, tree: Tree) -> Iterator[Argument]:
    if tree.kind == LEAF:
        if not isinstance(value, Weight | int | float | str | None):
            raise TypeError(value)
        yield value
        return
    if isinstance(value, Record) and not value:
        # A dataclass has its fields as its state, and a named tuple as its arguments.
        value = value.state if tree.kind == DICT else value.arguments
    items = [value[key] for key in tree.keys] if tree.kind == DICT else value
    for item, child in zip(items, tree.children, strict=True):
        yield from _leaves(item, child)


def _require_within_storage(weight: Weight, name: str) -> None:
    shape, strides, offset = (
        weight.type.fixed_shape,
        all_numbers(weight.type.strides),
        weight.type.offset,
    )
    if shape is None or strides is None or not isinstance(offset, int):
        raise ValueError(f"the sizes of {name} are not numbers")
    if 0 not in shape and not weight.storage.size:
        hint = "Export the module with its real weights, not with fake or meta tensors."
        raise InputError(f"`{name}` has no data", hint=hint)
    tensor = Tensor(parse_dtype(weight.type.dtype or ""), shape, strides, offset=offset)
    try:
        require_within(tensor, Storage(name, weight.storage.size))
    except Malformed as error:
        raise Malformed(f"{name}: {error}") from None
