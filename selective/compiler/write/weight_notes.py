"""The names and formats of a model's weights, which `audit` shows and the bytecode does not say."""

from __future__ import annotations

import re
from collections.abc import Mapping

from selective.compiler.passes.narrow.stored import Described
from selective.core.bytecode import WeightNote
from selective.core.weights import LEAST_VALUES, PLAIN
from selective.graph.ir import Storage, Weight
from selective.graph.module import Module
from selective.graph.weights import weights_in

# The notes must fit in what a reader takes.
_MOST_NOTES, _LONGEST_NAME = 2000, 100
# What `save_model` and torchao add to a name.
_WRAPPING = re.compile(r"^_module\.|parametrizations\.|\.original\d")


def weight_notes(module: Module, entries: Mapping[str, Storage]) -> dict[str, WeightNote]:
    weights = {each.storage: each for m in module.methods for each in weights_in(m.graph)}
    listed = [
        (entry, weights[storage])
        for entry, storage in entries.items()
        if storage in weights and (storage.size >= LEAST_VALUES or isinstance(storage, Described))
    ]
    listed.sort(key=lambda pair: -pair[1].storage.size)
    return {entry: _note(each) for entry, each in listed[:_MOST_NOTES] if each.name}


def _note(weight: Weight) -> WeightNote:
    name, storage = _WRAPPING.sub("", weight.name)[-_LONGEST_NAME:], weight.storage
    if isinstance(storage, Described):
        return WeightNote(name, storage.format, storage.count, storage.way)
    # A quantiser's pattern that is not known keeps its integers as they came.
    is_quantised = weight.type.dtype == "Char" and len(weight.type.shape or ()) > 1
    return WeightNote(name, "int8", storage.size, PLAIN) if is_quantised else WeightNote(name)
