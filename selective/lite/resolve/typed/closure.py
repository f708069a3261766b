"""The typed closure: the static one, less the cuts, with only the dtypes that can arrive."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Mapping
from dataclasses import replace

from selective.catalog.facts import Catalog, Reach
from selective.catalog.recipe import matches
from selective.catalog.release import Release
from selective.core.plan import ExtraEdges
from selective.core.profile import Profile
from selective.core.reasons import Reason
from selective.lite.resolve.closure import close, files_needed
from selective.lite.resolve.parts import traced_parts, with_implied_parts
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.typed.widening import within

INTERPRETER_ITSELF = ""
Observed = Mapping[str, Reach]
"""What compiled objects show each operator, or `INTERPRETER_ITSELF`, to reach."""

# Some switches have these only on other processors, so the catalog may not list them.
_DTYPES_OF_OTHER_TARGETS = frozenset({"Half", "BFloat16"})


def typed_closure(
    start: Resolution,
    profile: Profile,
    release: Release,
    edges: ExtraEdges,
    observed: Observed | None = None,
) -> Resolution:
    cutter = _Cutter(release, profile.cuts)
    catalog = cutter.catalog_for(start, edges, observed or {})
    whole = close(start, catalog, edges)
    given = _spread(whole, profile, catalog, release, edges)
    rules = release.dtype_rules
    everywhere = {*profile.dtypes, *rules.numbers}.union(*given.values())

    kept: dict[tuple[str, str], Reason] = {}

    def keep(tags: Collection[str], dtypes: Collection[str], reason: Reason) -> None:
        for tag in sorted(tags):
            wanted = everywhere if tag in rules.converting_tags else set(dtypes)
            cases = wanted & (
                release.catalog.dtypes.get(tag, frozenset()) | _DTYPES_OF_OTHER_TARGETS
            )
            kept.update(((tag, each), reason) for each in sorted(cases) if (tag, each) not in kept)

    for name in whole.operators:
        for reach in whole.kernels(name, catalog):
            keep(reach.tags, given[name], Reason("kernel", by=name))
    for (tag, _), reason in whole.dtypes.items():
        if not reason.by:
            keep([tag], profile.dtypes, reason)
    typed = replace(whole, dtypes=kept)
    typed |= _parts(typed, given, catalog, release)
    return with_implied_parts(replace(typed, cuts=cutter.removed_from(typed)), release)


def _spread(
    whole: Resolution, profile: Profile, catalog: Catalog, release: Release, edges: ExtraEdges
) -> dict[str, frozenset[str]]:
    """The dtypes that each operator may work on, from the roots down."""
    given: defaultdict[str, set[str]] = defaultdict(set)
    for name, dtype in profile.calls:
        given[name].add(dtype)
    # The loader, the interpreter and start-up code may hand on any tensor.
    outside = [catalog.runtime, *(catalog.parts[n] for n in whole.parts.keys() & catalog.parts)]
    outside += (catalog.files[f].startup for n in whole.classes for f in _homes(n, catalog))
    unrooted = (name for name, why in whole.operators.items() if why.kind != "root" and not why.by)
    for name in {*unrooted, *(name for reach in outside for name in reach.calls)}:
        given[name] |= profile.dtypes

    found = dict.fromkeys(whole.operators, frozenset[str]())
    pending = deque(whole.operators)
    while pending:
        name = pending.popleft()
        dtypes = within(release.dtype_rules, name, given[name]) if given[name] else found[name]
        if dtypes == found[name]:
            continue
        found[name] = dtypes
        calls = (reach.calls for reach in whole.kernels(name, catalog))
        for callee in set(edges.get(name, ())).union(*calls):
            if not dtypes <= given[callee]:
                given[callee] |= dtypes
                pending.append(callee)
    return found


def _homes(class_name: str, catalog: Catalog) -> frozenset[str]:
    return catalog.class_files.get(class_name, frozenset())


def _parts(
    typed: Resolution, given: Mapping[str, Collection[str]], catalog: Catalog, release: Release
) -> Resolution:
    """A part that serves some dtypes alone needs an operator that may be given one of them."""
    recipe, reason = release.recipe, Reason("closure")
    offered = traced_parts(files_needed(typed, catalog), reason, recipe).parts

    def is_reached(name: str) -> bool:
        part = recipe.parts[name]
        return not part.dtypes or any(
            matches(file, part.files)
            for operator, dtypes in given.items()
            if not set(dtypes).isdisjoint(part.dtypes)
            for reach in typed.kernels(operator, catalog)
            for file in reach.files
        )

    return Resolution(parts=dict.fromkeys(filter(is_reached, offered), reason))


class _Cutter:
    """Takes calls and tags out of the catalog, and remembers which cut took each."""

    def __init__(self, release: Release, names: Collection[str]) -> None:
        self._catalog = release.catalog
        self._cuts = {name: cut for name, cut in release.cuts.items() if name in names}
        self._candidates: dict[tuple[str, bool], list[str]] = {}
        self._removed: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
        """By caller: pairs of a cut and an operator or tag."""

    def catalog_for(self, start: Resolution, edges: ExtraEdges, observed: Observed) -> Catalog:
        """Cutting all of the catalog would take longer than the rest of a check."""
        catalog = self._catalog
        seen = {callee: Reason("objects") for each in observed.values() for callee in each.calls}
        uncut = close(start | Resolution(operators=seen), catalog, edges)
        operators = dict(catalog.operators)
        for name in uncut.operators.keys() & operators.keys():
            kernels = {**operators[name].kernels, "objects": observed.get(name, Reach())}
            kernels = {key: self._cut(reach, name) for key, reach in kernels.items()}
            operators[name] = replace(operators[name], kernels=kernels)
        runtime, more = catalog.runtime, observed.get(INTERPRETER_ITSELF, Reach())
        runtime = replace(runtime, calls=runtime.calls | more.calls, tags=runtime.tags | more.tags)
        files = dict(catalog.files)
        for name in files_needed(replace(uncut, keeps_all_dtypes=True), catalog):
            files[name] = replace(files[name], startup=self._cut(files[name].startup))
        parts = {
            name: self._cut(reach) for name, reach in catalog.parts.items() if name in start.parts
        }
        return replace(
            catalog, operators=operators, runtime=self._cut(runtime), files=files, parts=parts
        )

    def _cut(self, reach: Reach, caller: str = INTERPRETER_ITSELF) -> Reach:
        def stays(name: str, is_tag: bool) -> bool:
            if (name, is_tag) not in self._candidates:
                self._candidates[name, is_tag] = [
                    label
                    for label, cut in self._cuts.items()
                    if matches(name, cut.tags if is_tag else cut.operators)
                ]
            for label in self._candidates[name, is_tag]:
                if self._cuts[label].applies_to(caller):
                    self._removed[caller].add((label, name))
                    return False
            return True

        calls = frozenset(name for name in reach.calls if name == caller or stays(name, False))
        return replace(reach, calls=calls, tags=frozenset(t for t in reach.tags if stays(t, True)))

    def removed_from(self, kept: Resolution) -> dict[str, frozenset[str]]:
        """Each cut that made a difference, with the operators and tags that it alone keeps out."""
        present = {*kept.operators, *(tag for tag, _ in kept.dtypes)}
        found = {name: set[str]() for name, cut in self._cuts.items() if cut.functions or cut.files}
        for caller in (INTERPRETER_ITSELF, *kept.operators):
            for label, name in self._removed[caller]:
                if name not in present:
                    found.setdefault(label, set()).add(name)
        return {label: frozenset(found[label]) for label in sorted(found)}
