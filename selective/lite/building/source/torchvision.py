"""Fetching the source of torchvision's operators into the cache."""

from __future__ import annotations

from pathlib import Path

from selective.catalog.release import Release
from selective.lite.building.source.download import download
from selective.lite.building.source.fetch import unpack
from selective.system.cache import cache_folder, made_once
from selective.system.reporter import Reporter

LICENSE = "LICENSE"


def fetch_torchvision(release: Release, reporter: Reporter) -> Path:
    """A folder with its licence and its operators. Only the first call downloads anything."""
    pin = release.torchvision.source
    folder = cache_folder("libraries") / f"torchvision-{pin.sha256[:12]}"

    def make() -> None:
        reporter.step("Fetching torchvision's operators from Debian's source package")
        archive = download(pin, release.pins)
        unpack(archive, folder / pin.into, within=pin.within)
        unpack(archive, folder / LICENSE, within=f"*/{LICENSE}")

    return made_once(folder, make, reporter)
