"""The nodes that take nested arguments apart, and put nested results together."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from selective.compiler.programs.arguments import container_type, tree_type
from selective.compiler.programs.checking import input_error
from selective.graph import ir
from selective.graph.arithmetic import compute
from selective.graph.builder import Builder
from selective.graph.ir import Argument, Type, Value, type_of
from selective.read.pt2.trees import DICT, LEAF, Tree


def unpacked(
    builder: Builder, value: Value, tree: Tree, name: str, leaves: list[Type]
) -> Iterator[Value]:
    """The leaves of an argument, which have these types."""
    if tree.kind == LEAF:
        yield value
        return
    rest = iter(leaves)
    shares = [[next(rest) for _ in range(child.leaf_count)] for child in tree.children]
    types = [declared(child, share) for child, share in zip(tree.children, shares, strict=True)]
    keys = tree.keys if tree.kind == DICT else range(len(types))
    items = _items(builder, value, tree, name, types)
    for item, child, key, share in zip(items, tree.children, keys, shares, strict=True):
        yield from unpacked(builder, item, child, f"{name}[{key!r}]", share)


def declared(tree: Tree, leaves: list[Type]) -> Type:
    return leaves[0] if tree.kind == LEAF else Type(tree_type(tree, (each.name for each in leaves)))


def _items(builder: Builder, value: Value, tree: Tree, name: str, types: list[Type]) -> list[Value]:
    def require_length(operator: str) -> None:
        length = builder.call(operator, value)
        start = f"`{name}` must have {len(types)} items, and has "
        builder.require(
            compute(builder, "eq", length, len(types)), partial(input_error, builder, start, length)
        )

    if tree.kind == DICT:
        kind = type(tree.keys[0]).__name__ if tree.keys else "str"
        for key in tree.keys:
            has_key = builder.call(f"aten::__contains__.{kind}", value, key)
            builder.require(has_key, partial(input_error, builder, f"`{name}` must have {key!r}"))
        require_length(f"aten::len.Dict_{kind}")
        getter = f"aten::__getitem__.Dict_{kind}"
        pairs = zip(tree.keys, types, strict=True)
        return [builder.call(getter, value, key, of=each) for key, each in pairs]
    if container_type(tree, [each.name for each in types]).endswith("[]"):
        require_length("aten::len.t")
        return list(builder.node(ir.LIST_UNPACK, [value], types))
    return [builder.call("prim::TupleIndex", value, at, of=each) for at, each in enumerate(types)]


def packed(builder: Builder, tree: Tree, leaves: Iterator[Argument]) -> Argument:
    if tree.kind == LEAF:
        return next(leaves)
    items = [packed(builder, child, leaves) for child in tree.children]
    of = Type(container_type(tree, [type_of(each).name for each in items]))
    if tree.kind == DICT:
        pairs = (each for pair in zip(tree.keys, items, strict=True) for each in pair)
        return builder.node(ir.DICT, pairs, [of])[0]
    return builder.node(ir.LIST if of.name.endswith("[]") else ir.TUPLE, items, [of])[0]
