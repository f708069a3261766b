"""A module from the programs of its methods, which share their weights and their state."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from selective.compiler.programs.methods import CLASS_NAME, method_of, with_updates
from selective.core.errors import InputError
from selective.graph.aliasing import Aliasing
from selective.graph.ir import GET_ATTR, Argument, Graph, Node, Storage, Type, Value, Weight
from selective.graph.module import Instance, Module
from selective.graph.schemas import Schemas
from selective.graph.weights import map_weights, weights_in
from selective.read.pt2.archive import decoding
from selective.read.pt2.programs import ExportedProgram


def module_of(
    methods: Mapping[str, Sequence[ExportedProgram]],
    lower: Callable[[Graph], Graph],
    schemas: Schemas,
    *,
    has_exact_ranges: bool,
) -> Module:
    """`lower` leaves only what the interpreter has in a program's graph."""
    lowered: dict[str, list[ExportedProgram]] = {name: [] for name in methods}
    for name, programs in methods.items():
        for each in programs:
            with decoding(each.where):
                lowered[name].append(with_updates(replace(each, graph=lower(each.graph)), schemas))
    everything = [each for programs in lowered.values() for each in programs]
    state = _state_of([each.graph for each in everything], schemas)
    share = _sharer() if len(everything) > 1 else lambda weight: weight

    made = []
    for name, programs in lowered.items():
        with decoding(programs[0].where):
            method = method_of(name, programs, schemas, has_exact_ranges=has_exact_ranges)
        made.append(replace(method, graph=_with_state(method.graph, state, share)))
    return Module(
        Instance(CLASS_NAME, dict(state)),
        tuple(made),
        {name: file for each in everything for name, file in each.extra_files.items()},
        frozenset(pair for name, each in lowered.items() for pair in _input_dtypes(name, each)),
    )


def _state_of(graphs: Sequence[Graph], schemas: Schemas) -> dict[str, Weight]:
    """The weights that any program writes to, by name."""
    used = [weights_in(graph) for graph in graphs]
    written: set[str] = set()
    for graph, weights in zip(graphs, used, strict=True):
        aliasing = Aliasing(graph, schemas)
        written.update(each.name for each in weights if aliasing.is_written(each))
    state: dict[str, Weight] = {}
    for weights in used:
        storages = {each.storage for each in weights if each.name in written}
        for weight in (each for each in weights if each.storage in storages):
            if state.setdefault(weight.name, weight).type.shape != weight.type.shape:
                raise InputError(f"the methods do not agree on the shape of `{weight.name}`")
    return state


def _with_state(
    graph: Graph, state: Mapping[str, Weight], share: Callable[[Weight], Weight]
) -> Graph:
    places, loads = {name: place for place, name in enumerate(state)}, dict[str, Node]()

    def loaded(weight: Weight) -> Argument:
        if weight.name not in state:
            return share(weight)
        if weight.name not in loads:
            arguments = (graph.inputs[0], places[weight.name])
            loads[weight.name] = Node(GET_ATTR, arguments, (Value(weight.type, weight.name),))
        return loads[weight.name].outputs[0]

    result = map_weights(graph, loaded)
    return Graph(result.inputs, [*loads.values(), *result.nodes], result.outputs)


def _sharer() -> Callable[[Weight], Weight]:
    """Each program has a copy of every weight. This gives one weight for all that are equal."""
    storages: dict[bytes, Storage] = {}
    weights: dict[tuple[Storage, Type], Weight] = {}

    @cache
    def first_like(storage: Storage) -> Storage:
        digest = hashlib.sha256()
        for block in storage.blocks():
            digest.update(block)
        return storages.setdefault(digest.digest(), storage)

    def share(weight: Weight) -> Weight:
        storage = first_like(weight.storage)
        return weights.setdefault((storage, weight.type), replace(weight, storage=storage))

    return share


def _input_dtypes(method: str, programs: Sequence[ExportedProgram]) -> Iterator[tuple[str, str]]:
    for program in programs:
        trees = program.arguments.values()
        places = [place for place, tree in enumerate(trees) for _ in range(tree.leaf_count)]
        for place, leaf in zip(places, program.leaves, strict=True):
            if isinstance(leaf, Value) and leaf.type.dtype:
                yield f"{method}.{place}", leaf.type.dtype
