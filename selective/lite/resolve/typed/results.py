"""The dtypes and ranks of the tensors that a call returns, by the operator's rule."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from selective.catalog.dtype_rules import DtypeRules, Rule
from selective.core import promotion
from selective.core.dtypes import DTYPES
from selective.core.promotion import DEFAULT_DTYPES, REAL_OF, is_integer
from selective.core.signatures import Parameter
from selective.graph.schemas import Schema
from selective.lite.resolve.typed.values import (
    NONE,
    NOTHING,
    RANKS,
    Value,
    constants,
    containers,
    dtypes_in,
    joined,
    scalars,
    tensor_kinds,
    tensors,
)
from selective.lite.resolve.typed.widening import unlisted_results

ALL_DTYPES = frozenset(dtype.name for dtype in DTYPES)
_PROMOTING = ("promoted", "floating", "compared")
# They scale or choose, and have no say in the dtype.
_NOT_OPERANDS = ("alpha", "beta", "value", "condition", "attn_mask", "bias")
_NUMBER_AS_IT_IS = DEFAULT_DTYPES | {"float": "Double", "complex": "ComplexDouble"}


@dataclass(frozen=True)
class Call:
    schema: Schema
    arguments: Mapping[str, Value]

    def of_type(self, *types: str) -> Value:
        named = (each for each in self.schema.parameters if each.type.rstrip("?") in types)
        return joined(self.arguments[each.name] for each in named)

    def inputs(self, *, operands_only: bool = False) -> Iterator[Value]:
        """The arguments that may be tensors."""
        for each in self.schema.parameters:
            is_skipped = each.is_out or (operands_only and each.name in _NOT_OPERANDS)
            if each.type.startswith("Tensor") and not is_skipped:
                yield self.arguments[each.name]


class Inferred(NamedTuple):
    results: list[Value]
    """For each result, the tensors that it may be or hold."""
    computed_in: frozenset[str]


def infer(call: Call, rule: Rule | None, rules: DtypeRules, *, knows_ranks: bool) -> Inferred:
    schema, ways = call.schema, rule.results if rule else ()
    given = dtypes_in(joined(call.arguments.values()))
    asked, may_not_ask = _asked_dtypes(call)
    written = dtypes_in(joined(call.arguments[p.name] for p in schema.parameters if p.is_written))
    ranks = _ranks(call, rule.rank) if rule and knows_ranks else RANKS

    def result(place: int, declared: Parameter) -> Value:
        if declared.is_written and declared.type == "Tensor":
            return tensors(written, ranks)
        if "Tensor" not in declared.type and "__torch__" not in declared.type:
            return NOTHING
        if place >= len(ways):
            made = unlisted_results(rules, schema.name, given | asked | _promoted(call))
            # Some kernels return an undefined tensor, which the interpreter takes for None.
            return tensors(made) | {NONE}
        ruled = {dtype for way in ways[place].split("|") for dtype in _dtypes(call, way)}
        if place == 0:
            ruled = ruled | asked if may_not_ask else set(asked)
        return tensors(ruled | {REAL_OF[each] for each in ruled & REAL_OF.keys()}, ranks)

    results = [result(place, declared) for place, declared in enumerate(schema.results)]
    way = ways[0].partition("|")[0] if ways else ""
    if way in _PROMOTING:
        # The operands themselves are only converted.
        given = written | _promoted(call)
    elif way == "agreeing" and (agreed := _dtypes(call, way)):
        others = (call.arguments.get(name, NOTHING) for name in _NOT_OPERANDS)
        given = dtypes_in(joined(others)) | agreed
    if results and way not in (*ALL_DTYPES, "compared"):
        given |= dtypes_in(results[0])
    return Inferred(results, given | asked)


def _asked_dtypes(call: Call) -> tuple[frozenset[str], bool]:
    """What a `dtype` argument may ask for, and whether it may be absent."""
    names = [
        each.name
        for each in call.schema.parameters
        if each.type.startswith("ScalarType") or each.name == "dtype"
    ]
    numbers = constants(joined(call.arguments[name] for name in names))
    if numbers is None:
        return ALL_DTYPES, True
    asked = frozenset(dtype.name for dtype in DTYPES if dtype.number in numbers)
    return asked, not names or None in numbers


def _promoted(call: Call) -> set[str]:
    operands: list[set[promotion.Operand]] = []
    for each in call.schema.parameters:
        if each.is_out or each.name in _NOT_OPERANDS:
            continue
        value, choices = call.arguments[each.name], set()
        if each.type.startswith("Tensor"):
            choices = {
                (promotion.WITH_DIMENSIONS if rank else promotion.WITHOUT_DIMENSIONS, dtype)
                for dtype, rank in tensor_kinds(value)
            }
        elif each.type in ("Scalar", "Scalar?"):
            kinds = {scalar.kind for scalar in scalars(value)} & DEFAULT_DTYPES.keys()
            choices = {(promotion.NUMBER, DEFAULT_DTYPES[kind]) for kind in kinds}
        absent = {(promotion.NUMBER, "")} if each.type.endswith("?") else set()
        if choices:
            operands.append(choices | absent)
            # A list's items promote each other, and no dtype takes more than three to arise.
            operands += [choices | {(promotion.NUMBER, "")}] * 2 * ("[]" in each.type)
    return promotion.result_types(operands)


def _dtypes(call: Call, way: str) -> set[str]:
    inputs = list(call.inputs())
    match way:
        case "same":
            return set(dtypes_in(inputs[0])) if inputs else set()
        case "last":
            return set(dtypes_in(inputs[-1])) if inputs else set()
        case "agreeing":
            present = filter(None, map(dtypes_in, call.inputs(operands_only=True)))
            return set(ALL_DTYPES.intersection(*present))
        case "promoted":
            return _promoted(call)
        case "floating":
            return {"Float" if is_integer(each) else each for each in _promoted(call)}
        case "summed":
            return {"Long" if is_integer(each) else each for each in _dtypes(call, "same")}
        case "compared":
            return {"Bool"}
        case "truth":
            return {"Byte" if each == "Byte" else "Bool" for each in _dtypes(call, "same")}
        case "default":
            return {"Float"}
        case "numbers" | "exact_numbers":
            dtypes = DEFAULT_DTYPES if way == "numbers" else _NUMBER_AS_IT_IS
            data = call.of_type("Scalar", "t[]") or call.arguments[call.schema.parameters[0].name]
            # An empty list gives the default dtype.
            kinds = {each.kind for each in scalars(data)} & dtypes.keys() or {"float"}
            return {dtypes[kind] for kind in kinds} | dtypes_in(data)
    return {way}


def _ranks(call: Call, way: str) -> set[int]:
    """A superset is always safe. What matters is whether a tensor may have no dimensions."""
    inputs = call.inputs(operands_only=way == "product")
    ranks = [{kind.rank for kind in tensor_kinds(each)} for each in inputs]
    ranks = [each for each in ranks if each] or [set(RANKS)]
    highest = {RANKS[-1]} & ranks[0]
    match way:
        case "same":
            return ranks[0]
        case "broadcast":
            # An optional argument may be absent.
            are_present = not any(map(scalars, call.inputs()))
            least = max(map(min, ranks)) if are_present else min(ranks[0])
            return {rank for each in ranks for rank in each if rank >= least}
        case "product":
            pairs = list(product(ranks[0], ranks[-1]))
            return {max(a, b) - less for a, b in pairs for less in (0, 1) if max(a, b) >= less}
        case "more":
            return {rank + 1 for rank in ranks[0]}
        case "fewer":
            return {max(rank - 1, 0) for rank in ranks[0]} | highest
        case "listed":
            sizes = call.of_type("SymInt[]", "int[]")
            lists = [each.slots for each in containers(sizes)]
            if lists and None not in lists:
                return {len(slots or ()) for slots in lists}
        case "none":
            return {0}
        case "some":
            return set(RANKS[1:])
    return set(RANKS)
