"""PyTorch's long errors, cut down to their reason and the user's line."""

from __future__ import annotations

import os
import re
import sysconfig
import traceback
from pathlib import Path

import torch

from selective.core.conditions import INPUT_CONDITION, MODEL_CHECK
from selective.core.errors import SelectiveError

_NOT_USERS = (f"{Path(torch.__file__).parent}{os.sep}", f"{Path(__file__).parents[1]}{os.sep}", "<")
_MOST_CHARACTERS = 700
# Where the reason ends, and a listing of code or advice on debugging starts.
_END = re.compile(r'\n\s*(?:File "|For more information|consider using|Caused by:|The error above)')


def cause_of(error: BaseException) -> str:
    """One line. The interpreter's errors have the cause last, and the others first."""
    if isinstance(error, SelectiveError):
        return " ".join(error.message.split())
    text = str(error).strip()
    places = re.findall(r'File "([^"\n]+)", line (\d+)', text)
    if text.startswith("The following operation failed"):
        text = re.split(r"<--- HERE\n(?:.*\n)*?(?=[\w.]+(?:Error|Exception): )", text)[-1]
    reason = " ".join(_END.split(text)[0].split()).rstrip(":") or type(error).__name__
    reason = re.split(f"{INPUT_CONDITION}|{MODEL_CHECK}", reason)[-1][:_MOST_CHARACTERS]
    place = next(
        (f"{file}:{line}" for file, line in places if _is_users(file)), None
    ) or users_line(traceback.extract_tb(error.__traceback__))
    return f"{reason} (at {place})" if place else reason


def users_line(frames: traceback.StackSummary) -> str | None:
    """The innermost frame that is not Python's, PyTorch's or ours."""
    own = (each for each in reversed(frames) if _is_users(each.filename))
    return next((f"{each.filename}:{each.lineno}" for each in own), None)


def _is_users(file: str) -> bool:
    is_pythons = file.startswith(sysconfig.get_path("stdlib")) and "-packages" not in file
    return not (is_pythons or file.startswith(_NOT_USERS))
