"""How a program's arguments and results are nested, from the tree specs of PyTorch's pytrees."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

LEAF, TUPLE, LIST, DICT = "leaf", "tuple", "list", "dict"
_MAPPINGS = ("builtins.dict", "collections.OrderedDict", "collections.defaultdict")
_LISTS = ("builtins.list", "collections.deque")

Key = str | int


@dataclass(frozen=True)
class Tree:
    kind: str = LEAF
    children: tuple[Tree, ...] = ()
    keys: tuple[Key, ...] = ()
    """Of a dictionary, or the names of a named tuple's fields."""

    def paths(self) -> Iterator[tuple[tuple[Key, ...], ...]]:
        """For each leaf, each step to it, in every way that the step can be spelt."""
        if self.kind == LEAF:
            yield ()
        for place, child in enumerate(self.children):
            names = self.keys[place : place + 1]
            step = names if self.kind == DICT else (place, *names)
            yield from ((step, *rest) for rest in child.paths())

    @property
    def leaf_count(self) -> int:
        return 1 if self.kind == LEAF else sum(child.leaf_count for child in self.children)


def parse_tree(text: str, named_tuples: dict[str, Any]) -> Tree:
    """A class of the user's becomes a dictionary if it names its fields, and else a tuple."""

    def tree(spec: dict[str, Any]) -> Tree:
        if spec["type"] is None:
            return Tree()
        children, kind = tuple(map(tree, spec["children_spec"])), spec["type"]
        if kind == "collections.namedtuple":
            fields = named_tuples.get(spec["context"], {}).get("field_names", ())
            return Tree(TUPLE, children, tuple(map(str, fields)))
        keys = _keys(spec["context"], kind)
        if kind in _MAPPINGS or (keys and len(keys) == len(children)):
            if len(keys) != len(children) or len({type(key) for key in keys}) > 1:
                raise ValueError("the keys of a dictionary must be all strings or all integers")
            return Tree(DICT, children, keys)
        return Tree(LIST if kind in _LISTS else TUPLE, children)

    _, root = json.loads(text)
    return tree(root)


def _keys(context: Any, kind: str) -> tuple[Key, ...]:
    if kind == "collections.defaultdict":
        context = context["dict_context"]
    elif isinstance(context, str) and context.startswith("["):
        context = json.loads(context)
    if not isinstance(context, list):
        return ()
    # A dataclass has two lists: the fields that it holds, and those that are None.
    keys = context[0] if context and isinstance(context[0], list) else context
    wanted = (str, int) if kind in _MAPPINGS else (str,)
    return tuple(keys) if all(type(key) in wanted for key in keys) else ()
