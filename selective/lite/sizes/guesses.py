"""What a selection has beyond a measured build, by the catalog. Each is yet to be scaled."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from selective.catalog.facts import Catalog, Reach
from selective.catalog.release import Release
from selective.core.shares import Share
from selective.lite.resolve.resolution import Resolution
from selective.lite.sizes.components import KERNELS, component_of

# A file with more bytes than this for each dtype case is mostly other code.
_LARGEST_CASE = 3_000


def operator_guesses(
    resolution: Resolution, measured: Resolution, release: Release
) -> Iterator[Share]:
    """One for each operator, but for the interpreter's own, which are tiny."""
    for name in sorted(resolution.operators.keys() - measured.operators.keys()):
        facts = release.catalog.operators.get(name)
        if facts is None or facts.is_generated:
            yield Share(frozenset({name}), KERNELS, 1)


def case_guesses(resolution: Resolution, measured: Resolution, release: Release) -> Iterator[Share]:
    """The dtype cases of a file are taken to be of one size."""
    catalog = release.catalog
    keepers: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for keeper, reach in _reaches(resolution, catalog):
        for file in reach.files:
            for tag in reach.tags & catalog.files[file].tags.keys():
                keepers[file, tag].add(keeper)
    for (file, tag), names in sorted(keepers.items()):
        facts, component = catalog.files[file], component_of(file, release.recipe)
        size = min(facts.size // sum(map(len, facts.tags.values())), _LARGEST_CASE)
        for case in sorted({(tag, each) for each in facts.tags[tag]} - measured.dtypes.keys()):
            if resolution.keeps_all_dtypes:
                yield Share(_as_keepers(names), component, size)
            elif case in resolution.dtypes:
                yield Share(_as_keepers(names), component, size, frozenset({case}))


def file_guesses(resolution: Resolution, measured: Resolution, release: Release) -> Iterator[Share]:
    """Files with no dtype cases, where the measured build did not lead.

    The catalog knows each kernel's size and files, but not how much of a file two kernels share.
    So a kernel's size is spread over its files, and the smaller use lies within the larger.
    """
    catalog = release.catalog
    known = catalog.runtime.files.union(
        file
        for _, reach in _reaches(measured, catalog)
        for file in reach.files
        if release.recipe.part_of(file) in (None, *measured.parts)
    )
    uses: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for keeper, reach in _reaches(resolution, catalog):
        sizes = {file: catalog.files[file].size for file in reach.files - catalog.runtime.files}
        density = reach.size / (sum(sizes.values()) or 1)
        for file in sizes.keys() - known:
            if not catalog.files[file].tags:
                uses[file][keeper] = max(uses[file].get(keeper, 0), sizes[file] * density)
    for file, by_keeper in sorted(uses.items()):
        largest_first = sorted(by_keeper, key=lambda keeper: (-by_keeper[keeper], keeper))
        steps = [round(by_keeper[keeper]) for keeper in largest_first]
        # Past the two that decide what is exclusive, coarse steps keep the shares few.
        steps[2:] = [1 << size.bit_length() >> 1 for size in steps[2:]]
        for count, (size, smaller) in enumerate(zip(steps, [*steps[1:], 0], strict=True), 1):
            if size > smaller:
                keepers = _as_keepers(set(largest_first[:count]))
                yield Share(keepers, component_of(file, release.recipe), size - smaller)


def _as_keepers(names: set[str]) -> frozenset[str]:
    return frozenset() if "" in names else frozenset(names)


def _reaches(resolution: Resolution, catalog: Catalog) -> Iterator[tuple[str, Reach]]:
    """Each with its keeper. A part of the interpreter has none, and so an empty name."""
    for name in resolution.operators:
        for reach in resolution.kernels(name, catalog):
            yield name, reach
    for name in resolution.classes:
        for home in catalog.class_files.get(name, ()):
            yield name, catalog.files[home].startup
    for name in resolution.parts.keys() & catalog.parts.keys():
        yield "", catalog.parts[name]
