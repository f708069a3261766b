"""What no method changes moves out of the state, and stands in the graphs as a constant.

It starts by taking everything for constant, and tries again for as long as the code that is left
shows otherwise. So a write in a branch for training does not count.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from selective.compiler.passes.constants import folded
from selective.compiler.passes.dead_code import drop_dead_code
from selective.compiler.passes.lists import with_lists_in_place
from selective.graph.aliasing import Aliasing
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import GET_ATTR, SET_ATTR, Argument, Graph, Literal, Node, Storage, Weight
from selective.graph.module import Device, Instance, Method, Module, Stored, held_by
from selective.graph.schemas import Schemas
from selective.graph.weights import leaves_of, map_leaves, weights_in

Slot = tuple[Instance, int]
_PLAIN = (bool, int, float, complex, str, type(None))
# It tells `audit` whether a model that decides at run time was saved for training.
_ALWAYS_KEPT = "training"


def frozen(module: Module, schemas: Schemas) -> Module:
    """An attribute that no method reads becomes None."""
    freezer, known = _Freezer(module.root, schemas), -1
    while known != freezer.facts:
        known = freezer.facts
        methods = freezer.attempt(module.methods)
    return replace(module, root=freezer.pruned(module.root), methods=methods)


class _Freezer:
    def __init__(self, root: Instance, schemas: Schemas) -> None:
        self._root, self._schemas = root, schemas
        self._assigned: set[Slot] = set()
        self._unknown: set[Instance] = set()
        """Objects that the code may reach in other ways than by a fixed chain of attributes."""
        self._pinned: set[Storage] = set()
        """Those that stay as they were stored, since they may be written to."""
        self._read: set[Slot] = set()
        self._objects: dict[Argument, Instance] = {}
        self._slots: dict[Instance, list[Stored]] = {}
        self._literals: dict[int, Literal] = {}
        self._pruned: dict[Instance, Instance] = {}
        if root.restored_from:
            self._expose([root])

    @property
    def facts(self) -> int:
        return len(self._assigned) + len(self._unknown) + len(self._pinned)

    def attempt(self, methods: Sequence[Method]) -> tuple[Method, ...]:
        self._read, self._objects = set(), {}
        graphs = [drop_dead_code(self._with_constants(e.graph), self._schemas) for e in methods]
        graphs = with_lists_in_place(graphs, self._schemas)
        for method, graph in zip(methods, graphs, strict=True):
            self._expose(method.defaults)
            self._review(graph)
        return tuple(replace(m, graph=graph) for m, graph in zip(methods, graphs, strict=True))

    def pruned(self, instance: Instance) -> Instance:
        if instance in self._unknown:
            return instance
        if instance not in self._pruned:
            self._pruned[instance] = copy = Instance(instance.class_name)
            for place, (name, value) in enumerate(instance.attributes.items()):
                is_kept = (instance, place) in self._read or name == _ALWAYS_KEPT
                kept = value if is_kept else None
                copy.attributes[name] = self.pruned(kept) if isinstance(kept, Instance) else kept
        return self._pruned[instance]

    def _with_constants(self, graph: Graph) -> Graph:
        if graph.inputs[0].type.name == self._root.class_name and self._root not in self._unknown:
            self._objects[graph.inputs[0]] = self._root
        return rewritten(map_leaves(graph, self._unwrapped), self._schemas, self._rule)

    def _unwrapped(self, each: Argument) -> Argument:
        match each:
            case Literal(Weight() as weight) if weight.storage not in self._pinned:
                return weight
        return each

    def _rule(self, builder: Builder, node: Node) -> Sequence[Argument] | None:
        slot = self._slot(node) if node.operator == GET_ATTR else None
        if slot is None or slot in self._assigned:
            return folded(builder, node)
        value = self._value(slot)
        if isinstance(value, Instance) and not (value.restored_from or value in self._unknown):
            self._objects[node.outputs[0]] = value
        elif isinstance(value, Device):
            return [self._literals.setdefault(id(value), Literal(value))]
        elif isinstance(value, _PLAIN) or (
            isinstance(value, Weight) and value.storage not in self._pinned
        ):
            return [value]
        return None

    def _slot(self, node: Node) -> Slot | None:
        match node.arguments:
            case (owner, int(place), *_) if owner in self._objects:
                if place < len(self._objects[owner].attributes):
                    return self._objects[owner], place
        return None

    def _value(self, slot: Slot) -> Stored:
        instance, place = slot
        if instance not in self._slots:
            self._slots[instance] = list(instance.attributes.values())
        return self._slots[instance][place]

    def _review(self, graph: Graph) -> None:
        """Notes whatever shows that something was wrongly taken for constant."""
        self._expose(
            self._objects[each] for each in self._handed_on(graph) if each in self._objects
        )
        self._expose(each.stored for each in leaves_of(graph) if isinstance(each, Literal))
        aliasing = Aliasing(graph, self._schemas)
        for weight in weights_in(graph):
            if aliasing.is_written(weight) or aliasing.is_seen_outside(weight):
                self._pinned.add(weight.storage)

    def _handed_on(self, graph: Graph) -> Iterator[Argument]:
        """Every argument but an object whose attribute is read or set."""
        yield from graph.outputs
        for node in graph.walk():
            slot = self._slot(node) if node.operator in (GET_ATTR, SET_ATTR) else None
            if slot and node.operator == SET_ATTR:
                self._assigned.add(slot)
            elif slot:
                self._read.add(slot)
                self._expose([] if node.outputs[0] in self._objects else [self._value(slot)])
            yield from node.arguments[bool(slot) :]
            yield from (each for block in node.blocks for each in block.outputs)

    def _expose(self, values: Iterable[object]) -> None:
        for each in held_by(values, skipped=self._unknown):
            if isinstance(each, Instance):
                self._unknown.add(each)
            elif isinstance(each, Weight):
                self._pinned.add(each.storage)
