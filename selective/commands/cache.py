"""`selective cache`: measuring the cache, and cutting it down."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from selective.commands.runtimes import lite
from selective.system import pruning


def cache_sizes(root: Path) -> dict[str, int]:
    """The bytes of ours in each folder of the cache at `root`."""
    return pruning.cache_sizes(lite().downloads, root)


def prune_cache(days: float) -> None:
    pruning.prune(days, lite().downloads)


def keep_only(builds: Sequence[str | Path]) -> None:
    lite().trim_cache(builds)


def export_cache(builds: Sequence[str | Path], folder: Path) -> None:
    lite().trim_cache(builds, folder)
