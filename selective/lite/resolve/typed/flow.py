"""All the calls that a model's methods can make, for some dtypes of their arguments."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from itertools import product

from selective.catalog.release import Release
from selective.core.bytecode import Function
from selective.core.model import Model
from selective.core.profile import Pairs, grouped
from selective.graph.ir import Node
from selective.graph.lifting.code import LiftedCode
from selective.graph.schemas import schemas_of
from selective.lite.resolve.typed.custom import custom_names
from selective.lite.resolve.typed.follower import Follower
from selective.lite.resolve.typed.operators import Lost, Operators, Usage
from selective.lite.resolve.typed.results import ALL_DTYPES
from selective.lite.resolve.typed.values import (
    ANY_ARGUMENT,
    ANY_BOOL,
    NOTHING,
    Scalar,
    Value,
    dtypes_in,
    item_at,
    items,
    joined,
    one,
    tensors,
)

_PLAIN_ARGUMENTS = {"bool": ANY_BOOL, **{k: one(Scalar(k)) for k in ("int", "float", "str")}}


@dataclass(frozen=True)
class Flow:
    usages: Mapping[str, Usage]
    """By operator. A root that is not here can never run."""
    dtypes: frozenset[str]
    """Of every tensor that the code may handle."""
    results: Mapping[str, Value]
    """By method."""
    calls: Mapping[Node, Mapping[str, Value]]
    """The arguments of each call of the lifted code that can happen."""
    conditions: Mapping[Node, Value]
    """Of each branch and loop that can be reached."""


def argument_key(method: str, place: int) -> str:
    return f"{method}.{place}"


def tensor_arguments(model: Model) -> list[str]:
    """The keys of the arguments through which an app can pass a tensor."""
    return [
        argument_key(function.name, place)
        for function in _callable_functions(model)
        for place, (annotation, _) in enumerate(_declared(function))
        if _may_hold_tensors(annotation)
    ]


class ModelFlows:
    """One model's code, followed at most once for each set of input dtypes."""

    def __init__(self, model: Model, release: Release, *, has_custom_sources: bool = False) -> None:
        self.model, self.release = model, release
        self.custom = custom_names(model, release, has_sources=has_custom_sources)
        self.code = LiftedCode(model.code, release) if model.code else None
        self._flows: dict[tuple[tuple[Function, ...], Pairs], Flow | Lost] = {}

    def with_only(self, smaller: Model) -> ModelFlows:
        """Of the same code, with fewer methods to call."""
        flows = copy(self)
        flows.model = smaller
        return flows

    def flow(self, inputs: Pairs | None = None) -> Flow:
        """Raises `Lost`. With no `inputs`, a tensor argument may have any dtype."""
        if inputs is None:
            inputs = frozenset(product(tensor_arguments(self.model), ALL_DTYPES))
        return self._flow_of(tuple(_callable_functions(self.model)), inputs)

    def bundled_dtypes(self) -> Pairs:
        """Those of the inputs that the model holds as samples of its own. Raises `Lost`."""
        if not (getters := dict(self.model.bundled_inputs)):
            return frozenset()
        functions = _callable_functions(self.model)
        getting = tuple(each for each in functions if each.name in getters.values())
        results = self._flow_of(getting, frozenset()).results
        return frozenset(
            (argument_key(function.name, place), dtype)
            for function in functions
            if function.name in getters
            for place, _ in enumerate(_declared(function))
            for dtype in dtypes_in(item_at(items(results[getters[function.name]]), place))
        )

    def _flow_of(self, methods: tuple[Function, ...], inputs: Pairs) -> Flow:
        if self.code is None:
            raise Lost("its code was not read")
        if (methods, inputs) not in self._flows:
            release = self.release
            operators = Operators(
                schemas_of(release), release.dtype_rules, self.model.operators, self.custom
            )
            try:
                self._flows[methods, inputs] = _follow(self.code, operators, methods, inputs)
            except Lost as reason:
                self._flows[methods, inputs] = reason
        if isinstance(flow := self._flows[methods, inputs], Lost):
            raise flow
        return flow


def _follow(
    code: LiftedCode, operators: Operators, methods: tuple[Function, ...], inputs: Pairs
) -> Flow:
    follower, dtypes = Follower(code, operators), grouped(inputs)

    def argument(method: Function, place: int, annotation: str, default: object) -> Value:
        given = tensors(dtypes.get(argument_key(method.name, place), ()))
        if annotation in _PLAIN_ARGUMENTS or annotation == "Tensor":
            given |= _PLAIN_ARGUMENTS.get(annotation, NOTHING)
        else:
            given |= ANY_ARGUMENT
            given |= {operators.heap.nesting((id(method), place), given)}
        if "__torch__" in annotation or "Any" in annotation:
            # An app cannot make an object, but can pass on one that a method returned.
            given |= joined(map(follower.result_of, methods))
        return given if default is None else given | follower.stored(default)

    follower.follow(
        methods, lambda each: [argument(each, n, *row) for n, row in enumerate(_declared(each))]
    )
    results = {each.name: follower.result_of(each) for each in methods}
    usages, handled = dict(operators.usages), frozenset(operators.dtypes)
    return Flow(usages, handled, results, operators.calls, follower.conditions)


def _callable_functions(model: Model) -> list[Function]:
    names = {method.qualified_name for method in model.methods if method.is_callable}
    functions = model.code.functions if model.code else ()
    return [function for function in functions if function.qualified_name in names]


def _declared(function: Function) -> list[tuple[str, object]]:
    """The type and the default of each argument but `self`."""
    if function.arguments:
        return [(annotation, default) for _, annotation, default in function.arguments[1:]]
    # An old model has no schemas, but each method starts by storing its arguments.
    opcode, _, count = function.instructions[0] if function.instructions else ("", 0, 0)
    return [("Any", None)] * (min(count, 256) - 1 if opcode == "STOREN" else 0)


def _may_hold_tensors(annotation: str) -> bool:
    return any(word in annotation for word in ("Tensor", "Any", "__torch__"))
