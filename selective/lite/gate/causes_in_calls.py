"""Values that are not what their reader expects: the app, a compiled model or an operator."""

from __future__ import annotations

import re
from collections.abc import Callable

from selective.core.conditions import INPUT_CONDITION, MODEL_CHECK
from selective.gate.diagnosis import Diagnosis
from selective.gate.messages import Found, Message
from selective.lite.gate.known import Evidence
from selective.read.ptl.places import read_places

# org.pytorch's types. Its older releases number them, from 1.
_JAVA_TYPES = (
    *("Null", "Tensor", "Bool", "Long", "Double", "String", "Tuple", "BoolList", "LongList"),
    *("DoubleList", "TensorList", "GenericList", "DictStringKey", "DictLongKey"),
)
_JAVA_TYPE = "|".join([*sorted(_JAVA_TYPES, key=len, reverse=True), "1[0-4]", "[1-9]"])
_FIRST_TO_COUNT_ARGUMENTS = 6


def _outside_conditions(_: Evidence, message: Message) -> Found:
    fix = (
        "The model was saved for other inputs, and selecting more changes nothing. Pass one that"
        " meets the condition, or save the model again for inputs like this one."
    )
    yield Diagnosis("input", _condition(message), fix)


def _failed_check(_: Evidence, message: Message) -> Found:
    fix = "The input's values fail a check in the model's own code. Correct the input."
    yield Diagnosis("input", _condition(message), fix)


def _failed_place(known: Evidence, message: Message) -> Found:
    position = int(message.groups[0])
    places = [each for model in known.models for each in read_places(model.file)[position:][:1]]
    if not places:
        fix = "To see your line of Python, give --model, with its NAME.lines.json beside it."
        yield Diagnosis("place", (f"place {position}",), fix)
    for place in places:
        fix = f"It is the call of {place.operator} in {place.method}."
        doubt = "The log does not say which model failed." if len(places) > 1 else None
        yield Diagnosis("place", (f"{place.file}:{place.line}",), fix, doubt)


def _condition(message: Message) -> tuple[str, ...]:
    return tuple(message.rest.strip().splitlines()[:1])


def _misread_result(_: Evidence, message: Message) -> Found:
    read, held = (_JAVA_TYPES[int(each) - 1] if each.isdigit() else each for each in message.groups)
    fix = f"The app reads the result as another type than the method returns. Read it as a {held}"
    fix += ", and take an item of that, as in toTuple()[0]." if held == "Tuple" else "."
    yield Diagnosis("result", (f"{held} read as {read}",), fix)


def _misread_argument(known: Evidence, message: Message) -> Found:
    """An operator took a value from the stack that was not meant for it."""
    are_old = [model.bytecode_version < _FIRST_TO_COUNT_ARGUMENTS for model in known.models]
    or_app = "An app that passes or reads a value of another type gets this message too."
    tell = "" if known.models else " Give --model FILE to tell."
    # An invalid tag lies below the stack: the call had fewer arguments than the operator takes.
    if any(are_old) or (not are_old and "InvalidTag" in message.groups):
        fix = (
            "A model from an older PyTorch, such as 1.9, calls an operator that has gained"
            " arguments since. Export it again, or give it to `selective build`."
        )
        yield Diagnosis("older-model", (), fix, or_app + tell)
    else:
        fix = (
            "The model may pass an argument that the runtime's release lacks. Export it with that"
            " release. `selective audit FILE` names what ours lack."
        )
        or_older = "" if are_old else " So does a model from an older PyTorch, such as 1.9."
        yield Diagnosis("newer-model", (), fix, or_app + or_older + tell)


def _literal(text: str) -> str:
    return re.escape("".join(text.split()))


RULES: dict[str, Callable[[Evidence, Message], Found]] = {
    _literal(INPUT_CONDITION): _outside_conditions,
    _literal(MODEL_CHECK): _failed_check,
    r"at place (\d{1,9}) of the compiled model": _failed_place,
    f"Expected IValue type ({_JAVA_TYPE}), actual type ({_JAVA_TYPE})": _misread_result,
    r"Expected (?:Tensor|(?:Tensor|Int|Double|Bool|Generic)List|String|Tuple) but got"
    " (InvalidTag|[A-Z])": _misread_argument,
    **{
        rf"is{kind}\(\) INTERNAL ASSERT FAILED": _misread_argument
        for kind in ("Int", "Bool", "Double")
    },
    r"report a bug to PyTorch\. expected (?:bool|int|double)": _misread_argument,
}
