"""The functions and files that a selection's cuts leave out."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from selective.binary.mangling import is_function, last_identifier
from selective.catalog.cuts import Cut
from selective.catalog.recipe import matches
from selective.lite.building.objects.homes import Homes
from selective.lite.building.source.registries import FOLDER

# In the name of the registry whose kernels take only nested tensors.
_NESTED = "NestedTensor"


class CutCode:
    def __init__(self, cuts: Mapping[str, Cut], files: Collection[str], homes: Homes) -> None:
        self._cuts, self._homes = cuts, homes
        self.functions = {f: each for cut in cuts.values() for f, each in cut.functions.items()}
        """By file."""
        self.files = {
            file: name for name, cut in cuts.items() for file in files if matches(file, cut.files)
        }
        """Each with its cut."""

    def among(self, missing: Mapping[str, str]) -> dict[str, str]:
        """Those symbols that are cut, each with its cut. `missing` has a file that uses each."""
        found = {
            symbol: name
            for name, cut in self._cuts.items()
            for file, function in cut.functions.items()
            for symbol in missing
            if last_identifier(symbol) == function and file in self._homes.of(symbol)
        }
        for symbol, user in missing.items():
            homes = self._homes.of(symbol)
            is_kernel = user.startswith(f"{FOLDER}/") and _NESTED not in user
            if homes and homes <= self.files.keys() and is_function(symbol) and not is_kernel:
                found[symbol] = self.files[min(homes)]
        return found
