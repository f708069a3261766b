"""One release of PyTorch. Each part is read on first use, since `header` needs only the names."""

from __future__ import annotations

import json
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from selective.core.configs import CONFIGS
from selective.core.errors import InputError

if TYPE_CHECKING:
    from selective.catalog.corrections import Correction
    from selective.catalog.cuts import Cut
    from selective.catalog.dtype_rules import DtypeRules
    from selective.catalog.facts import Catalog
    from selective.catalog.limits import Limits
    from selective.catalog.older_calls import OlderCalls
    from selective.catalog.own_operators import OperatorGroup
    from selective.catalog.recipe import Recipe, SourcePins
    from selective.catalog.torchvision import Torchvision
    from selective.catalog.tuning import Tuning

_RELEASES = CONFIGS / "pytorch"


class Release:
    """Not a dataclass, since making one costs every command a millisecond."""

    def __init__(self, version: str, folder: Path, catalog_path: Path) -> None:
        self.version, self.catalog_path = version, catalog_path
        self._folder = folder
        self.reference_sizes_path = folder / "reference_sizes.json.gz"

    def with_catalog(self, version: str, path: Path) -> Release:
        """For a tree that has a catalog of its own, and borrows the rest."""
        return Release(version, self._folder, path)

    @cached_property
    def operator_names(self) -> frozenset[str]:
        """From the catalog's first line alone."""
        import gzip

        with gzip.open(self.catalog_path, "rb") as file:
            return frozenset(json.loads(file.readline())["operators"])

    @cached_property
    def catalog(self) -> Catalog:
        """With our own operators and torchvision's, which `operator_names` does without."""
        from dataclasses import replace

        from selective.catalog.store import load_catalog

        stored, groups = load_catalog(self.catalog_path), self.own_operators.values()
        own = {name: facts for group in groups for name, facts in group.facts.items()}
        return self.torchvision.added_to(replace(stored, operators={**stored.operators, **own}))

    @cached_property
    def own_operators(self) -> dict[str, OperatorGroup]:
        from selective.catalog.own_operators import read_own_operators

        return read_own_operators(self._folder / "own_operators.yaml")

    @cached_property
    def torchvision(self) -> Torchvision:
        from selective.catalog.torchvision import read_torchvision

        return read_torchvision(self._folder / "torchvision.yaml")

    @cached_property
    def recipe(self) -> Recipe:
        from selective.catalog.recipe import read_recipe

        return read_recipe(self._folder / "recipe.yaml")

    @cached_property
    def dtype_rules(self) -> DtypeRules:
        from selective.catalog.dtype_rules import read_dtype_rules

        return read_dtype_rules(self._folder / "dtypes.yaml")

    @cached_property
    def cuts(self) -> dict[str, Cut]:
        from selective.catalog.cuts import read_cuts

        return read_cuts(self._folder / "cuts.yaml")

    @cached_property
    def corrections(self) -> dict[str, Correction]:
        from selective.catalog.corrections import read_corrections

        return read_corrections(self._folder / "corrections.yaml")

    @cached_property
    def tunings(self) -> dict[str, Tuning]:
        from selective.catalog.tuning import read_tunings

        own = {f"own_{name}": group.tuning for name, group in self.own_operators.items()}
        return read_tunings(self._folder / "tuning.yaml") | own

    @cached_property
    def limits(self) -> Limits:
        from selective.catalog.limits import read_limits

        return read_limits(self._folder / "limits.yaml")

    @cached_property
    def older_calls(self) -> OlderCalls:
        from selective.catalog.older_calls import read_older_calls

        return read_older_calls(self._folder / "older_calls.yaml")

    @cached_property
    def pins(self) -> SourcePins:
        from selective.catalog.recipe import read_pins

        return read_pins(self._folder / "sources.yaml")

    @cached_property
    def archive_versions(self) -> range:
        """Of the zip files that it loads, from caffe2/serialize/versions.h."""
        return self._versions("archive_versions")

    @cached_property
    def bytecode_versions(self) -> range:
        """As the shipped catalog has them, without the time that it takes to read."""
        return self._versions("bytecode_versions")

    def _versions(self, kind: str) -> range:
        oldest, newest = json.loads((self._folder / "formats.json").read_bytes())[kind]
        return range(oldest, newest + 1)


def shipped_versions() -> list[str]:
    """Oldest first."""
    names = (path.name for path in _RELEASES.iterdir() if path.name[0].isdigit())
    return sorted(names, key=lambda name: [int(number) for number in name.split(".")])


def load_release(version: str | None = None) -> Release:
    """By default the newest that is shipped."""
    versions = shipped_versions()
    if version not in (None, *versions):
        raise InputError(f"PyTorch {version} is not known", hint=f"Use {' or '.join(versions)}.")
    return _shipped(version or versions[-1])


@cache
def _shipped(version: str) -> Release:
    return Release(version, _RELEASES / version, _RELEASES / version / "catalog.json.gz")
