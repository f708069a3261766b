"""Rewrites nodes with blocks. A storage that a block writes to becomes one more of its outputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from selective.graph.functionalize.outside import Outside
from selective.graph.functionalize.state import State
from selective.graph.functionalize.storage import Scope, Storage, in_doubt
from selective.graph.ir import IF, LOOP, Argument, Graph, Node, Value, map_values

Rewrite = Callable[[list[Node]], None]


class Blocks:
    def __init__(self, state: State, outside: Outside, rewrite: Rewrite) -> None:
        self._state, self._outside, self._rewrite = state, outside, rewrite
        self._memory = state.memory

    def rewrite(self, node: Node) -> None:
        if node.operator == IF:
            self._if(node)
        elif node.operator == LOOP:
            self._loop(node)
        else:
            self._function(node)

    @contextmanager
    def _inside(self, block: Graph, *, is_loop: bool = False) -> Iterator[Scope]:
        memory, emit = self._memory, self._state.emit
        memory.apply_all_updates()
        outer, outer_nodes = memory.scope, emit.nodes
        scope = memory.scope = Scope(outer.loop)
        if is_loop:
            scope.loop = scope
        emit.nodes = block.nodes
        yield scope
        self._outside.give_all_back()
        memory.apply_all_updates()
        scope.is_open = False
        memory.scope, emit.nodes = outer, outer_nodes

    def _undo(self, scope: Scope) -> dict[Storage, Value]:
        """Puts the outer storages back as they were, and gives what the block left in each."""
        left = {storage: storage.base for storage in scope.entry_bases}
        for storage, base in scope.entry_bases.items():
            storage.base = base
            storage.generation += 1
        return left

    def _carry_out(self, kept: Node, storage: Storage) -> None:
        output = Value(storage.base.type)
        kept.outputs += (output,)
        self._memory.set_base(storage, output)

    def _if(self, node: Node) -> None:
        state = self._state
        (condition,) = state.current(node.arguments)
        if isinstance(condition, bool):
            taken = node.blocks[not condition]
            self._rewrite(taken.nodes)
            for output, result in zip(node.outputs, taken.outputs, strict=True):
                state.define_as(output, result)
            return
        blocks, left = tuple(Graph() for _ in node.blocks), []
        for old, new in zip(node.blocks, blocks, strict=True):
            with self._inside(new) as scope:
                self._rewrite(old.nodes)
                new.outputs = list(state.current(old.outputs))
            left.append(self._undo(scope))
        kept = state.keep(node, (condition,))
        kept.blocks = blocks
        for storage in {**left[0], **left[1]}:
            for block, bases in zip(blocks, left, strict=True):
                block.outputs.append(bases.get(storage, storage.base))
            self._carry_out(kept, storage)
        for index, output in enumerate(node.outputs):
            first, second = (block.outputs[index] for block in node.blocks)
            if state.tensor(first) and state.tensor(first) is state.tensor(second):
                state.define_as(output, first)
            else:
                state.may_share((output, first, second), node)

    def _loop(self, node: Node) -> None:
        state, old, body = self._state, node.blocks[0], Graph()
        carried = list(zip(node.arguments[2:], old.inputs[1:], old.outputs[1:], strict=True))
        is_same = _passed_through(old, state)
        arguments = state.current(node.arguments)
        with self._inside(body, is_loop=True) as scope:
            body.inputs = [state.define(each) for each in old.inputs]
            for start, inside, _ in carried:
                if inside in is_same and state.tensor(start):
                    state.define_as(inside, start)
                else:
                    state.may_share((start, inside), node)
            self._rewrite(old.nodes)
            body.outputs = list(state.current(old.outputs))
        left = self._undo(scope)
        self._join_trips([(inside, result) for _, inside, result in carried], scope, node)

        kept = state.keep(node, arguments)
        kept.blocks = (body,)
        inputs = {storage.base: Value(storage.base.type) for storage in left}
        _substitute(body, inputs)
        kept.arguments += tuple(inputs)
        body.inputs += inputs.values()
        for storage, base in left.items():
            body.outputs.append(inputs.get(base, base))
            self._carry_out(kept, storage)
        for output, (start, inside, result) in zip(node.outputs, carried, strict=True):
            if state.tensor(start) and state.tensor(inside) is state.tensor(start):
                state.define_as(output, start)
            else:
                state.may_share((output, inside, result), node)

    def _join_trips(self, carried: list[tuple[Value, Argument]], body: Scope, loop: Node) -> None:
        """A trip's results are the next trip's inputs, so they may share what it writes to."""
        state, entering = self._state, []
        for inside, result in carried:
            tensor = state.tensor(inside)
            if tensor and tensor is not state.tensor(result):
                entering.append(tensor.view.storage)
                state.may_share((inside, result), loop)
        for written in (*entering, *body.entry_bases):
            if not written.last_write or not written.sharers:
                continue
            for other in entering:
                if (
                    other is not written
                    and other.sharers is written.sharers
                    and other in body.reads
                ):
                    raise in_doubt(written.sharers.describe(written.last_write))
            if written in entering:
                self._memory.doubt_sharers(written, written.last_write)
        for storage in body.reads:
            # What one trip leaves in doubt, the next one reads.
            if storage.scope.is_open:
                storage.check()
                if outer_loop := self._memory.scope.loop:
                    outer_loop.reads[storage] = None

    def _function(self, node: Node) -> None:
        """The body of `map` or `while_loop` sees only its own inputs, as a whole graph does."""
        state = self._state
        blocks = tuple(Graph() for _ in node.blocks)
        for old, new in zip(node.blocks, blocks, strict=True):
            with self._inside(new):
                for each in old.inputs:
                    new.inputs.append(state.define(each))
                    self._outside.borrow(each, new.inputs[-1], f"the input {each.name}")
                self._rewrite(old.nodes)
                new.outputs = list(state.current(old.outputs))
        state.keep(node).blocks = blocks


def _passed_through(body: Graph, state: State) -> set[Value]:
    """The carried tensors that every trip gives back, perhaps after writing to them."""
    origins: dict[Value, Value] = {}
    for node in body.nodes:
        schema = state.schemas.get(node.operator)
        if schema and schema.written == (0,) and len(node.outputs) == 1:
            target = node.arguments[0]
            if isinstance(target, Value) and schema.results[0].is_aliased:
                origins[node.outputs[0]] = origins.get(target, target)
    return {
        inside
        for inside, result in zip(body.inputs[1:], body.outputs[1:], strict=True)
        if isinstance(result, Value) and origins.get(result, result) is inside
    }


def _substitute(body: Graph, changes: dict[Value, Value]) -> None:
    if not changes:
        return

    def change(value: Value) -> Value:
        return changes.get(value, value)

    for node in body.walk():
        node.arguments = map_values(node.arguments, change)
    for block in (body, *(block for node in body.walk() for block in node.blocks)):
        block.outputs = list(map_values(block.outputs, change))
