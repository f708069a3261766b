"""Why one call of an operator fails on any build."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from selective.catalog.limits import Condition
from selective.catalog.recipe import matches
from selective.graph.ir import family_of
from selective.lite.findings.context import Context
from selective.lite.resolve.typed.operators import SURPLUS
from selective.lite.resolve.typed.values import (
    NONE,
    Container,
    Value,
    constants,
    dtypes_in,
    scalars,
    tensor_kinds,
)

Arguments = Mapping[str, Value]
_NEEDS = "needs what no build has:"


class Odds(IntEnum):
    NEVER, MAYBE, SURELY = range(3)


class Obstacle(NamedTuple):
    code: str
    problem: str
    """It follows the operator's name, and starts with its own space or comma."""
    fix: str
    odds: Odds = Odds.SURELY
    is_usual: bool = False


Judge = Callable[[Arguments], Obstacle]


def always_failing(name: str, context: Context) -> Obstacle | None:
    if name not in context.release.catalog.operators:
        return None
    for lack in context.release.limits.lacks.values():
        if matches(name, lack.operators):
            return Obstacle(
                lack.code, f", which {_NEEDS} {lack.what}", lack.fix, is_usual=lack.is_usual
            )
    if _has_no_kernel(name, context):
        problem = ", which has no kernel for dense or quantized tensors on the CPU"
        fix = "Export or trace the model on the CPU, with dense tensors."
        return Obstacle("wrong-device", problem, fix)
    return None


def judges(name: str, given: int, context: Context) -> Iterator[Judge]:
    """One for each way in which the operator may fail, when it is `given` so many arguments."""
    if obstacle := always_failing(name, context):
        yield lambda _: obstacle
        return
    if not (schema := context.schemas.get(name)):
        return
    parameters = {each.name for each in schema.parameters}
    if given > len(parameters) and not schema.is_variadic:
        yield partial(_newer_argument, name, len(parameters), given, context)
    if "device" in parameters and any(each.type == "Tensor" for each in schema.results):
        yield _other_device
    for lack in context.release.limits.lacks.values():
        for each in lack.when:
            named = {key.partition(".")[0] for key in each.arguments}
            if named <= parameters and matches(name, each.operators):
                problem = f" with arguments for which it {_NEEDS} {lack.what}"
                yield partial(
                    _conditional,
                    each,
                    Obstacle(lack.code, problem, lack.fix, is_usual=lack.is_usual),
                )


def _has_no_kernel(name: str, context: Context) -> bool:
    """Or has only a generated one, which calls another form of it that has none."""
    operators = context.release.catalog.operators
    kernels = operators[name].kernels
    if kernels.keys() <= {"BackendSelect"}:
        return True
    if kernels.keys() - {"BackendSelect"} != {"CompositeExplicitAutograd"}:
        return False
    stem = family_of(name).removesuffix("_")
    return any(
        operators[callee].kernels.keys() <= {"BackendSelect"}
        for callee in kernels["CompositeExplicitAutograd"].calls
        if family_of(callee).removesuffix("_") == stem
    )


def _newer_argument(
    name: str, known: int, given: int, context: Context, arguments: Arguments
) -> Obstacle:
    version = context.release.version
    newer = context.release.limits.newer_arguments.get(name)
    if newer and given == known + 1:
        problem = f" with a value for {newer}, an argument that PyTorch {version} lacks"
        odds = odds_of(arguments.get(f"{SURPLUS}{known}"), [None])
        fix = f"Leave {newer} at its default. Neither tracing nor freezing the model avoids it."
        return Obstacle("newer-argument", problem, fix, Odds(Odds.SURELY - odds))
    problem = f" with {given} arguments, where PyTorch {version} takes {known}"
    fix = (
        "Tracing the model avoids it if the last arguments have their defaults."
        f" If not, export it with PyTorch {version}."
    )
    return Obstacle("newer-argument", problem, fix)


def _other_device(arguments: Arguments) -> Obstacle:
    """One that the app passes in is the app's choice."""
    devices = scalars(arguments.get("device", frozenset()))
    named = {each.value for each in devices if isinstance(each.value, str)}
    others = sorted(each for each in named if each.partition(":")[0] != "cpu")
    are_all = all(each.value in others for each in devices)
    problem = f" for the device {' or '.join(others)[:100]}, and a runtime has only the CPU"
    fix = "Take the device from an input, as in `x.device`, or trace the model on the CPU."
    odds = Odds.NEVER if not others else Odds.SURELY if are_all else Odds.MAYBE
    return Obstacle("wrong-device", problem, fix, odds)


def _conditional(condition: Condition, obstacle: Obstacle, arguments: Arguments) -> Obstacle:
    odds = Odds.SURELY
    for key, failing in condition.arguments.items():
        name, _, facet = key.partition(".")
        odds = min(odds, _odds(_possible(arguments.get(name), facet), failing))
    return obstacle._replace(odds=Odds.NEVER if condition.surely and odds < Odds.SURELY else odds)


def odds_of(value: Value | None, wanted: Collection[object]) -> Odds:
    """That an argument is one of these constants. None is an argument of which nothing is known."""
    return _odds(_possible(value, ""), wanted)


def _possible(value: Value | None, facet: str) -> Collection[object] | None:
    """None if it may be anything."""
    if value is None:
        return None
    if facet == "rank":
        return {kind.rank for kind in tensor_kinds(value)}
    if facet == "dtype":
        return dtypes_in(value)
    lists = [atom.slots for atom in value if isinstance(atom, Container)]
    if facet == "length":
        lengths = [*(len(slots or ()) for slots in lists), *[None] * (NONE in value)]
        return None if None in lists else lengths
    # A list or a tensor is none of the constants that it is compared with.
    others = ["another value"] * bool(lists or tensor_kinds(value))
    found = constants(frozenset(atom for atom in value if not isinstance(atom, Container)))
    return None if found is None else [*found, *others]


def _odds(possible: Collection[object] | None, wanted: Collection[object]) -> Odds:
    if possible is None:
        return Odds.MAYBE
    hits = [each in wanted for each in possible]
    return Odds.NEVER if not any(hits) else Odds.SURELY if all(hits) else Odds.MAYBE
