"""The files in `data/`."""

from __future__ import annotations

import re
from importlib.metadata import version
from pathlib import Path

DATA = Path(__file__).parent / "data"
NOTICES_NAME = "NOTICES.txt"
STATIC_LIBRARY = "libselective_runtime_static.a"
CMAKE_MODULES = DATA / "cmake"


def package_version() -> str:
    """The numbers of this program's version, which is all that CMake and Prefab accept."""
    return re.split(r"\.?[^\d.]", version("selective"))[0]


def fill_template(name: str, /, **values: object) -> bytes:
    """Replaces each `@KEY@`. The values must be escaped already."""
    text = (DATA / "templates" / f"{name}.in").read_text(encoding="utf-8")
    return re.sub(r"@([A-Z_]+)@", lambda key: str(values[key[1].lower()]), text).encode()
