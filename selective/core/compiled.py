"""What a compiled model holds beside its bytecode, and what stays with its developer."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from pathlib import PurePath
from typing import NamedTuple, TypeVar

NOTES_ENTRY = "selective.json"
"""In the model's archive. The loader ignores it."""
FORMAT_VERSION = 1
OPERATORS_VERSION = 1
"""Of the schemas and meanings of our own operators. A model that calls none records 0."""
MODELS_FOLDER, LINES_FOLDER = "models", "debug"
"""In a build folder."""

AnyPath = TypeVar("AnyPath", bound=PurePath)


class Place(NamedTuple):
    """A call in the user's code. The model knows it only by its position in the file of lines."""

    method: str
    operator: str
    file: str
    line: int


def rounds_activations(operators: Iterable[str]) -> bool:
    return any(each.startswith(("selective::integer_", "selective::round_")) for each in operators)


def is_own(operator: str) -> bool:
    """Whether only a runtime that `selective` built has it."""
    return operator.startswith("selective::")


def foreign_to_pytorch(operators: Iterable[str]) -> tuple[str, str] | None:
    """A message and a fix, if a runtime that someone else builds cannot have some of them."""
    if not (own := sorted(set(filter(is_own, operators)))):
        return None
    return (
        f"it needs {', '.join(own)}, which only a runtime from `selective build` has",
        "Compile the model again with --portable, from its .pt2 or its plain .ptl.",
    )


def advice_to_compile(name: str, operators: Collection[str]) -> list[str]:
    """For a traced model whose layers would become operators of ours."""
    if any(map(is_own, operators)):
        return []
    if "aten::_convolution" in operators:
        gain = "would run its convolutions faster, in less memory and on a smaller runtime"
    elif "aten::addmm" in operators:
        gain = "would spare it a second copy of each weight that it multiplies with addmm"
    else:
        return []
    return [f"`selective compile {name} -o NAME.ptl` {gain}."]


def handle_of(position: int) -> int:
    """A place's debug handle. PyTorch's own start at 0, and it writes -1 for none."""
    return -2 - position


def lines_beside(model: AnyPath) -> AnyPath:
    return model.with_name(f"{model.stem}.lines.json")
