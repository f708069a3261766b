"""From the names that inputs use to the overloads that a runtime has."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import replace

from selective.catalog.release import Release
from selective.core.builder import SelectiveBuilder
from selective.core.errors import did_you_mean
from selective.core.operators import Operator, merge_operators

# Each suggestion searches every known name, so only the first few get one.
_MAX_SUGGESTIONS = 5


def expand_overloads(
    selection: SelectiveBuilder, known: Set[str]
) -> tuple[SelectiveBuilder, list[str]]:
    """The selection in exact names, and notes for the user.

    An entry with `include_all_overloads` becomes every overload in `known`. So does a bare name
    that is no operator itself. Names that `known` lacks altogether stay as they are.
    """
    if all(
        name in known and not op.include_all_overloads for name, op in selection.operators.items()
    ):
        return selection, []
    families: defaultdict[str, list[str]] = defaultdict(list)
    for name in known:
        families[name.partition(".")[0]].append(name)

    operators: list[Operator] = []
    origins = {entry: of for entry, of in selection.origins.items() if entry[0] != "operators"}
    notes = []
    for name, operator in selection.operators.items():
        exact = [name]
        if name in families and (operator.include_all_overloads or name not in known):
            exact = sorted(families[name])
            if not operator.include_all_overloads:
                notes.append(f"{name} exists only with overload names: kept {', '.join(exact)}")
        for overload in exact:
            still_open = operator.include_all_overloads and overload not in known
            operators.append(replace(operator, name=overload, include_all_overloads=still_open))
            if inputs := selection.origins_of("operators", name):
                entry = ("operators", overload)
                origins[entry] = origins.get(entry, frozenset()) | inputs
    return replace(selection, operators=merge_operators(operators), origins=origins), notes


def unknown_name_notes(selection: SelectiveBuilder, known: Set[str]) -> list[str]:
    """A note for each `aten::` root that matches no operator, and so is likely a slip.

    Other namespaces hold custom operators, and the instructions that old lists name.
    """
    unknown = [
        name
        for name, op in selection.operators.items()
        if op.is_root_operator and name.startswith("aten::") and name not in known
        if not (op.include_all_overloads and _overloads(name, known))
    ]
    notes = []
    for name in unknown[:_MAX_SUGGESTIONS]:
        overloads = _overloads(name.partition(".")[0], known)
        hint = did_you_mean(name[:200], overloads or known) or ""
        notes.append(f"{name} is not an operator of the runtime, so it selects nothing. {hint}")
    if rest := len(unknown) - len(notes):
        notes.append(f"{rest} more names are not operators of the runtime")
    return [note.rstrip() for note in notes]


def _overloads(name: str, known: Set[str]) -> list[str]:
    return sorted(
        each for each in known if each.startswith(name) and each.partition(".")[0] == name
    )


def omitted_classes(
    selection: SelectiveBuilder, release: Release
) -> Iterator[tuple[str, str, str]]:
    """Each class that a selected schema names and the selection lacks, a message and a fix."""
    # `header` has no other reason to read the whole catalog.
    suspects = sorted(filter(may_name_a_class, selection.operators.keys() & release.operator_names))
    omitted: dict[str, str] = {}
    for operator in () if selection.keeps_all_dtypes else suspects:
        for name in release.catalog.operators[operator].classes - selection.custom_classes:
            omitted.setdefault(name, operator)
    for name, operator in sorted(omitted.items()):
        yield (
            name,
            f"the schema of {operator} needs the class {name}, which is not listed",
            f"Add {name} to custom_classes. `build` and `gen` add it; `header` does not.",
        )


def may_name_a_class(operator: str) -> bool:
    return operator.startswith("aten::quantized_") or not operator.startswith(("aten::", "prim::"))


def is_pytorchs(name: str) -> bool:
    return name.startswith(("aten::", "prim::", "quantized::", "prepacked::", "selective::"))
