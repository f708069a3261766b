"""What each byte of a linked library is there for."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from selective.catalog.facts import Catalog
from selective.native.objects import Compiled
from selective.resolve.resolution import Resolution


def record_sizes(
    folder: Path, compiled: Compiled, catalog: Catalog, needs: Mapping[str, Resolution]
) -> None:
    """`folder` holds the linked library and its link map. `needs` has each input's own share."""
