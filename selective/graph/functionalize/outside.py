"""The tensors that outlive the graph: its inputs, and the attributes of modules."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from selective.graph.functionalize.state import State, Tensor
from selective.graph.functionalize.storage import Scope, View
from selective.graph.ir import Argument, Node, Value


@dataclass(frozen=True)
class _Borrowed:
    value: Value
    tensor: Tensor
    view: View
    """What `tensor` showed at first."""
    what: str


class Outside:
    def __init__(self, state: State) -> None:
        self._state = state
        self._borrowed: defaultdict[Scope, dict[Value, _Borrowed]] = defaultdict(dict)
        self._attributes: dict[tuple[Argument, str], tuple[Value, Scope]] = {}

    def borrow(self, old: Value, new: Value, what: str) -> None:
        if tensor := self._state.tensor(old):
            self._borrowed[tensor.scope][old] = _Borrowed(new, tensor, tensor.view, what)

    def get_attribute(self, node: Node) -> None:
        """Getting an attribute twice gives one tensor, so that a write to it is seen."""
        state, key, output = self._state, self._key(node), node.outputs[0]
        if known := self._known(key):
            state.define_as(output, known)
            return
        self.borrow(output, state.keep(node).outputs[0], f"the attribute {key[1]}")
        if output in state.tensors or output.type.name.startswith("__torch__"):
            self._attributes[key] = (output, state.memory.scope)

    def set_attribute(self, node: Node) -> None:
        state, key = self._state, self._key(node)
        known, stored = self._known(key), state.tensor(node.arguments[1])
        if known and (before := state.tensor(known)):
            # `self.count += 1` stores the tensor that is there already.
            if before is stored:
                return
            if before.scope is state.memory.scope:
                self._give_back(self._borrowed[before.scope].pop(known))
        self._attributes.pop(key, None)
        kept = state.keep(node)
        if stored and isinstance(value := kept.arguments[1], Value):
            # The attribute has the value of this moment, and would miss a later write.
            attribute = Value(value.type)
            state.define_view(attribute, state.memory.new(value, value.type))
            self.borrow(attribute, value, f"the attribute {key[1]}")
            state.may_share((attribute, node.arguments[1]), node)

    def _key(self, node: Node) -> tuple[Argument, str]:
        owner = self._state.current(node.arguments[:1])[0]
        return owner, dict(node.attributes).get("name", "").strip('"')

    def _known(self, key: tuple[Argument, str]) -> Value | None:
        value, scope = self._attributes.get(key, (None, None))
        return value if scope and scope.is_open else None

    def give_all_back(self) -> None:
        """Copies each write back to the tensors that the current block borrowed."""
        for borrowed in self._borrowed.pop(self._state.memory.scope, {}).values():
            self._give_back(borrowed)

    def _give_back(self, borrowed: _Borrowed) -> None:
        memory, emit = self._state.memory, self._state.emit
        first, last = borrowed.view, borrowed.tensor.view
        has_moved = last.storage is not first.storage
        value = memory.read(last if has_moved else first)
        if has_moved or value is not borrowed.value:
            write = (last if has_moved else first).storage.last_write
            cause = f" after {write.describe()}" if write else ""
            emit.because(f"copies {borrowed.what} back{cause}", write.location if write else None)
            if has_moved:
                emit.call("aten::resize_", borrowed.value, emit.sizes(value), of=value.type)
            emit.call("aten::copy_", borrowed.value, value, of=value.type)
        if not has_moved:
            self._repeat_shape_changes(borrowed)

    def _repeat_shape_changes(self, borrowed: _Borrowed) -> None:
        """The caller's tensor must end with the shape that `t_` or `resize_` gave it."""
        emit = self._state.emit
        for step in borrowed.tensor.view.sequence().steps:
            family, dot, overload = step.operator.partition(".")
            name = f"{family}_{dot}{overload}"
            emit.because(f"gives {borrowed.what} its new shape", step.location)
            name = name if emit.schemas.get(name) else f"{family}_"
            emit.node(name, (borrowed.value, *step.arguments), step.output_types)
