"""`selective catalog`. Only the lite interpreter has catalogs."""

from __future__ import annotations

from pathlib import Path

from selective.commands.runtimes import lite
from selective.system.reporter import Reporter


def make_catalog(
    *,
    source: Path | None = None,
    compiler: str | None = None,
    jobs: int | None = None,
    reporter: Reporter | None = None,
) -> Path:
    """Leaves the catalog in the cache, where builds with the same `source` find it."""
    return lite().make_catalog(source, compiler, jobs, reporter or Reporter())
