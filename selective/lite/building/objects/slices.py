"""The part of `selected_mobile_ops.h` that one file depends on.

The whole header is included nearly everywhere, so any change to it would recompile everything.
A slice names only the file's own tags, operators and classes. Most files have none, and their
objects are shared by all builds.
"""

from __future__ import annotations

from selective.catalog.facts import INTERPRETER, Catalog
from selective.core.builder import SelectiveBuilder
from selective.core.operators import Operator
from selective.emit.header import render_header
from selective.lite.building.objects.jobs import EVERYTHING
from selective.lite.resolve.resolution import Resolution


class Slicer:
    def __init__(self, resolution: Resolution, catalog: Catalog) -> None:
        self._resolution, self._catalog = resolution, catalog
        self._dtypes = resolution.dtypes_by_tag()

    def trimmed_tags(self, name: str) -> dict[str, frozenset[str]]:
        """The file's tags that lose a dtype, each with those that it keeps."""
        facts = self._catalog.files.get(name)
        if facts is None or self._resolution.keeps_all_dtypes:
            return {}
        return {
            tag: kept
            for tag, dtypes in facts.tags.items()
            # Not cut down to the catalog's dtypes: another target's switch may have more.
            if not dtypes <= (kept := self._dtypes.get(tag, frozenset()))
        }

    def header(self, name: str, *, reads_allowlists: bool) -> str:
        """Whatever the catalog does not know of, such as another target's tags, is kept."""
        resolution, facts = self._resolution, self._catalog.files.get(name)
        if facts is None:
            return EVERYTHING
        trimmed = self.trimmed_tags(name)
        if not trimmed and not reads_allowlists:
            return EVERYTHING
        operators = filter(self._is_registered, facts.operators if reads_allowlists else ())
        keeps_classes = resolution.keeps_all_dtypes
        selection = SelectiveBuilder(
            operators={operator: Operator(operator) for operator in operators},
            kernel_metadata=trimmed,
            custom_classes=facts.classes
            & (facts.classes if keeps_classes else {*resolution.classes}),
            build_features=frozenset(resolution.features),
        )
        return render_header(selection, keep_unlisted_tags=True)

    def _is_registered(self, operator: str) -> bool:
        if INTERPRETER in self._catalog.operators[operator].kernels:
            return operator in self._resolution.roots
        return operator in self._resolution.operators
