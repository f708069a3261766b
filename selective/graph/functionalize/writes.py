"""Rewrites in-place and `out=` operators as functional ones."""

from __future__ import annotations

from collections.abc import Iterator

from selective.core.dtypes import parse_dtype
from selective.graph.functionalize.aliases import move_to_new_storage
from selective.graph.functionalize.relations import functional_variant
from selective.graph.functionalize.result_dtypes import gives_bool, may_give_other_dtype
from selective.graph.functionalize.state import State, Tensor
from selective.graph.ir import TENSOR, Argument, Node, Type, Value, values_in
from selective.graph.schemas import Schema, default_value


def rewrite_write(state: State, node: Node, schema: Schema) -> None:
    targets = state.tensors_in(node.arguments[position] for position in schema.written)
    results = list(zip(node.outputs, schema.results, strict=False))
    returned = [output for output, result in results if result.is_aliased]
    own_outputs = [output for output, result in results if not result.is_aliased]
    # An `out=` tensor takes the shape of the result.
    types = [target.view.type for target in targets]
    if len(returned) == len(targets) and schema.parameters[schema.written[0]].is_out:
        types = [output.type for output in returned]

    functional = functional_variant(schema, state.schemas)
    if functional and not _has_absent_target(node, schema):
        own, written = _call(state, node, schema, functional, own_outputs, types)
    else:
        own, written = _write_to_clones(state, node, schema, own_outputs)

    for old, new in zip(own_outputs, own, strict=True):
        state.define(old, new)
    for target, value, of in zip(targets, written, types, strict=True):
        _store(state, target, value, of, node)
    for output, position in zip(returned, _returned_positions(schema), strict=False):
        state.define_as(output, node.arguments[position])


def _has_absent_target(node: Node, schema: Schema) -> bool:
    return any(node.arguments[position] is None for position in schema.written)


def _returned_positions(schema: Schema) -> list[int]:
    outs = [position for position in schema.written if schema.parameters[position].is_out]
    return outs or list(schema.written)


def _call(
    state: State,
    node: Node,
    schema: Schema,
    functional: Schema,
    own_outputs: list[Value],
    types: list[Type],
) -> tuple[tuple[Value, ...], list[Value]]:
    arguments = tuple(_arguments(state, node, schema, functional, types[0]))
    emit = state.emit
    # The functional operator gives its own results, then `out`, then the other written tensors.
    order = sorted(schema.written, key=lambda position: not schema.parameters[position].is_out)
    olds = [each for position in order for each in values_in([node.arguments[position]])]
    in_schema_order = list(values_in(node.arguments[position] for position in schema.written))
    wanted = dict(zip(in_schema_order, types, strict=True))
    casts = [may_give_other_dtype(functional, arguments, wanted[old]) for old in olds]
    results = [TENSOR if cast else wanted[old] for old, cast in zip(olds, casts, strict=True)]

    emit.because(f"replaces {node.describe()}", node.location)
    outputs = emit.node(functional.name, arguments, [*(old.type for old in own_outputs), *results])
    written = dict(zip(olds, outputs[len(own_outputs) :], strict=True))
    for old, cast in zip(olds, casts, strict=True):
        if cast or (gives_bool(functional) and wanted[old].dtype is None):
            written[old] = _cast(state, node, written[old], old, wanted[old])
    return outputs[: len(own_outputs)], [written[old] for old in in_schema_order]


def _arguments(
    state: State, node: Node, schema: Schema, functional: Schema, of: Type
) -> Iterator[Argument]:
    given = {
        each.name: argument
        for each, argument in zip(schema.parameters, node.arguments, strict=True)
        if not each.is_out
    }
    for position, each in enumerate(functional.parameters):
        if each.name in given or (position == 0 and given):
            yield from state.current([given.get(each.name, node.arguments[0])])
        elif each.name == "dtype" and of.dtype:
            yield parse_dtype(of.dtype).number
        else:
            yield default_value(each)


def _cast(state: State, node: Node, value: Value, target: Value, of: Type) -> Value:
    before = state.memory.peek(state.tensors[target].view)
    reason = f"gives the result of {node.describe()} the dtype of the tensor that it writes to"
    state.emit.because(reason, node.location)
    if of.dtype is None:
        return state.emit.call("aten::type_as", value, before, of=of)
    return state.emit.call("aten::_to_copy", value, parse_dtype(of.dtype).number, of=of)


def _write_to_clones(
    state: State, node: Node, schema: Schema, own_outputs: list[Value]
) -> tuple[tuple[Value, ...], list[Value]]:
    state.notes[f"{node.operator} has no functional variant, so it writes to a clone"] = None
    arguments, emit = list(state.current(node.arguments)), state.emit
    emit.because(f"gives {node.describe()} a tensor of its own to write to", node.location)

    def clone(argument: Argument) -> Argument:
        if isinstance(argument, tuple):
            return tuple(map(clone, argument))
        if isinstance(argument, Value):
            return emit.call("aten::clone", argument, of=argument.type)
        return argument

    for position in schema.written:
        arguments[position] = clone(arguments[position])
    emit.because(node.reason, node.location)
    outputs = emit.node(node.operator, tuple(arguments), (old.type for old in node.outputs))
    own = tuple(new for old, new in zip(node.outputs, outputs, strict=True) if old in own_outputs)
    return own, list(values_in(arguments[position] for position in schema.written))


def _store(state: State, target: Tensor, value: Value, of: Type, node: Node) -> None:
    before, after = target.view.type.fixed_shape, of.fixed_shape
    if before is not None and after is not None and before != after:
        move_to_new_storage(state, target, value, of, node)
    state.memory.write(target.view, value, node)
