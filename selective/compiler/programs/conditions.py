"""What a program asks of its inputs. Its graph is right only for inputs that meet all of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from selective.compiler.programs.arguments import leaf_names, leaf_paths
from selective.compiler.programs.expressions import (
    Expression,
    Leaf,
    Unknown,
    as_line,
    call,
    describe,
    parse_expression,
    substituted,
    unknowns_in,
)
from selective.core.dtypes import parse_dtype
from selective.core.errors import InputError
from selective.graph.ir import Size, Symbol, Value
from selective.read.pt2.programs import ExportedProgram
from selective.read.pt2.trees import Key

_Ranges = dict[Expression, tuple[int | None, int | None]]


@dataclass(frozen=True)
class Condition:
    test: Expression
    message: tuple[Expression, ...]
    """Its text, in parts. Those that are not strings are computed."""


def conditions_of(program: ExportedProgram, *, has_exact_ranges: bool) -> list[Condition]:
    """In an order in which they can be tested: a rank comes before the sizes.

    Export starts a range at 2 because it assumes that of every size, and PyTorch lets a size of 1
    through all the same. So do we, unless `has_exact_ranges`.
    """
    names = leaf_names(program)
    sizes = list(_sizes(program))
    known = _solved(sizes)
    ranges = {parse_expression(text): limits for text, limits in program.ranges.items()}
    conditions = [
        *_kinds(program, names),
        *_equalities(sizes, known, names),
        *_upper_bounds(ranges, known, names),
        *(_guard(text, program, names) for text in program.guards),
        *_lower_bounds(ranges, known, names, has_exact_ranges),
    ]
    return list({each.test: each for each in conditions}.values())


def _kinds(program: ExportedProgram, names: Sequence[str]) -> Iterator[Condition]:
    for place, given in enumerate(program.leaves):
        leaf, name = Leaf(place), f"`{names[place]}`"
        if not isinstance(given, Value):
            assert isinstance(given, int | float | str | None)
            is_nan = given != given
            test = call("ne", leaf, leaf) if is_nan else call("eq", leaf, given)
            yield Condition(test, (f"{name} must be {given!r}, as it was at export",))
        elif given.type.dtype and given.type.shape is not None:
            dtype, rank = parse_dtype(given.type.dtype), len(given.type.shape)
            yield Condition(
                call("eq", call("dtype", leaf), dtype.number),
                (f"{name} must have dtype {dtype.python}",),
            )
            noun = "dimension" if rank == 1 else "dimensions"
            yield Condition(
                call("eq", call("dim", leaf), rank),
                (f"{name} must have {rank} {noun}, and has ", call("dim", leaf)),
            )


def _sizes(program: ExportedProgram) -> Iterator[tuple[Expression, Expression]]:
    """Each size and integer among the inputs, with what the program takes it to be."""

    def expression(size: Size) -> Expression:
        return parse_expression(size.expression) if isinstance(size, Symbol) else size

    for place, given in enumerate(program.leaves):
        if isinstance(given, Value):
            if given in program.numbers:
                yield Leaf(place), expression(program.numbers[given])
            for dim, size in enumerate(given.type.shape or ()):
                yield call("size", Leaf(place), dim), expression(size)


def _solved(sizes: list[tuple[Expression, Expression]]) -> dict[Unknown, Expression]:
    """Each symbol in terms of the inputs. One may appear only in a size such as `2*s0 + 1`."""
    known: dict[Unknown, Expression] = {}
    for actual, wanted in sizes:
        if isinstance(wanted, Unknown):
            known.setdefault(wanted, actual)
    for actual, wanted in sizes:
        unknowns, line = set(unknowns_in(wanted)), as_line(wanted)
        if len(unknowns) == 1 and line and line[0]:
            slope, intercept = line
            rest = call("sub", actual, intercept) if intercept else actual
            known.setdefault(unknowns.pop(), rest if slope == 1 else call("floordiv", rest, slope))
    return known


def _equalities(
    sizes: list[tuple[Expression, Expression]],
    known: dict[Unknown, Expression],
    names: Sequence[str],
) -> Iterator[Condition]:
    for actual, wanted in sizes:
        subject = describe(actual, names)
        if not known.keys() >= set(unknowns_in(wanted)):
            raise InputError(
                f"{subject} is an expression of sizes that the inputs do not have",
                hint="Export the program with a Dim of its own for that size.",
            )
        test = call("eq", actual, value := substituted(wanted, known))
        if isinstance(value, int):
            yield Condition(test, (f"{subject} must be {value}, and is ", actual))
        elif value != actual:
            start = f"{subject} must equal {describe(value, names)}, which is "
            yield Condition(test, (start, value, ", and is ", actual))


def _bounded(
    ranges: _Ranges, known: dict[Unknown, Expression]
) -> Iterator[tuple[Expression, int | None, int | None]]:
    """The graph itself checks the sizes that depend on values."""
    for expression, (least, most) in ranges.items():
        if known.keys() >= set(unknowns_in(expression)):
            yield substituted(expression, known), least, most


def _upper_bounds(
    ranges: _Ranges, known: dict[Unknown, Expression], names: Sequence[str]
) -> Iterator[Condition]:
    for size, _, most in _bounded(ranges, known):
        if most is not None and most < 2**63 - 2:
            start = f"{describe(size, names)} must be at most {most:d}, and is "
            yield Condition(call("le", size, most), (start, size))


def _lower_bounds(
    ranges: _Ranges, known: dict[Unknown, Expression], names: Sequence[str], is_exact: bool
) -> Iterator[Condition]:
    for size, least, _ in _bounded(ranges, known):
        least = 1 if least == 2 and not is_exact else least
        is_sure = least == 0 and getattr(size, "function", None) == "size"
        if least is not None and not is_sure:
            start = f"{describe(size, names)} must be at least {least:d}, and is "
            yield Condition(call("le", least, size), (start, size))


def _guard(text: str, program: ExportedProgram, names: Sequence[str]) -> Condition:
    paths = leaf_paths(program)

    def find_leaf(keys: Sequence[Key]) -> Leaf:
        if len(keys) == 2 and keys[0] == "flat_args":
            return Leaf(range(len(paths))[int(keys[1])])
        spellings = [keys]
        if len(keys) > 1:
            # The items of *args and **kwargs are arguments of their own.
            spellings += [[f"{keys[0]}_{keys[1]}", *keys[2:]], keys[1:]]
        for spelling in spellings:
            for place, path in enumerate(paths):
                if len(path) == len(spelling) and all(map(tuple.__contains__, path, spelling)):
                    return Leaf(place)
        raise KeyError(keys)

    try:
        test = parse_expression(text, find_leaf)
        if any(unknowns_in(test)):
            raise ValueError(text)
    except (ValueError, LookupError):
        raise InputError(
            f"the program holds only while {text:.300}, which cannot be checked when it runs",
            hint="Export it with those sizes fixed.",
        ) from None
    return Condition(test, (f"{describe(test, names)} must hold",))
