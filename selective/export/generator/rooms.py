"""Two operators that stand for the cache during export, and what they become in the saved model.

A room is a tensor with a row for each token, along its last dimension but one. Were export to see
its slices, it would tie the program to whether the room is full.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from selective.graph.arithmetic import compute
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import Argument, Node, Type, Value, family_of
from selective.graph.schemas import Schemas
from selective.read.pt2.programs import ExportedProgram

ROWS = -2
_EXTEND, _RECALL = "selective_cache::extend", "selective_cache::recall"


def _with_rows(room: torch.Tensor, rows: int) -> torch.Tensor:
    return room.new_empty((*room.shape[:ROWS], rows, room.shape[-1]))


def _extend(room: torch.Tensor, new: torch.Tensor, start: int, first: int) -> torch.Tensor:
    room.narrow(ROWS, start, new.shape[ROWS]).copy_(new)
    return room.narrow(ROWS, first, start + new.shape[ROWS] - first)


_LIBRARY: Any = torch.library.Library("selective_cache", "DEF")  # type: ignore[no-untyped-call]
_LIBRARY.define("extend(Tensor room, Tensor new, SymInt start, SymInt first) -> Tensor")
_LIBRARY.define("recall(Tensor room, SymInt rows) -> Tensor")
_LIBRARY.impl("extend", _extend, "CPU")
_LIBRARY.impl("recall", lambda room, rows: room.narrow(ROWS, 0, rows), "CPU")
torch.library.register_fake(_RECALL, _with_rows)
torch.library.register_fake(
    _EXTEND, lambda room, new, start, first: _with_rows(room, start + new.shape[ROWS] - first)
)

extend = torch.ops.selective_cache.extend
"""Writes `new` from the row `start` on, and gives the rows from `first` to the last written."""
recall = torch.ops.selective_cache.recall
"""Gives a room that is not written to, and tells export how many rows it has."""


def with_real_rooms(program: ExportedProgram, count: int, schemas: Schemas) -> ExportedProgram:
    """Its last `count` inputs are rooms. They lose the shapes of their examples."""
    for room in program.leaves[-count:]:
        assert isinstance(room, Value)
        room.type = Type("Tensor", room.type.dtype)
    return replace(program, graph=rewritten(program.graph, schemas, _lowered))


def _lowered(builder: Builder, node: Node) -> Sequence[Argument] | None:
    if family_of(node.operator) == _RECALL:
        return node.arguments[:1]
    if family_of(node.operator) != _EXTEND:
        return None
    room, new, start, first = node.arguments
    of = Type("Tensor", node.outputs[0].type.dtype)
    count = builder.call("aten::size.int", new, ROWS)
    target = builder.call("aten::narrow", room, ROWS, start, count, of=of)
    builder.call("aten::copy_", target, new, of=of)
    end = compute(builder, "add", start, count)
    return [builder.call("aten::slice.Tensor", room, ROWS, first, end, of=of)]
