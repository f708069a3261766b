"""Which optional parts of the runtime a selection needs. The recipe defines them."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from selective.catalog.facts import Catalog
from selective.catalog.recipe import Part, Recipe, matches
from selective.catalog.release import Release
from selective.core.errors import InputError, did_you_mean
from selective.core.inputs import Source
from selective.core.plan import ExtraEdges
from selective.core.reasons import Reason
from selective.lite.resolve.closure import close
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.tuning import tunings_of

FUNCTIONALIZATION, LAPACK, UPGRADERS = "functionalization", "lapack", "upgraders"


def require_known_parts(names: Collection[str], recipe: Recipe) -> None:
    for name in sorted(set(names) - recipe.parts.keys()):
        hint = did_you_mean(name, recipe.parts) or f"They are: {', '.join(recipe.parts)}."
        raise InputError(f"there is no part called {name!r}", hint=hint)


def needed_parts(
    source: Source,
    listed: Resolution,
    has_unseen_code: bool,
    asked: Collection[str],
    recipe: Recipe,
) -> Resolution:
    """Those that one input needs or that were `asked` for, but for those that a trace decides."""
    names = (
        name
        for name, part in recipe.parts.items()
        if name in asked or _is_needed(name, part, source, listed, has_unseen_code)
    )
    return Resolution(parts=dict.fromkeys(names, Reason("needed", source=source.name)))


def with_part_edges(parts: Iterable[str], recipe: Recipe, given: ExtraEdges) -> ExtraEdges:
    edges = dict(given)
    for name in parts:
        for caller, callees in recipe.parts[name].calls.items():
            edges[caller] = {*edges.get(caller, ()), *callees}
    return edges


def with_functional_edges(start: Resolution, catalog: Catalog, given: ExtraEdges) -> ExtraEdges:
    """From each operator that writes or views to those that stand in for it, and their inverses."""
    from selective.graph.functionalize.runtime_needs import operators_for_functionalization

    edges = {name: set(callees) for name, callees in given.items()}
    while True:
        selected = close(start, catalog, edges).operators.keys()
        more = operators_for_functionalization(selected, catalog)
        if more.keys() <= selected:
            return edges
        for callee, caller in more.items():
            edges.setdefault(caller, set()).add(callee)


def registry_keys(resolution: Resolution) -> set[str]:
    """The dispatch keys that get a registry, besides those that every build has."""
    return {*resolution.backends, *["Functionalize"] * (FUNCTIONALIZATION in resolution.parts)}


def self_registering(files: Iterable[str], kept: Collection[str], recipe: Recipe) -> set[str]:
    patterns = [
        each for name in kept if recipe.parts[name].registers for each in recipe.parts[name].files
    ]
    return {file for file in files if matches(file, patterns)} if patterns else set()


def _is_needed(
    name: str, part: Part, source: Source, listed: Resolution, has_unseen_code: bool
) -> bool:
    if name in listed.features or (part.custom_sources and has_unseen_code):
        return True
    # Behind an operator file there may be a model of any format.
    if part.model_format and (source.model is None or source.model.format == part.model_format):
        return True
    return any(matches(operator, part.operators) for operator in listed.operators)


def traced_parts(files: Iterable[str], reason: Reason, recipe: Recipe) -> Resolution:
    """The parts, of those that a trace decides, that hold any of these files."""
    names = {recipe.part_of(file) for file in files}
    chosen = (name for name, part in recipe.parts.items() if part.traced and name in names)
    return Resolution(parts=dict.fromkeys(chosen, reason))


def with_implied_parts(resolution: Resolution, release: Release) -> Resolution:
    """Adds those that follow from its operators or other parts, and so are in no input's list."""
    recipe, catalog = release.recipe, release.catalog
    needed = {
        part: Reason("needed", source=name)
        for name, tuning in tunings_of(resolution, release).items()
        for part in tuning.parts
    }
    needed |= {
        other: Reason("needed", source=name)
        # Another release's build may name other parts.
        for name in sorted(resolution.parts.keys() & recipe.parts.keys())
        for other in recipe.parts[name].needs
    }
    if upgraded := resolution.roots & {each.operator for each in catalog.upgraders}:
        needed[UPGRADERS] = Reason("needed", by=min(upgraded), source=min(upgraded))
    return resolution | Resolution(parts=needed)


def files_left_out(files: Iterable[str], kept: Collection[str], recipe: Recipe) -> dict[str, str]:
    """Those of the files that are in some other part than the kept ones, with that part."""
    linked = {*kept, *(name for name, part in recipe.parts.items() if part.replaced)}
    return {file: part for file in files if (part := recipe.part_of(file)) and part not in linked}


def replaced_function(file: str, kept: Collection[str], recipe: Recipe) -> str | None:
    """The function of this file that gives way to one of ours."""
    part = recipe.part_of(file)
    return recipe.parts[part].replaced if part and part not in kept else None
