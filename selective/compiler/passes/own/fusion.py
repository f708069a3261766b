"""Puts our operators in place of layers, of what follows them and of what lies between them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from selective.compiler.passes.own.facts import Facts
from selective.compiler.passes.own.followers import (
    activation_of,
    is_in_place,
    operands_of,
    scaling_of,
)
from selective.compiler.passes.own.images import (
    ADD,
    CONCATENATE,
    MULTIPLY,
    Call,
    image_call,
    leading,
    shuffle_of,
)
from selective.compiler.passes.own.inferred import any_layer
from selective.compiler.passes.own.layers import (
    CONVOLUTION,
    LINEAR,
    Layer,
    operator_for,
    with_padding_of,
)
from selective.compiler.passes.own.layouts import Layouts, strides_that_matter
from selective.compiler.passes.own.stored import StoredLayers
from selective.graph.aliasing import Aliasing, may_write
from selective.graph.ir import (
    Argument,
    Graph,
    Node,
    Storage,
    Symbol,
    Value,
    values_in,
)
from selective.graph.schemas import Schemas


@dataclass
class Choices:
    operators: Collection[str]
    """Those of ours that may be used."""
    unscaled: set[Storage] = field(default_factory=set)
    """Weights that nothing may be folded into."""
    untouched: set[Storage] = field(default_factory=set)


class Fusion:
    """A value keeps its identity: a fused node gives the value that its last part gave."""

    def __init__(self, graph: Graph, schemas: Schemas, choices: Choices, stored: StoredLayers):
        self.schemas, self.choices, self.stored = schemas, choices, stored
        self.aliasing = Aliasing(graph, schemas)
        self.told = strides_that_matter(graph, schemas, self.aliasing)
        self.layouts = Layouts()
        self.graph = _Block(self, Facts.of(graph)).rewritten(graph)


class _Block:
    def __init__(self, whole: Fusion, facts: Facts) -> None:
        self._whole, self._facts = whole, facts
        self._nodes: list[Node] = []
        self._waiting: dict[Value, tuple[Layer | Call, Node]] = {}
        """What is not yet in the block, since its one user may join it."""
        self._fresh: set[Value] = set()
        """Results of ours, which share memory with nothing."""
        self._unchanged: dict[Value, Node] = {}
        """The makers of values, since the last write to anything."""

    def rewritten(self, block: Graph) -> Graph:
        for node in block.nodes:
            gives_one = not any(self._facts.uses[each] for each in node.outputs[1:])
            is_simple = gives_one and node.outputs and node.outputs[0].type.is_tensor
            if not (is_simple and (self._joins(node) or self._starts(node))):
                self._keep(node)
        self._flush(list(self._waiting))
        self._whole.layouts.ranks |= self._facts.ranks
        return Graph(block.inputs, self._nodes, block.outputs)

    def _keep(self, node: Node) -> None:
        is_barrier = bool(node.blocks) or may_write(node, self._whole.schemas)
        self._flush(list(self._waiting) if is_barrier else list(values_in(node.arguments)))
        if node.blocks:
            inner = (_Block(self._whole, self._facts.copy()).rewritten(b) for b in node.blocks)
            node = replace(node, blocks=tuple(inner))
        if is_barrier:
            self._unchanged.clear()
        self._unchanged.update(dict.fromkeys(node.outputs, node))
        self._facts.follow(node)
        self._nodes.append(node)

    def _joins(self, node: Node) -> bool:
        for value in reversed([v for v in self._waiting if v in values_in(node.arguments)]):
            earlier, origin = self._waiting[value]
            if joined := self._joined(earlier, value, node):
                del self._waiting[value]
                self._add(joined, node, origin)
                return True
        return False

    def _joined(self, earlier: Layer | Call, value: Value, node: Node) -> Layer | Call | None:
        if node.arguments[0] is value and (activation := activation_of(node)):
            if isinstance(earlier, Layer):
                return replace(earlier, activation=activation)
            return earlier._replace(arguments=(*earlier.arguments[:2], *activation))
        if not isinstance(earlier, Layer) or earlier.added is not None:
            return None
        if earlier.weight.storage not in self._whole.choices.unscaled and (
            scaling := scaling_of(node, value, earlier.shape[0], earlier.rank)
        ):
            return replace(earlier, scalings=(*earlier.scalings, scaling))
        if not (operands := operands_of(node, "add")):
            return None
        other = operands[operands[0] is value]
        if operands[0] is not value and not self._may_replace(node):
            return None
        if earlier.operator == CONVOLUTION and self._facts.common_rank(*operands):
            like = leading(operands, node)
            return replace(earlier, added=other, like=earlier.like if like is value else like)
        is_free = node.outputs[0] not in self._whole.told
        if earlier.operator == LINEAR and is_free and _are_alike(value, other):
            return replace(earlier, added=other)
        return None

    def _starts(self, node: Node) -> bool:
        if not node.arguments or not self._may_replace(node):
            return False
        made = self._layer(node) or image_call(node, self._facts) or self._shuffle(node)
        operator = operator_for(made) if isinstance(made, Layer) else made and made.operator
        if not made or operator not in self._whole.choices.operators:
            return False
        self._add(made, node, node)
        return True

    def _may_replace(self, node: Node) -> bool:
        """A write can become a new tensor if nothing else ever sees its target."""
        target = node.arguments[0]
        return not is_in_place(node) or (
            isinstance(target, Value) and target in self._fresh and self._facts.uses[target] == 1
        )

    def _layer(self, node: Node) -> Layer | None:
        tensor = node.arguments[0]
        layer = any_layer(node, self._facts)
        if not layer or layer.weight.storage in self._whole.choices.untouched:
            return None
        padder = self._unchanged.get(tensor) if isinstance(tensor, Value) else None
        return (padder and with_padding_of(layer, padder)) or layer

    def _shuffle(self, node: Node) -> Call | None:
        found = shuffle_of(node, self._facts)
        if not found or self._whole.aliasing.is_written((found[0], *node.outputs)):
            return None
        (tensor, groups), result = found, node.outputs[0]
        is_only_use = _are_alike(result, tensor) and self._facts.uses[tensor] == 1
        join = self._unchanged.get(tensor) if is_only_use else None
        if join and join.operator == CONCATENATE and join.arguments[1] == 1:
            return Call(CONCATENATE, (join.arguments[0], groups), False, 4)
        if not _are_alike(result, tensor):
            reshaped = Value(replace(result.type, strides=None))
            self._keep(
                Node("aten::reshape", (tensor, node.arguments[1]), (reshaped,), node.location)
            )
            tensor = reshaped
        return Call(CONCATENATE, ((tensor,), groups), False, 4)

    def _add(self, made: Layer | Call, node: Node, origin: Node) -> None:
        result = node.outputs[0]
        if isinstance(made, Layer):
            self._flush(list(values_in((made.input, made.added))))
            is_open = made.activation.name == "none"
            # It raises an error for any other input.
            if made.rank and isinstance(made.input, Value):
                self._facts.ranks[made.input] = made.rank
        else:
            self._flush(list(values_in(made.arguments)))
            is_open = made.operator in (ADD, MULTIPLY) and made.arguments[2] == "none"
        if made.rank:
            self._facts.note(result, made.rank)
            self._whole.layouts.likes[result] = made.like
        self._fresh.add(result)
        self._waiting[result] = made, origin
        if not is_open or self._facts.uses[result] != 1:
            self._flush([result])

    def _flush(self, values: list[Value]) -> None:
        for value in values:
            if value in self._waiting:
                made, origin = self._waiting.pop(value)
                stored = self._whole.stored
                given = stored.arguments(made) if isinstance(made, Layer) else made.arguments
                self._nodes.append(Node(made.operator, given, (value,), origin.location))
                self._unchanged[value] = self._nodes[-1]


def _are_alike(value: Value, other: Argument) -> bool:
    """Whether both are float32, and known to have one shape."""
    if not isinstance(other, Value) or value.type.shape is None:
        return False
    is_known = all(not isinstance(s, Symbol) or s.expression != "*" for s in value.type.shape)
    return is_known and (other.type.dtype, other.type.shape) == ("Float", value.type.shape)
