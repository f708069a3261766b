"""All the calls that a model's methods can make, for some dtypes of their arguments."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache

from selective.catalog.release import Release
from selective.core.bytecode import Contents, Function
from selective.core.model import Model
from selective.core.profile import Pairs, grouped
from selective.graph.ir import Node
from selective.graph.schemas import schemas_of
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


def follow_model(model: Model, release: Release, inputs: Pairs | None = None) -> Flow:
    """Raises `Lost`. With no `inputs`, a tensor argument may have any dtype."""
    if inputs is None:
        inputs = frozenset((key, name) for key in tensor_arguments(model) for name in ALL_DTYPES)
    return _follow_some(model, release, [each.name for each in _callable_functions(model)], inputs)


def bundled_dtypes(model: Model, release: Release) -> Pairs:
    """Those of the inputs that the model holds as samples of its own. Raises `Lost`."""
    if not (getters := dict(model.bundled_inputs)):
        return frozenset()
    results = _follow_some(model, release, getters.values(), frozenset()).results
    return frozenset(
        (argument_key(function.name, place), dtype)
        for function in _callable_functions(model)
        if function.name in getters
        for place, _ in enumerate(_declared(function))
        for dtype in dtypes_in(item_at(items(results[getters[function.name]]), place))
    )


def _follow_some(model: Model, release: Release, names: Collection[str], inputs: Pairs) -> Flow:
    if model.code is None:
        raise Lost("its code was not read")
    methods = tuple(each for each in _callable_functions(model) if each.name in names)
    return _follow(model.code, methods, model.operators, inputs, release)


# Findings, the selection and the gate each ask about the same few models.
@lru_cache(maxsize=64)
def _follow(
    code: Contents,
    methods: tuple[Function, ...],
    roots: tuple[str, ...],
    inputs: Pairs,
    release: Release,
) -> Flow:
    operators = Operators(schemas_of(release), release.dtype_rules, roots)
    follower, dtypes = Follower(code, operators, release), grouped(inputs)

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
