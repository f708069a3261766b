"""Which of a graph's tensors may share memory, and which of those are ever written to."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

from selective.core.compiled import is_own
from selective.graph.ir import (
    GET_ATTR,
    IF,
    LOOP,
    Argument,
    Graph,
    Literal,
    Node,
    Value,
    Weight,
    leaves_in,
    short_name,
    type_of,
)
from selective.graph.schemas import Schema, Schemas

# Their schemas do not say so, but they can return an argument or a view of one.
_UNMARKED_VIEWS = frozenset(
    (
        *("_unsafe_view", "alpha_dropout", "atleast_1d", "atleast_2d", "atleast_3d"),
        *("broadcast_tensors", "cartesian_prod", "conj_physical", "dequantize", "dropout"),
        *("einsum", "feature_alpha_dropout", "feature_dropout", "lift", "meshgrid", "sum_to_size"),
        *("to_dense", "type_as", "unsafe_chunk", "unsafe_split", "unsafe_split_with_sizes"),
        *("chain_matmul", "data", "arrange"),
    )
)
_RUNNING_STATISTICS = ("running_mean", "running_var")
_PLAIN_TYPES = ("int", "float", "bool", "complex", "str", "Scalar", "NoneType", "Device")


class Aliasing:
    """It errs towards sharing: a container shares memory with all that was ever put in it."""

    def __init__(self, graph: Graph, schemas: Schemas) -> None:
        self._parents: dict[Hashable, Hashable] = {}
        written: list[Argument] = []
        state: list[Argument] = []
        for node in graph.walk():
            schema = schemas.get(node.operator)
            for group in _sharing(node, schema, schemas):
                self._join(group)
            written += _written_by(node, schema)
            state += node.outputs if node.operator == GET_ATTR else ()
            state += (each for each in leaves_in(node.arguments) if isinstance(each, Literal))
        # A caller may pass one tensor twice, or pass back one that the model returned.
        self._join([*graph.inputs, *state])
        self._written = self._groups(written)
        self._outside = self._groups([*graph.inputs, *graph.outputs])

    def is_written(self, argument: Argument) -> bool:
        """By this graph, at any time, through any alias."""
        return not self._written.isdisjoint(self._groups([argument]))

    def is_seen_outside(self, argument: Argument) -> bool:
        """Whether the caller, or the model's state, may hold its memory."""
        return not self._outside.isdisjoint(self._groups([argument]))

    def may_share(self, first: Argument, second: Argument) -> bool:
        return not self._groups([first]).isdisjoint(self._groups([second]))

    def _groups(self, arguments: Iterable[Argument]) -> set[Hashable]:
        return set(map(self._root, _holders(arguments)))

    def _root(self, member: Hashable) -> Hashable:
        while (parent := self._parents.get(member, member)) is not member:
            grandparent = self._parents[member] = self._parents.get(parent, parent)
            member = grandparent
        return member

    def _join(self, arguments: Iterable[Argument]) -> None:
        roots = list(dict.fromkeys(map(self._root, _holders(arguments))))
        self._parents.update(dict.fromkeys(roots[1:], roots[0]) if roots else {})


def may_write(node: Node, schemas: Schemas) -> bool:
    """To any tensor. What its blocks do is not counted."""
    return any(_holders(_written_by(node, schemas.get(node.operator))))


def _holders(arguments: Iterable[Argument]) -> Iterator[Hashable]:
    for each in leaves_in(arguments):
        if isinstance(each, Weight):
            yield each.storage
        elif isinstance(each, Value | Literal) and type_of(each).name not in _PLAIN_TYPES:
            yield each


def _sharing(node: Node, schema: Schema | None, schemas: Schemas) -> Iterator[Iterable[Argument]]:
    if node.operator == IF:
        yield from zip(node.outputs, *(block.outputs for block in node.blocks), strict=False)
    elif node.operator == LOOP:
        (body,) = node.blocks
        carried = (node.arguments[2:], body.inputs[1:], body.outputs[1:])
        yield from zip(node.outputs, *carried, strict=True)
    elif schema is None or not (schemas.is_native(node.operator) or is_own(node.operator)):
        inner = (each for block in node.blocks for each in (*block.inputs, *block.outputs))
        yield (*node.arguments, *node.outputs, *inner)
    elif short_name(node.operator) in _UNMARKED_VIEWS:
        yield (*node.arguments[: 2 if "einsum" in node.operator else 1], *node.outputs)
    elif short_name(node.operator) in ("set_", "set_data"):
        yield (*node.arguments, *node.outputs)
    elif any(each.is_aliased for each in schema.results):
        given = zip(schema.parameters, node.arguments, strict=False)
        yield (*(argument for each, argument in given if each.is_aliased), *node.outputs)


def _written_by(node: Node, schema: Schema | None) -> Iterator[Argument]:
    if schema is None:
        # Nothing is known of a custom operator, or of a method that is called.
        is_structure = node.operator.startswith(("prim::", "higher_order::"))
        if not is_structure or "Call" in node.operator or "SetAttr" in node.operator:
            yield from node.arguments
        return
    given = dict(zip((each.name for each in schema.parameters), node.arguments, strict=False))
    yield from (node.arguments[place] for place in schema.written)
    # Normalisation updates these without a mark in its schema.
    if given.get("training", given.get("use_input_stats", False)) is not False:
        yield from (given.get(name) for name in _RUNNING_STATISTICS)
