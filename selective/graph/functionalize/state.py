"""What the pass knows of each value of the original graph."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from selective.graph.functionalize.emitter import Emitter, without_layout
from selective.graph.functionalize.errors import UnsupportedError
from selective.graph.functionalize.storage import Memory, Outputs, Scope, View
from selective.graph.functionalize.views import ViewStep
from selective.graph.ir import Argument, Node, Type, Value, map_values, values_in


@dataclass(eq=False, slots=True)
class Tensor:
    """A tensor object, or a container of them. `x` and `x.add_(1)` are the same one."""

    view: View
    scope: Scope


def holds_tensors(of: Type) -> bool:
    return "Tensor" in of.name or "Any" in of.name


class State:
    def __init__(self, emit: Emitter) -> None:
        self.emit = emit
        self.schemas = emit.schemas
        self.memory = Memory(emit)
        self.tensors: dict[Value, Tensor] = {}
        self.others: dict[Value, Argument] = {}
        self.notes: dict[str, None] = {}
        self.symbols: list[Value] = []

    def define(self, old: Value, new: Value | None = None) -> Value:
        """Makes `new`, by default a fresh value, stand for `old`. A tensor gets its own storage."""
        new = new or Value(without_layout(old.type))
        new.name = old.name
        if holds_tensors(old.type):
            self.define_view(old, self.memory.new(new, old.type))
        else:
            self.others[old] = new
        return new

    def define_view(self, old: Value, view: View) -> None:
        self.tensors[old] = Tensor(view, self.memory.scope)

    def define_as(self, old: Value, same: Argument) -> None:
        if isinstance(same, Value) and same in self.tensors:
            self.tensors[old] = self.tensors[same]
        else:
            self.others[old] = self.current([same])[0]

    def tensor(self, argument: Argument) -> Tensor | None:
        return self.tensors.get(argument) if isinstance(argument, Value) else None

    def tensors_in(self, arguments: Iterable[Argument]) -> list[Tensor]:
        return [self.tensors[each] for each in values_in(arguments) if each in self.tensors]

    def current(self, arguments: Iterable[Argument]) -> tuple[Argument, ...]:
        """The arguments in the new graph, each tensor as it is at this point."""
        return map_values(arguments, self._current)

    def _current(self, value: Value) -> Argument:
        tensor = self.tensors.get(value)
        return self.memory.read(tensor.view) if tensor else self.others[value]

    def keep(self, node: Node, arguments: tuple[Argument, ...] | None = None) -> Node:
        """Copies a node to the new graph."""
        arguments = self.current(node.arguments) if arguments is None else arguments
        outputs = tuple(map(self.define, node.outputs))
        kept = Node(node.operator, arguments, outputs, node.location, (), node.attributes)
        kept.reason = node.reason
        self.emit.nodes.append(kept)
        return kept

    def may_share(self, arguments: Iterable[Argument], cause: Node) -> None:
        self.memory.may_share([each.view.storage for each in self.tensors_in(arguments)], cause)

    def take_view(
        self, of: View, name: str, arguments: tuple[Argument, ...], node: Node
    ) -> list[View]:
        """A view for each output of `node`. No node is emitted until one of them is read."""
        types = tuple(each.type for each in node.outputs)
        step = ViewStep(name, arguments, tuple(map(without_layout, types)), None, node.location)
        self.symbols += step.symbols
        self.memory.apply_updates(of.storage)
        outputs = Outputs(node, of.storage.generation)
        if step.gives_list or self.schemas[name].results[0].type == "Tensor":
            return [of.then(step, types[0], outputs)]
        steps = (replace(step, output_index=index) for index in range(len(types)))
        return [of.then(each, kind, outputs) for each, kind in zip(steps, types, strict=True)]

    def rebind(self, tensor: Tensor, view: View, node: Node) -> None:
        """For the operators that make a tensor object show other elements."""
        if tensor.scope is not self.memory.scope:
            raise UnsupportedError(
                f"{node.describe()} changes the shape of a tensor from outside its block",
                "Use the operator that returns a new tensor.",
            )
        tensor.view = view
