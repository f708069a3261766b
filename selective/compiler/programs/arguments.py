"""The names and types of a program's arguments and results, which may be nested."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from selective.graph.ir import Argument, type_of
from selective.read.pt2.programs import ExportedProgram
from selective.read.pt2.trees import DICT, LEAF, LIST, Key, Tree


def leaf_paths(program: ExportedProgram) -> list[tuple[tuple[Key, ...], ...]]:
    """As `Tree.paths`, with the argument's name first."""
    return [((name,), *path) for name, tree in program.arguments.items() for path in tree.paths()]


def leaf_names(program: ExportedProgram) -> list[str]:
    """Such as `masks['left'][0]`."""
    return [
        f"{name}{''.join(f'[{step[0]!r}]' for step in steps)}"
        for (name,), *steps in leaf_paths(program)
    ]


def leaf_type(alternatives: Sequence[Argument]) -> str:
    """The type that holds all of these. An argument that is always None may be left out."""
    return _common([type_of(each).name for each in alternatives])


def tree_type(tree: Tree, leaves: Iterator[str]) -> str:
    """Takes its leaves' types from the iterator. A list of several types becomes a tuple."""
    if tree.kind == LEAF:
        return next(leaves)
    return container_type(tree, [tree_type(child, leaves) for child in tree.children])


def container_type(tree: Tree, items: Sequence[str]) -> str:
    item = _common(items)
    if tree.kind == DICT:
        return f"Dict({type(tree.keys[0]).__name__ if tree.keys else 'str'}, {item})"
    return f"{item}[]" if tree.kind == LIST and item != "Any" else f"({', '.join(items)})"


def _common(types: Sequence[str]) -> str:
    plain = {each.removesuffix("?") for each in types} - {"NoneType"} or {"Tensor"}
    if len(plain) > 1 or "Any" in plain:
        return "Any"
    is_optional = any(each == "NoneType" or each.endswith("?") for each in types)
    return plain.pop() + "?" * is_optional
