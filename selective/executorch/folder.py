"""Recognises a folder that `gen` wrote for ExecuTorch, with no import that would slow others."""

from __future__ import annotations

import os
from pathlib import Path

MANIFEST_NAME = "selective_kernels.json"


def is_generated_folder(argument: str | Path) -> bool:
    # Unlike Path.is_file, this is false for an argument too long to be a path.
    return bool(argument) and os.path.isfile(Path(argument, MANIFEST_NAME))  # noqa: PTH113
