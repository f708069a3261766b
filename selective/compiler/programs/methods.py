"""One method from its programs: it checks its inputs, and runs the program that takes them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, takewhile

from selective.compiler.programs.arguments import leaf_type
from selective.compiler.programs.checking import all_hold, require_all
from selective.compiler.programs.conditions import Condition, conditions_of
from selective.compiler.programs.nesting import declared, packed, unpacked
from selective.core.errors import InputError
from selective.graph.aliasing import Aliasing
from selective.graph.builder import Builder
from selective.graph.ir import Argument, Graph, Literal, Type, Value, type_of
from selective.graph.module import Method, Stored
from selective.graph.schemas import Schemas
from selective.read.pt2.programs import ExportedProgram
from selective.read.pt2.trees import LEAF

CLASS_NAME = "__torch__.Model"


def with_updates(program: ExportedProgram, schemas: Schemas) -> ExportedProgram:
    """A functional program only returns what it means to write. This one writes it."""
    if not program.updates:
        return program
    old, targets = program.graph, tuple(target for target, _ in program.updates)
    builder, aliasing = Builder(schemas, Graph(old.inputs, list(old.nodes))), Aliasing(old, schemas)
    places = [place for _, place in program.updates]
    # As when two buffers swap: what is read after the first write must not be changed by it.
    values = [
        builder.call("aten::clone", each, of=type_of(each))
        if aliasing.may_share(each, targets)
        else each
        for each in (old.outputs[place] for place in places)
    ]
    for target, value in zip(targets, values, strict=True):
        builder.call("aten::copy_", target, value, of=type_of(target))
    builder.graph.outputs = [each for at, each in enumerate(old.outputs) if at not in places]
    return replace(program, graph=builder.graph, updates=())


def method_of(
    name: str, programs: Sequence[ExportedProgram], schemas: Schemas, *, has_exact_ranges: bool
) -> Method:
    """An input that no program takes gets the first one's error."""
    first = programs[0]
    if any(list(each.arguments.items()) != list(first.arguments.items()) for each in programs):
        raise InputError(f"the programs of {name} do not take the same arguments")
    builder = Builder(schemas, Graph([Value(Type(CLASS_NAME), "self")]))
    types = map(_leaf_type, zip(*(each.leaves for each in programs), strict=True))
    leaves: list[Value] = []
    for argument, tree in first.arguments.items():
        own = list(islice(types, tree.leaf_count))
        builder.graph.inputs.append(value := Value(declared(tree, own), argument))
        leaves += unpacked(builder, value, tree, argument, own)

    conditions = [conditions_of(each, has_exact_ranges=has_exact_ranges) for each in programs]
    shared = set.intersection(*map(set, conditions))
    require_all(builder, (each for each in conditions[0] if each in shared), leaves)
    cases = [
        (program, [each for each in own if each not in shared])
        for program, own in zip(programs, conditions, strict=True)
    ]
    builder.graph.outputs.append(_dispatch(builder, cases, leaves))
    return Method(name, builder.graph, _defaults(programs))


def _leaf_type(alternatives: Sequence[Argument]) -> Type:
    types = set(map(type_of, alternatives))
    if len(types) == 1 and isinstance(alternatives[0], Value):
        return types.pop()
    return Type(leaf_type(alternatives))


def _dispatch(
    builder: Builder, cases: list[tuple[ExportedProgram, list[Condition]]], leaves: list[Value]
) -> Argument:
    *others, (program, conditions) = cases

    def run() -> Argument:
        pairs = zip(leaves, program.leaves, strict=True)
        operands = [_as_seen_by(builder, *pair) for pair in pairs if isinstance(pair[1], Value)]
        return packed(builder, program.result, iter(builder.inline(program.graph, operands)))

    if not others:
        require_all(builder, conditions, leaves)
        return run()
    is_taken = all_hold(builder, conditions, leaves)
    return builder.choose(is_taken, run, lambda: _dispatch(builder, others, leaves))


def _as_seen_by(builder: Builder, leaf: Value, own: Argument) -> Value:
    """With the dtype and the sizes that one of several programs has checked."""
    of = type_of(own)
    return leaf if leaf.type == of else builder.call("prim::unchecked_cast", leaf, of=of)


def _defaults(programs: Sequence[ExportedProgram]) -> tuple[Stored, ...]:
    """The last arguments can be left out if the first program fixes them."""

    def plain_arguments() -> Iterator[Argument]:
        leaves = iter(programs[0].leaves)
        for tree in programs[0].arguments.values():
            own = tuple(islice(leaves, tree.leaf_count))
            yield own[0] if tree.kind == LEAF else own

    def is_constant(each: Argument) -> bool:
        return not isinstance(each, Value | tuple)

    fixed = list(takewhile(is_constant, reversed(list(plain_arguments()))))
    return tuple(each for each in reversed(fixed) if not isinstance(each, Value | Literal | tuple))
