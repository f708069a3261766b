"""The facts about ExecuTorch that ship in the package. `make_facts` writes them."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Any

VERSION = "1.5.1"
FORMAT_VERSION = 1
DATA = Path(__file__).with_name("data")
KERNELS_NAME = f"kernels-{VERSION}.json"
SCHEMAS_NAME = f"aten-schemas-{VERSION}.json.gz"


@cache
def _kernels() -> Any:
    return json.loads((DATA / KERNELS_NAME).read_bytes())


def built_in_libraries() -> dict[str, dict[str, dict[str, str]]]:
    """For each library and operator: its `schema`, and the `symbol` of its kernel."""
    return dict(_kernels()["libraries"])


def prim_operators() -> frozenset[str]:
    """The operators that the runtime registers itself."""
    return frozenset(_kernels()["prim_operators"])


@cache
def aten_schemas() -> dict[str, str]:
    """Every ATen operator of the PyTorch that this ExecuTorch is released with."""
    import gzip

    return dict(json.loads(gzip.decompress((DATA / SCHEMAS_NAME).read_bytes()))["schemas"])
