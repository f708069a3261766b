"""The nodes for one call of an operator, with the meaning that it has in this file."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from selective.catalog.release import Release
from selective.core.bytecode import Contents
from selective.graph.builder import Builder
from selective.graph.ir import IF, Argument, Node, Type
from selective.graph.lifting.older_arguments import todays_arguments
from selective.graph.lifting.older_steps import TRUNCATING, OldCall, old_division
from selective.graph.schemas import Schema


class Unliftable(Exception):
    """The message says why."""

    def __init__(self, reason: str, *, is_malformed: bool = False) -> None:
        super().__init__(reason)
        self.is_malformed = is_malformed
        """Whether the interpreter would go astray in it too."""


class Calls:
    """Raises `LookupError` for a call that has too few arguments."""

    def __init__(self, builder: Builder, code: Contents, release: Release) -> None:
        self._builder, self._schemas, self._release = builder, builder.schemas, release
        self._older = release.older_calls.by_era[code.era] if code.era else {}
        self._upgraded = {
            each.operator
            for each in release.catalog.upgraders
            if each.min_version <= code.operator_version <= each.max_version
        }
        self.nodes: dict[int, Node] = {}
        self.checks: dict[int, list[Node]] = {}

    def upgraded_by(self, position: int) -> str:
        """A model that was saved again after loading calls PyTorch's upgraders itself."""
        return self._release.older_calls.upgraders[position]

    def arity(self, name: str, *, is_upgrader: bool = False) -> int:
        """For a call whose arguments the file does not count."""
        if not (schema := self._schemas.get(name)):
            raise Unliftable(f"it calls {name}, whose schema is not known")
        if older := self._older.get(name):
            return len(schema.parameters) - len(older.gained) + len(older.lost)
        # Its upgrader takes the old arguments. The others that have one have not gained any.
        has_gained = name.startswith("aten::gelu") and (is_upgrader or name in self._upgraded)
        return len(schema.parameters) - has_gained

    def add(
        self, place: int, name: str, given: Sequence[Argument], *, is_upgrader: bool
    ) -> Sequence[Argument]:
        schema, older = self._schemas[name], self._older.get(name)
        is_upgraded = is_upgrader or name in self._upgraded
        if is_upgraded:
            older = self._release.older_calls.by_era["1.11"].get(name, older)
        if older and older.is_refused:
            raise Unliftable(f"it calls {name} {older.problem}")
        # A file that was backported can have today's arguments.
        if older and len(given) <= len(schema.parameters) - len(older.gained) + len(older.lost):
            arguments = todays_arguments(self._builder, schema, older, given)
            call = OldCall(self._builder, name, older, arguments, self._node)
            self.nodes[place], self.checks[place] = call.add(), call.checks
            return self.nodes[place].outputs
        if is_upgraded and name in TRUNCATING:
            results = old_division(self._builder, name, given)
            choice = self._builder.graph.nodes[-1]
            assert choice.operator == IF
            self.nodes[place] = choice.blocks[0].nodes[-1]
            return results
        self.nodes[place] = self._node(name, _with_defaults(schema, given))
        return self.nodes[place].outputs

    def _node(self, name: str, arguments: Sequence[Argument]) -> Node:
        schema = self._schemas[name]
        self._builder.node(name, arguments, _result_types(schema))
        node = self._builder.graph.nodes[-1]
        if (surplus := len(arguments) - len(schema.parameters)) > 0 and not schema.is_variadic:
            known = self._release.limits.newer_arguments.get(name) if surplus == 1 else None
            node.surplus = (known or "an argument of a newer PyTorch",) * surplus
        return node


def _with_defaults(schema: Schema, given: Sequence[Argument]) -> Sequence[Argument]:
    """Defaults go between the given arguments and those that results are written to."""
    if len(given) >= len(schema.parameters):
        return given
    outs = sum(each.is_out for each in schema.parameters)
    left_out = slice(len(given) - outs, len(schema.parameters) - outs)
    if left_out.start < 0 or any(each.default is None for each in schema.parameters[left_out]):
        raise IndexError(len(given))
    return (*given[: left_out.start], *schema.defaults[left_out], *given[left_out.start :])


@cache
def _result_types(schema: Schema) -> tuple[Type, ...]:
    return tuple(Type(each.type.replace("SymInt", "int")) for each in schema.results)
