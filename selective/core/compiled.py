"""What a compiled model holds beside its bytecode, and what stays with its developer."""

from __future__ import annotations

from pathlib import PurePath
from typing import NamedTuple, TypeVar

NOTES_ENTRY = "selective.json"
"""In the model's archive. The loader ignores it."""
FORMAT_VERSION = 1
MODELS_FOLDER, LINES_FOLDER = "models", "debug"
"""In a build folder."""

AnyPath = TypeVar("AnyPath", bound=PurePath)


class Place(NamedTuple):
    """A call in the user's code. The model knows it only by its position in the file of lines."""

    method: str
    operator: str
    file: str
    line: int


def handle_of(position: int) -> int:
    """A place's debug handle. PyTorch's own start at 0, and it writes -1 for none."""
    return -2 - position


def lines_beside(model: AnyPath) -> AnyPath:
    return model.with_name(f"{model.stem}.lines.json")
