"""The dialects of operator files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from selective.core.builder import SelectiveBuilder
from selective.core.names import parse_operator_name
from selective.core.operators import Operator, merge_operators
from selective.core.selection_schema import SELECTION_KEYS
from selective.core.values import BadValueError, Items, Pairs, as_list, describe, known_key
from selective.read.lists.documents import OtherFormatError, is_kernel_yaml, keys_of

# `model` describes the model that the lists came from, and selects nothing.
OPERATOR_FILE_KEYS = (*SELECTION_KEYS, "root_operators", "traced_operators", "model")
_COVERAGE_KEYS = {"_coverage", "covered_ops", "uncovered_ops", "all_generated_ops"}
ALL_DTYPES_ASSUMED = "lists no kernel dtypes, so all dtypes, classes and features are kept"


class OperatorFile(NamedTuple):
    selection: SelectiveBuilder
    is_traced: bool = False
    notes: tuple[str, ...] = ()
    written: tuple[SelectiveBuilder, ...] = ()
    """What each document says, before all dtypes are assumed for the lite interpreter."""


def parse_operator_file(documents: list[object]) -> OperatorFile:
    """The union of the documents, each judged alone."""
    parts = [_parse_document(document) for document in documents]
    first, *others = (part.selection for part in parts)
    selection = first.merge(*others) if others else first
    notes = {note for part in parts for note in part.notes}
    if not selection.operators and not selection.include_all_operators:
        notes.add("lists no operators")
    is_traced = all(part.is_traced for part in parts)
    written = [each for part in parts for each in part.written or [part.selection]]
    return OperatorFile(selection, is_traced, tuple(sorted(notes)), tuple(written))


def _parse_document(document: object) -> OperatorFile:
    _refuse_other_formats(document)
    if is_kernel_yaml(document):
        from selective.read.lists.kernel_yaml import parse_kernel_entries

        entries = parse_kernel_entries(document)
        return OperatorFile(SelectiveBuilder.from_operator_names(e.operator for e in entries))
    keys = keys_of(document)
    if not isinstance(document, Pairs) or (keys and all("::" in key for key in keys)):
        names = _names(document, "a list of operators")
        operators = {name: Operator(name) for name in names}
        selection = SelectiveBuilder(operators=operators, include_all_non_op_selectives=True)
        return OperatorFile(selection)

    listed: list[Operator] = []
    rest = Pairs()
    for key, value in document:
        which = known_key(key, OPERATOR_FILE_KEYS)
        if which in SELECTION_KEYS:
            rest.append((key, value))
        elif which != "model":
            listed += (Operator(name, which == "root_operators") for name in _names(value, key))
    if not keys - {"model", "debug_info"}:
        hint = "Add `operators`, or `root_operators` and `traced_operators`."
        raise BadValueError(document, "says nothing of operators", hint)
    selection = _with_operators(SelectiveBuilder.from_yaml_dict(rest), listed)

    if selection.keeps_all_dtypes:
        return OperatorFile(selection)
    if not selection.kernel_metadata:
        assumed = replace(selection, include_all_non_op_selectives=True)
        return OperatorFile(assumed, notes=(ALL_DTYPES_ASSUMED,), written=(selection,))
    # Roots alone are no trace: the operators that they call are still to be found.
    return OperatorFile(selection, is_traced=bool(keys & {"operators", "traced_operators"}))


def _with_operators(selection: SelectiveBuilder, more: Sequence[Operator]) -> SelectiveBuilder:
    if not more:
        return selection
    return replace(selection, operators=merge_operators([*selection.operators.values(), *more]))


def _names(value: object, key: object) -> list[str]:
    """The names in a list, in a set, or in a map from operator to count."""
    if not isinstance(value, Pairs):
        return [parse_operator_name(item) for item in as_list(value, key)]
    for name, count in value:
        if count is not None and not (isinstance(count, str) and count.strip().isdecimal()):
            message = f"expected a count after {describe(name)}, found {describe(count)}"
            raise BadValueError(name, message, "Operators with flags go under `operators:`.")
    return [parse_operator_name(name) for name, _ in value]


def _refuse_other_formats(document: object) -> None:
    if keys_of(document) & _COVERAGE_KEYS:
        raise OtherFormatError(
            document,
            "is an operator coverage report, not a selection",
            "Give the models, or copy the list that you want into a file of its own.",
        )
    if isinstance(document, Items) and document and keys_of(document[0]) & {"name", "depends"}:
        raise OtherFormatError(
            document,
            "is an operator dependency graph (name/depends), not a selection",
            "Give it to `selective gen` or `selective build` with --op-deps.",
        )
