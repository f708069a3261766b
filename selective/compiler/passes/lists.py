"""A list that nothing changes, or a device, stands in place where an operator takes it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from selective.compiler.passes.dead_code import drop_dead_code
from selective.graph.builder import Builder, rewritten
from selective.graph.ir import LIST, Argument, Graph, Literal, Node
from selective.graph.module import Device, Listed
from selective.graph.schemas import Schemas

_LIST = re.compile(r"(.+)\[\d*\]\??")
_ITEM_TYPES = ("int", "SymInt", "float", "bool", "Tensor", "Tensor?")


def with_lists_in_place(graphs: Sequence[Graph], schemas: Schemas) -> list[Graph]:
    """A constant list may be shared by all the methods of a model."""
    changing = {_identity(each) for graph in graphs for each in _not_only_read(graph, schemas)}
    made: dict[Argument, tuple[Argument, ...]] = {}

    def placed(argument: Argument, wanted: str) -> Argument:
        stored = argument.stored if isinstance(argument, Literal) else None
        if isinstance(stored, Device) and wanted.startswith("Device"):
            return stored.name
        listed = _LIST.fullmatch(wanted)
        if not listed or listed[1] not in _ITEM_TYPES or _identity(argument) in changing:
            return argument
        if isinstance(stored, Listed):
            numbers = tuple(each for each in stored.items if isinstance(each, int | float))
            return numbers if len(numbers) == len(stored.items) else argument
        return made.get(argument, argument)

    def rule(builder: Builder, node: Node) -> Sequence[Argument] | None:
        if node.operator == LIST:
            made[node.outputs[0]] = node.arguments
        if not (schema := schemas.get(node.operator)):
            return None
        known = tuple(map(placed, node.arguments, (each.type for each in schema.parameters)))
        builder.graph.nodes.append(replace(node, arguments=known + node.arguments[len(known) :]))
        return node.outputs

    return [drop_dead_code(rewritten(graph, schemas, rule), schemas) for graph in graphs]


def _identity(argument: Argument) -> int:
    return id(argument.stored if isinstance(argument, Literal) else argument)


def _not_only_read(graph: Graph, schemas: Schemas) -> Iterator[Argument]:
    """The arguments that may be changed, or be given another name under which they are."""
    yield from graph.outputs
    for node in graph.walk():
        yield from (each for block in node.blocks for each in block.outputs)
        schema = schemas.get(node.operator)
        parameters = schema.parameters if schema else ()
        for parameter, argument in zip(parameters, node.arguments, strict=False):
            is_renamed = parameter.is_aliased and node.operator != "aten::__getitem__.t"
            if parameter.is_written or is_renamed or not _LIST.fullmatch(parameter.type):
                yield argument
        yield from node.arguments[len(parameters) :]
