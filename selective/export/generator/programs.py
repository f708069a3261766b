"""As many programs as it takes for a generator to accept every length."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch.export import Dim

from selective.compiler.programs.conditions import conditions_of
from selective.core.errors import InputError
from selective.export.causes import cause_of
from selective.export.generator.attention import attention_in_place
from selective.export.generator.rooms import with_real_rooms
from selective.export.guards import unmet
from selective.export.programs import Program, quiet, run_last_taking, stored_program
from selective.export.sizes import assuming
from selective.graph.schemas import default_schemas
from selective.read.pt2.trees import TUPLE, Tree

# Each costs an export, and a copy of the code. The weights are stored once.
_MOST_PROGRAMS = 10


@dataclass(frozen=True)
class Lengths:
    """Of one call of `forward`."""

    past: int
    new: int
    source: int
    """The rows of the encoder's output."""

    def __str__(self) -> str:
        return f"{self.new} tokens after {self.past}"


class Programs:
    """Those of one method. It runs the last one whose conditions the input meets."""

    def __init__(self, module: torch.nn.Module, names: Sequence[str], files: ExitStack) -> None:
        """`names` are those of the arguments, but for the rooms, which come last."""
        self._module, self._names, self._files = module, names, files
        self.all: list[Program] = []

    def takes(self, leaves: Sequence[Any]) -> bool:
        return any(not unmet(each.conditions, leaves) for each in self.all)

    def add(self, leaves: Sequence[Any], label: str) -> None:
        """The most general program that takes these."""
        if len(self.all) == _MOST_PROGRAMS:
            raise InputError(f"its code takes too many ways for different lengths, as for {label}")
        named, rooms = leaves[: len(self._names)], len(leaves) - len(self._names)
        shapes = (*map(_every_size, named), *[None] * rooms)
        try:
            with assuming("any"), attention_in_place(), quiet():
                live = torch.export.export(
                    self._module, tuple(leaves), dynamic_shapes=(shapes,), strict=False
                )
        except Exception as error:  # Export raises all kinds, and so may the model.
            raise InputError(f"torch.export fails for {label}: {cause_of(error)}") from error
        names = [*self._names, *(f"room_{place}" for place in range(rooms))]
        count = len(live.graph_signature.user_outputs)
        result = Tree() if rooms else Tree(TUPLE, (Tree(),) * count)
        path = Path(self._files.enter_context(TemporaryDirectory(prefix="selective-")), "step.pt2")
        taken = dict(zip(names, leaves, strict=True))
        stored = stored_program(live, result, taken, path, self._files).stored
        if rooms:
            stored = with_real_rooms(stored, rooms, default_schemas())
        stored = replace(stored, example=None)
        self.all.append(Program(live, stored, conditions_of(stored, has_exact_ranges=True)))

    def run(self, leaves: Sequence[Any]) -> Any:
        return run_last_taking(self.all, leaves)


def _every_size(leaf: Any) -> Any:
    if isinstance(leaf, int):
        return Dim.AUTO
    return {dim: Dim.AUTO for dim, size in enumerate(leaf.shape) if size > 1} or None


def lengths_to_cover(
    max_length: int, windows: set[int], sources: Sequence[int]
) -> Iterator[Lengths]:
    """The most general first. A model's code may take another way at a window or a power of two."""
    edges = {*windows, max_length, *(2**power for power in range(max_length.bit_length()))}
    near = sorted({edge + step for edge in edges for step in (-2, -1, 0, 1)} - {-1})
    pairs = [(5, 3), (5, 1), *((past, new) for past in near for new in (3, 2, 1))]
    pairs += [(past, total - past) for past in (5, 0) for total in near]
    for source in sources:
        for past, new in pairs:
            if new > 0 and past + new <= max_length:
                yield Lengths(past, new, source)
