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

_Sizes = list[tuple[Expression, Expression]]
"""Each size and integer among the inputs, with what the program takes it to be."""
_Range = tuple[Expression, int | None, int | None]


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
    ranges = list(_ranges(program, sizes, known, has_exact_ranges))
    conditions = [
        *_kinds(program, names),
        *_equalities(sizes, known, names),
        *_upper_bounds(ranges, names),
        *(_guard(text, program, names) for text in program.guards),
        *_lower_bounds(ranges, names),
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
    def expression(size: Size) -> Expression:
        return parse_expression(size.expression) if isinstance(size, Symbol) else size

    for place, given in enumerate(program.leaves):
        if isinstance(given, Value):
            if given in program.numbers:
                yield Leaf(place), expression(program.numbers[given])
            for dim, size in enumerate(given.type.shape or ()):
                yield call("size", Leaf(place), dim), expression(size)


def _line_of(expression: Expression) -> tuple[Unknown, int, int] | None:
    """Its one symbol, slope and intercept, as for `2*s0 + 1`."""
    unknowns, line = set(unknowns_in(expression)), as_line(expression)
    return (unknowns.pop(), *line) if len(unknowns) == 1 and line and line[0] > 0 else None


def _solved(sizes: _Sizes) -> dict[Unknown, Expression]:
    """Each symbol in terms of the inputs."""
    known: dict[Unknown, Expression] = {}
    for actual, wanted in sorted(sizes, key=lambda pair: not isinstance(pair[1], Unknown)):
        if line := _line_of(wanted):
            symbol, slope, intercept = line
            rest = call("sub", actual, intercept) if intercept else actual
            known.setdefault(symbol, rest if slope == 1 else call("floordiv", rest, slope))
    return known


def _equalities(
    sizes: _Sizes, known: dict[Unknown, Expression], names: Sequence[str]
) -> Iterator[Condition]:
    first: dict[Expression, Expression] = {}
    for actual, wanted in sizes:
        subject, line = describe(actual, names), _line_of(wanted)
        if not known.keys() >= set(unknowns_in(wanted)):
            raise InputError(
                f"{subject} is an expression of sizes that the inputs do not have",
                hint="Export the program with a Dim of its own for that size.",
            )
        value = first.get(wanted) or substituted(wanted, known)
        if isinstance(value, int):
            yield Condition(
                call("eq", actual, value), (f"{subject} must be {value}, and is ", actual)
            )
            continue
        if line and wanted not in first and _solved([(actual, wanted)])[line[0]] == known[line[0]]:
            _, slope, intercept = line
            more = f"{intercept % slope} more than " if intercept % slope else ""
            test = call("eq", call("mod", actual, slope), intercept % slope)
            if slope > 1:
                start = f"{subject} must be {more}a multiple of {slope}, and is "
                yield Condition(test, (start, actual))
        else:
            start = f"{subject} must equal {describe(value, names)}, which is "
            yield Condition(call("eq", actual, value), (start, value, ", and is ", actual))
        first.setdefault(wanted, actual)


def _ranges(
    program: ExportedProgram, sizes: _Sizes, known: dict[Unknown, Expression], is_exact: bool
) -> Iterator[_Range]:
    """The graph itself checks the sizes that depend on values."""
    lines = [(actual, line) for actual, wanted in sizes if (line := _line_of(wanted))]
    for text, (least, most) in program.ranges.items():
        expression = parse_expression(text)
        if not known.keys() >= set(unknowns_in(expression)):
            continue
        least = 1 if least == 2 and not is_exact else least
        own = _line_of(expression)
        alike = sorted(
            (pair for pair in lines if own and pair[1][0] == own[0]), key=lambda p: p[1] != own
        )
        if alike and alike[0][1] == own:
            yield alike[0][0], least, most
        elif alike and isinstance(expression, Unknown):
            # As the bounds of a size that the user can see.
            actual, (_, slope, intercept) = alike[0]
            least, most = (None if n is None else n * slope + intercept for n in (least, most))
            yield actual, least, most
        else:
            yield substituted(expression, known), least, most


def _upper_bounds(ranges: list[_Range], names: Sequence[str]) -> Iterator[Condition]:
    for size, _, most in ranges:
        if most is not None and most < 2**63 - 2:
            start = f"{describe(size, names)} must be at most {most:d}, and is "
            yield Condition(call("le", size, most), (start, size))


def _lower_bounds(ranges: list[_Range], names: Sequence[str]) -> Iterator[Condition]:
    for size, least, _ in ranges:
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
