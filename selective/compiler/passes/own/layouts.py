"""Our operators put channels last. This gives back PyTorch's strides wherever anything can tell."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from selective.compiler.passes.own.facts import PARTS, keeps_kind
from selective.compiler.passes.own.followers import plain_name
from selective.compiler.passes.own.images import RESIZE
from selective.compiler.passes.own.layers import LINEAR
from selective.compiler.passes.strides import SEE_MEMORY
from selective.core.compiled import is_own
from selective.graph.aliasing import Aliasing
from selective.graph.ir import (
    BOOL,
    DICT,
    LIST,
    LIST_UNPACK,
    TUPLE,
    Argument,
    Graph,
    Node,
    Value,
    map_values,
    short_name,
    values_in,
)
from selective.graph.schemas import Schemas

LAYER_NORM = "selective::layer_norm"
_SEE_STRIDES = SEE_MEMORY | {
    *("view", "view_as", "_unsafe_view", "view_as_complex", "view_copy", "view_as_complex_copy"),
    *("is_contiguous", "is_non_overlapping_and_dense", "is_strides_like_format", "sym_stride"),
    *("is_set_to", "resize", "resize_", "resize_as", "resize_as_", "set", "set_", "set_data"),
    "has_channels_last",
}
# The strides decide whether they give a view or a copy, which a write would show.
_MAY_COPY = frozenset(("reshape", "reshape_as", "flatten", "ravel", "contiguous", "to", "einsum"))
# Their results are contiguous, whatever they are given.
_FORGET = frozenset(
    (
        *("linear", "addmm", "mm", "bmm", "matmul", "layer_norm", "native_layer_norm"),
        *("softmax", "_softmax", "log_softmax", "_log_softmax"),
    )
)
_PASS_ON = (LIST, TUPLE, DICT, LIST_UNPACK, "aten::__getitem__.t")
_READ_SIZES = frozenset(("size", "dim", "numel", "len", "dtype", "device", "layout"))
_PLAIN_TYPES = ("int", "float", "bool", "str", "Scalar", "NoneType", "Device")
_CONTIGUOUS_FORMAT = 0


@dataclass
class Layouts:
    likes: dict[Value, Argument] = field(default_factory=dict)
    """For each image of ours: whether PyTorch puts its channels last, or which tensor decides."""
    ranks: dict[Value, int] = field(default_factory=dict)
    """Of the values that are known to be float32 images."""


def strides_that_matter(graph: Graph, schemas: Schemas, aliasing: Aliasing) -> set[Value]:
    """The values whose strides something can tell, or that pass theirs on to such a value."""
    told: set[Value] = set()

    def visit(block: Graph) -> None:
        told.update(_tensors(block.outputs))
        for node in reversed(block.nodes):
            for inner in node.blocks:
                visit(inner)
            if _tells(node, told, schemas, aliasing):
                told.update(_tensors(node.arguments))

    visit(graph)
    return told


def restore_layouts(graph: Graph, layouts: Layouts, schemas: Schemas) -> Graph:
    return _Restorer(graph, layouts, schemas).block(graph, {}, {})


def _tensors(arguments: tuple[Argument, ...] | list[Argument]) -> Iterator[Value]:
    return (v for v in values_in(arguments) if v.type.name.rstrip("[]?") not in _PLAIN_TYPES)


def _tells(node: Node, told: set[Value], schemas: Schemas, aliasing: Aliasing) -> bool:
    name = short_name(node.operator)
    if name in _SEE_STRIDES or (name in _MAY_COPY and aliasing.is_written(node.arguments)):
        return True
    if node.operator in (LINEAR, LAYER_NORM) or plain_name(node) in _FORGET:
        return False
    if node.operator == "selective::mean" and node.arguments[1] is False:
        return False
    if name in _READ_SIZES and schemas.get(node.operator):
        return False
    if plain_name(node) in ("contiguous", "clone") and node.arguments[1] == _CONTIGUOUS_FORMAT:
        return False
    is_known = schemas.is_native(node.operator) or is_own(node.operator)
    return not (is_known or node.operator in _PASS_ON) or not told.isdisjoint(node.outputs)


class _Restorer:
    def __init__(self, graph: Graph, layouts: Layouts, schemas: Schemas) -> None:
        self._layouts, self._schemas = layouts, schemas
        self._aliasing = Aliasing(graph, schemas)
        self._told = strides_that_matter(graph, schemas, self._aliasing)
        nodes = list(graph.walk())
        self._gaps_matter = any(short_name(node.operator) in SEE_MEMORY for node in nodes)
        takers = (node for node in nodes if is_own(node.operator) or keeps_kind(node))
        self._taken = {value for node in takers for value in values_in(node.arguments)}

    def block(self, old: Graph, loose: dict[Value, Argument], exact: dict[Value, Value]) -> Graph:
        """`loose` values may have other strides than PyTorch's, and come with its layout.

        `exact` has the copies of those that something has already needed.
        """
        nodes: list[Node] = []

        def restored(value: Value) -> Value:
            if value in loose and value not in exact:
                exact[value] = Value(value.type, value.name)
                nodes.append(Node("selective::arrange", (value, loose[value]), (exact[value],)))
            return exact.get(value, value)

        def layout(like: Argument) -> Argument:
            if not isinstance(like, Value):
                return like is True
            if like in loose:
                return loose[like]
            nodes.append(Node("selective::has_channels_last", (like,), (Value(BOOL),)))
            return nodes[-1].outputs[0]

        for node in old.nodes:
            if node.blocks:
                inner = (self.block(each, dict(loose), dict(exact)) for each in node.blocks)
                node = replace(node, blocks=tuple(inner))
            if not _tells(node, self._told, self._schemas, self._aliasing):
                nodes.append(node)
            elif node.outputs and (result := node.outputs[0]) in self._layouts.likes:
                is_last = layout(self._layouts.likes[result])
                if node.operator == RESIZE and result not in self._taken:
                    nodes.append(replace(node, arguments=(*node.arguments[:-1], is_last)))
                elif self._aliasing.is_written(result):
                    # A write must reach every user, so there can be only one copy.
                    own = Value(result.type)
                    nodes.append(replace(node, outputs=(own,)))
                    nodes.append(Node("selective::arrange", (own, is_last), (result,)))
                else:
                    nodes.append(node)
                    loose[result] = is_last
            elif (source := self._passed_on(node)) in loose:
                nodes.append(node)
                loose.update(dict.fromkeys(node.outputs, loose[source]))
            else:
                nodes.append(replace(node, arguments=map_values(node.arguments, restored)))
        outputs = list(map_values(old.outputs, restored))
        return Graph(old.inputs, nodes, outputs)

    def _passed_on(self, node: Node) -> Value | None:
        """The one image whose layout a call of PyTorch's gives to its results."""
        tensors = list(_tensors(node.arguments))
        keeps = keeps_kind(node) or (plain_name(node) in PARTS and not self._gaps_matter)
        are_images = all(v.type.is_tensor and v in self._layouts.ranks for v in node.outputs)
        if keeps and are_images and len(tensors) == 1:
            return None if self._aliasing.is_written(node.outputs) else tensors[0]
        return None
