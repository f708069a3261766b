"""Gives the bytes of a linked library to the sections that they came from, and so to keepers."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, reduce
from operator import or_

from selective.binary.link_graph import Node
from selective.binary.link_map import Placement
from selective.binary.linked import LinkedLibrary
from selective.catalog.recipe import Recipe
from selective.catalog.release import Release
from selective.core.shares import Share
from selective.lite.building.measure.dtype_cases import with_conversions_divided
from selective.lite.building.measure.keepers import CORE, Keepers, Mask, Portions
from selective.lite.building.objects.compiled import Compiled
from selective.lite.sizes.components import component_of

STRINGS, UNWINDING, STATIC_LIBRARIES = "strings", "unwind tables", "static system libraries"
# Such as Android's C++ library. The runtime's own objects are never in an archive.
_ARCHIVE_MEMBER = re.compile(r"\.a\(.*\)$")
# The linker merges these across files, so what a map says of them is no file's own.
_POOLED = re.compile(r"\.eh_frame|\.rodata.*\.(?:str\d+\.\d+|cst\d+)$")
_EXCEPTION_TABLES = (".gcc_except_table", ".ARM.extab", "GCC_except_table")
# Link-time optimisation may change a section's prefix, and add a suffix to its symbol.
_SYMBOL = re.compile(
    r"\.(?:text|rodata|data(?:\.rel(?:\.ro)?(?:\.local)?)?)(?:\.(?:unlikely|startup|hot))?\.([\w$]+)"
)

# Link-time optimisation puts the start-up code of all files in one section of this name.
_START_UP = ".text.startup"

_Owner = tuple[Portions, str]
"""With a component."""


def attribute(
    library: LinkedLibrary, placements: Sequence[Placement], compiled: Compiled, release: Release
) -> list[Share]:
    """No byte counts twice. Those that are in no share are the linker's own, or padding."""
    keepers = Keepers(compiled, release)
    placed = list(_in_file(placements, library))
    owners = _owners(placed, compiled, keepers, release.recipe)
    starts = [each.address for each in placed]

    def holding(address: int | None) -> Placement | None:
        if address is None or not (place := bisect_right(starts, address)):
            return None
        before = placed[place - 1]
        return before if address < before.address + before.size else None

    sizes: Counter[tuple[Mask, str]] = Counter()

    def give(portions: Portions, component: str, size: int) -> None:
        left = sum(weight for _, weight in portions)
        for mask, weight in portions:
            sizes[keepers.simplest(mask), component] += (part := size * weight // left)
            size, left = size - part, left - weight

    tables: defaultdict[Placement, Portions] = defaultdict(list)
    for record in library.unwinding:
        if (function := holding(record.function)) in owners:
            portions = owners[function][0]
            give(portions, UNWINDING, record.size)
            table = holding(record.exception_table)
            if table and table.section.startswith(_EXCEPTION_TABLES):
                tables[table] += portions
    owners |= {table: (portions, UNWINDING) for table, portions in tables.items()}
    for placement, owner in owners.items():
        give(*owner, placement.size)
    masks = keepers.strings()
    for text in _pooled_strings(library, placed):
        if mask := masks.get(text.decode(errors="replace"), 0):
            give([(mask, 1)], STRINGS, len(text) + 1)
    shares = (keepers.share(*owner, size) for owner, size in sizes.items())
    return [share for share in with_conversions_divided(shares) if share.size]


def _in_file(placements: Sequence[Placement], library: LinkedLibrary) -> Iterator[Placement]:
    """Without the pools, and without `.bss` and its kind, which take no room in the file."""
    end = 0
    for each in placements:
        if each.address < end or each.section.startswith(".tbss") or _POOLED.match(each.section):
            continue
        if any(low <= each.address <= high - each.size for low, high in library.spans):
            end = each.address + each.size
            yield each


def _owners(
    placed: Sequence[Placement], compiled: Compiled, keepers: Keepers, recipe: Recipe
) -> dict[Placement, _Owner]:
    graph = compiled.graph
    by_section: defaultdict[tuple[str, str], list[Node]] = defaultdict(list)
    by_symbol: defaultdict[str, list[Node]] = defaultdict(list)
    for node in sorted(keepers.sections):
        file, section = graph.locate(node)
        by_section[graph.file_of(node), (name := file.name_in_map(section))].append(node)
        if symbol := _SYMBOL.match(name):
            by_symbol[symbol[1]].append(node)

    files = {str(job.output): job.name for job in compiled.jobs}
    sources: dict[Placement, list[Node]] = {}
    owners: dict[Placement, _Owner] = {}
    for each in placed:
        if _ARCHIVE_MEMBER.search(each.file):
            owners[each] = ([(CORE, 1)], STATIC_LIBRARIES)
        elif each.file not in files:
            if (symbol := _SYMBOL.match(each.section)) and symbol[1] in by_symbol:
                sources[each] = by_symbol[symbol[1]]
        elif files[each.file] not in graph.objects:
            owners[each] = ([(CORE, 1)], component_of(files[each.file], recipe))
        elif nodes := by_section.get((files[each.file], each.section)):
            sources[each] = nodes

    present = {node for nodes in sources.values() for node in nodes}
    masks = _with_folded(keepers.sections, present, compiled)
    for each, nodes in sources.items():
        if each.section == _START_UP:
            portions = [part for node in nodes for part in keepers.portions(node, masks[node])]
        else:
            portions = keepers.portions(nodes[0], reduce(or_, (masks[node] for node in nodes)))
        owners[each] = (portions, component_of(graph.file_of(nodes[0]), recipe))
    return owners


def _with_folded(
    masks: Mapping[Node, Mask], present: Collection[Node], compiled: Compiled
) -> dict[Node, Mask]:
    """A map names one of several identical sections. It stays while any of them is needed."""
    graph = compiled.graph

    @cache
    def content(node: Node) -> int:
        file, section = graph.locate(node)
        return hash(file.content(section))

    def likeness(node: Node) -> tuple[object, ...]:
        """One level deep, so it may join sections that the linker told apart. That is safe."""
        file, section = graph.locate(node)
        targets = ((each, graph.target(node, each)) for each in file.references(section))
        return content(node), *(
            each.text or (each.symbol if target is None else content(target))
            for each, target in targets
        )

    folded: defaultdict[tuple[object, ...], Mask] = defaultdict(int)
    for node in masks.keys() - present:
        file, section = graph.locate(node)
        if file.size(section):
            folded[likeness(node)] |= masks[node]
    contents = {key[0] for key in folded}
    return {
        node: masks[node] | folded.get(likeness(node), 0)
        if masks[node] != CORE and content(node) in contents
        else masks[node]
        for node in present
    }


def _pooled_strings(library: LinkedLibrary, placed: Sequence[Placement]) -> Iterator[bytes]:
    """The whole strings in the stretches of their section that no file's section fills."""
    data, start = library.strings, 0
    for each in placed:
        if 0 <= (offset := each.address - library.strings_address) < len(data):
            yield from data[start:offset].split(b"\0")[:-1]
            start = offset + each.size
    yield from data[start:].split(b"\0")[:-1]
