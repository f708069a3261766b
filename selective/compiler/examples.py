"""A program's example inputs, as a sample."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from selective.core.dtypes import parse_dtype
from selective.graph.arrays import array_of
from selective.graph.ir import Argument, Weight
from selective.read.pt2.programs import ExportedProgram
from selective.read.pt2.trees import DICT, LEAF, Tree


def example_arrays(program: ExportedProgram) -> dict[str, np.ndarray] | None:
    """None if it has no example, or a sample cannot hold it."""
    if program.example is None:
        return None
    names = (
        name
        for place, tree in enumerate(program.arguments.values())
        for name in _names(tree, f"input_{place}", is_named=False)
    )
    arrays = {}
    for (name, is_named), leaf in zip(names, program.example, strict=True):
        if not _fits(leaf, name, is_named):
            return None
        if leaf is not None:
            arrays[name] = array_of(leaf) if isinstance(leaf, Weight) else np.asarray(leaf)
    return arrays


def _names(tree: Tree, name: str, *, is_named: bool) -> Iterator[tuple[str, bool]]:
    """Each leaf's array, and whether it is inside a dictionary."""
    if tree.kind == LEAF:
        yield name, is_named
    for place, child in enumerate(tree.children):
        key = tree.keys[place] if tree.kind == DICT else place
        yield from _names(child, f"{name}.{key}", is_named=is_named or tree.kind == DICT)


def _fits(leaf: Argument, name: str, is_named: bool) -> bool:
    if isinstance(leaf, Weight):
        return parse_dtype(leaf.type.dtype or "").numpy is not None
    return not is_named and (leaf is not None or "." not in name)
