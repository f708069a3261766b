"""Paths as project files and locks spell them, on any system."""

from __future__ import annotations

import os
from pathlib import Path


def seen_from(folder: Path, path: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:
        # On Windows, no relative path leads to another drive.
        return path.absolute().as_posix()
