"""Which source files may define a symbol."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property

from selective.binary.mangling import last_identifier, stem
from selective.catalog.facts import Catalog
from selective.lite.building.source.workspace import Unit


class Homes:
    def __init__(self, catalog: Catalog, units: Mapping[str, Unit]) -> None:
        self._symbols, self._units = catalog.symbols, units

    def of(self, symbol: str) -> set[str]:
        """One file where the catalog has the symbol, or else those with a symbol of that name.

        Another C++ library or word size spells most signatures differently.
        """
        if home := self._symbols.get(symbol):
            return {home} & self._units.keys()
        name = stem(symbol)
        return self._by_stem[name] & self._units.keys() if name else set()

    @cached_property
    def _by_stem(self) -> defaultdict[str | None, set[str]]:
        homes: defaultdict[str | None, set[str]] = defaultdict(set)
        for symbol, home in self._symbols.items():
            homes[stem(symbol)].add(home)
        return homes

    def mentioning(self, symbols: Collection[str], skipped: Collection[str]) -> set[str]:
        """Files that may define symbols new to the catalog: a patch's, or another compiler's."""
        words = {word.encode() for word in map(last_identifier, symbols) if word}
        if not words:
            return set()
        pattern = re.compile(rb"\b(?:%b)\b" % b"|".join(map(re.escape, sorted(words))))
        return {
            name
            for name, unit in self._units.items()
            if name not in skipped and pattern.search(unit.path.read_bytes())
        }
