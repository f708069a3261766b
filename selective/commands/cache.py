"""`selective cache`: measuring the cache, and cutting it down."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from selective.catalog.release import load_release
from selective.lite.building import trim_cache
from selective.system import pruning


def cache_sizes(root: Path) -> dict[str, int]:
    """The bytes of ours in each folder of the cache at `root`."""
    return pruning.cache_sizes(_downloads(), root)


def prune_cache(days: float) -> None:
    pruning.prune(days, _downloads())


def keep_only(builds: Sequence[str | Path]) -> None:
    trim_cache.keep_only(builds, _downloads())


def export_cache(builds: Sequence[str | Path], folder: Path) -> None:
    trim_cache.export(builds, _downloads(), folder)


def _downloads() -> set[str]:
    release = load_release()
    return {Path(pin.file).name for pin in (*release.pins.debian, release.torchvision.source)}
