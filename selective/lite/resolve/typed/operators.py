"""What one call of an operator may return, and a record of what each operator was given."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from selective.catalog.dtype_rules import DtypeRules
from selective.core.promotion import REAL_OF, is_integer
from selective.core.signatures import Parameter
from selective.graph.ir import Node
from selective.graph.schemas import Schema, Schemas
from selective.lite.resolve.typed.evaluated import EVALUATED
from selective.lite.resolve.typed.results import ALL_DTYPES, Call, infer
from selective.lite.resolve.typed.values import (
    ANY_ARGUMENT,
    ANY_BOOL,
    NONE,
    NOTHING,
    SCALAR_KINDS,
    Heap,
    Scalar,
    Value,
    containers,
    dtypes_in,
    flattened,
    joined,
    one,
    scalars,
    tensors,
)
from selective.lite.resolve.typed.widening import unlisted_results

T = TypeVar("T")
SURPLUS = "..."
_ANY_NUMBER = frozenset(Scalar(kind) for kind in ("int", "float")) | ANY_BOOL
_PLAIN_RESULTS: Mapping[str, Value] = {
    **{kind: one(Scalar(kind)) for kind in SCALAR_KINDS},
    **dict.fromkeys(("SymInt", "ScalarType", "Layout", "QScheme"), one(Scalar("int"))),
    "bool": ANY_BOOL,
    "Scalar": _ANY_NUMBER,
    "Generator": one(Scalar("Generator")),
}
_RESHAPING = tuple(
    f"aten::{name}_"
    for name in ("squeeze", "unsqueeze", "resize", "resize_as", "set", "as_strided")
)
_ANYTHING = tensors(ALL_DTYPES) | ANY_ARGUMENT | joined(_PLAIN_RESULTS.values())
_CUSTOM_CODE = "the place where the user's own code keeps things"
_NATIVE_CLASS = "__torch__.torch.classes."
_LIST = re.compile(r"\[\d*\]$")


class Lost(Exception):
    """The code cannot be followed. The message says why."""


@dataclass
class Usage:
    """All the calls of one operator that can happen."""

    dtypes: set[str] = field(default_factory=set)
    """Those that its kernel is given, after any promotion."""
    arguments: defaultdict[str, Value] = field(default_factory=lambda: defaultdict(frozenset))
    """By name. Those beyond the schema's are `SURPLUS` and their place among the given ones."""


class Operators:
    def __init__(
        self, schemas: Schemas, rules: DtypeRules, roots: Collection[str], custom: Collection[str]
    ) -> None:
        """`custom` are the names of the user's own operators and classes."""
        self._schemas, self._rules, self._custom = schemas, rules, custom
        self.heap = Heap()
        # Reshaping a tensor in place reshapes it under every name that it has.
        self.knows_ranks = not custom and not any(map(self._reshapes, roots))
        self.usages: defaultdict[str, Usage] = defaultdict(Usage)
        self.calls: dict[Node, Mapping[str, Value]] = {}
        """The arguments at each place that is reached."""
        self.dtypes: set[str] = set()
        """Of every tensor that any operator takes or returns."""

    def call(self, site: Node, name: str, given: Sequence[Value]) -> Sequence[Value]:
        usage, self.calls[site] = self.usages[name], {}
        if name in self._custom:
            return [self._call_custom(joined(given))] * len(site.outputs)
        if name in EVALUATED:
            try:
                return [EVALUATED[name](*given)]
            except TypeError as error:
                raise Lost(f"{name} is given {len(given)} arguments") from error
        if name == "prim::tolist":
            return [one(self.heap.nesting(site, self._numbers(joined(given))))]
        schema = self._schema(name)
        if len(given) < len(schema.parameters):
            raise Lost(f"{name} is given {len(given)} arguments")
        call = Call(schema, named_arguments(schema, given))
        inferred = infer(call, self._rules.of(name), self._rules, knows_ranks=self.knows_ranks)
        everything = joined(given)
        usage.dtypes |= inferred.computed_in
        self.calls[site] = call.arguments
        for key, value in call.arguments.items():
            usage.arguments[key] |= value
        # A number becomes a tensor on its way into most kernels.
        numbers = {each.kind for each in scalars(call.of_type("Scalar"))} & {"bool", "complex"}
        self.dtypes |= dtypes_in(everything.union(*inferred.results))
        self.dtypes |= {"Bool" if kind == "bool" else "ComplexDouble" for kind in numbers}

        for parameter in schema.parameters:
            if parameter.is_written:
                self._write(call.arguments[parameter.name], parameter, everything)
        return [
            self._result((site, place), result.type, made, everything)
            for place, (result, made) in enumerate(
                zip(schema.results, inferred.results, strict=True)
            )
        ]

    def call_native_method(self, arguments: Value) -> Value:
        """The tensors that a method of one of PyTorch's own classes may return."""
        if self._custom:
            # Nothing says whose object an operator has returned.
            return self._call_custom(arguments)
        made = unlisted_results(self._rules, "", dtypes_in(arguments))
        self.dtypes |= made
        return tensors(made)

    def _call_custom(self, given: Value) -> Value:
        """It may keep what it is given, and then or later return that or put anything in it."""
        held = self.heap.nesting(_CUSTOM_CODE, _ANYTHING | given)
        anything = flattened(one(held))
        for container in containers(anything):
            if container.type_name and not container.type_name.startswith(_NATIVE_CLASS):
                raise Lost("custom code is given one of its objects, and may call its methods")
            self.heap.add(container, anything)
        self.dtypes |= ALL_DTYPES
        return anything

    def _reshapes(self, name: str) -> bool:
        schema = self._schemas.get(name)
        has_out = schema is not None and any(each.is_out for each in schema.parameters)
        return has_out or name.partition(".")[0] in _RESHAPING

    def _schema(self, name: str) -> Schema:
        if name == "aten::set_data":
            raise Lost("it replaces a tensor's data, and so perhaps its dtype")
        if schema := self._schemas.get(name):
            return schema
        raise Lost(f"it calls {name}, whose schema is not known")

    def _write(self, target: Value, parameter: Parameter, given: Value) -> None:
        """Writing to a list or a dict can put there any argument, or anything that one holds."""
        others = flattened(given - target) if parameter.type != "Tensor" else NOTHING
        for container in containers(target):
            self.heap.add(container, others)

    def _result(self, site: object, type_name: str, made: Value, given: Value) -> Value:
        """`made` are the tensors that it may be or hold."""
        if type_name.endswith("?"):
            return self._result(site, type_name[:-1], made, given) | {NONE}
        if type_name == "Tensor":
            return made
        if type_name == "Scalar":
            return self._numbers(given)
        if type_name in _PLAIN_RESULTS:
            return _PLAIN_RESULTS[type_name]
        inner = _LIST.sub("", type_name)
        if inner == "Tensor" or inner in _PLAIN_RESULTS:
            items = self._result(site, inner, made, given)
            return one(self.heap.holding(site, items))
        # A type variable or a class: any argument, any part of one, or a container of those.
        parts = flattened(given) | made
        if type_name not in ("t", "t[]"):
            parts |= ANY_ARGUMENT
        container = self.heap.nesting(site, parts)
        return parts | {container}

    def _numbers(self, given: Value) -> Value:
        """Those that may come of reading these tensors, or of arithmetic on these numbers."""
        dtypes = dtypes_in(given)
        if dtypes and not scalars(given) and all(map(is_integer, dtypes)):
            return one(Scalar("int")) | (ANY_BOOL if "Bool" in dtypes else NOTHING)
        has_complex = dtypes & REAL_OF.keys() or any(s.kind == "complex" for s in scalars(given))
        return _ANY_NUMBER | (one(Scalar("complex")) if has_complex else NOTHING)


def named_arguments(schema: Schema, given: Sequence[T]) -> dict[str, T]:
    names = [each.name for each in schema.parameters]
    names += (f"{SURPLUS}{place}" for place in range(len(names), len(given)))
    return dict(zip(names, given, strict=True))
