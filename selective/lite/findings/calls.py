"""Calls that fail on any build, though the runtime knows their operators."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

from selective.catalog.recipe import matches
from selective.core.bytecode import Function
from selective.core.compiled import foreign_to_pytorch
from selective.core.findings import ERROR, WARNING, Finding
from selective.core.inputs import Source
from selective.core.model import Model
from selective.graph.ir import family_of
from selective.graph.lifting.sites import CallSite, call_sites
from selective.lite.findings.context import Context
from selective.lite.findings.obstacles import Judge, Obstacle, Odds, always_failing, judges
from selective.lite.findings.older import OLDER_CALL, older_obstacle
from selective.lite.findings.paths import Paths
from selective.lite.resolve.parts import LAPACK
from selective.lite.resolve.upgraders import older_calls_of

_SETSTATE = "__setstate__"


def failing_calls(source: Source, context: Context) -> Iterator[Finding]:
    """An error if a method cannot return without such a call, or seldom does. Else a warning."""
    if not (model := source.model):
        return

    @cache
    def judges_of(name: str, given: int) -> list[Judge]:
        return list(judges(name, given, context))

    # Following the code takes a while, and most models have nothing to judge.
    paths = cache(lambda: Paths(source, model, context))
    older = older_calls_of(model, context.release)
    entries = {m.qualified_name for m in model.methods if m.is_callable or m.name == _SETSTATE}
    for function in chosen_functions(model):
        met = [
            (site, obstacle)
            for site in call_sites(function)
            for judge in judges_of(site.operator, site.given)
            if (arguments := paths().arguments(site)) is not None
            if (obstacle := judge(arguments)).odds
        ]
        met += _newer_while_loading(function, context)
        met += (
            (site, old)
            for site in call_sites(function)
            if site.operator in older
            and (old := older_obstacle(site, older[site.operator], paths()))
        )
        sure = {site.place for site, obstacle in met if obstacle.odds == Odds.SURELY}
        is_doomed = bool(sure) and function.qualified_name in entries
        is_doomed = is_doomed and not paths().can_return(function, sure)
        yield from _worded(source.name, met, is_doomed=is_doomed)


def listed_roots(source: Source, context: Context) -> Iterator[Finding]:
    """A list does not say whether a root ever runs, nor which overload a bare name stood for."""
    if source.model:
        return
    roots = filter(source.selection.is_root_operator, source.selection.operators)
    obstacles = {name: always_failing(name, context) for name in roots}
    usable = {family_of(name) for name, obstacle in obstacles.items() if not obstacle}
    for name, obstacle in obstacles.items():
        if obstacle and family_of(name) not in usable:
            message = f"it lists {name}{obstacle.problem}"
            yield Finding(WARNING, obstacle.code, source.name, message, obstacle.fix, name)


def served_only_by_us(source: Source, context: Context) -> Iterator[Finding]:
    """For someone who compiles PyTorch with this selection."""
    if not context.is_own_build:
        return
    if own := foreign_to_pytorch(source.selection.operators):
        yield Finding(ERROR, "own-operator", source.name, *own)
    release, problems = context.release, {}
    for name in source.selection.operators:
        if matches(name, release.recipe.parts[LAPACK].operators):
            problems[name] = "configured-out", "can need LAPACK, which PyTorch's mobile builds lack"
    for function in chosen_functions(source.model) if source.model else ():
        for site in filter(lambda site: _has_newer_argument(site, context), call_sites(function)):
            problem = "is given a newer argument, on which PyTorch's own interpreter fails"
            problems[site.operator] = "newer-argument", problem
    for name in older_calls_of(source.model, release) if source.model else ():
        problem = "has changed since the model was exported, and PyTorch's own loader ignores that"
        problems[name] = OLDER_CALL, problem
    for name, (code, problem) in sorted(problems.items()):
        fix = "`selective build` makes a runtime that runs it."
        yield Finding(WARNING, code, source.name, f"{name} {problem}", fix, name, may_fail=True)


def chosen_functions(model: Model) -> list[Function]:
    names = {method.qualified_name for method in model.methods}
    functions = model.code.functions if model.code else ()
    return [function for function in functions if function.qualified_name in names]


def _has_newer_argument(site: CallSite, context: Context) -> bool:
    is_known = site.operator in context.release.limits.newer_arguments
    return is_known and site.given > len(context.schemas[site.operator].parameters)


def _newer_while_loading(
    function: Function, context: Context
) -> Iterator[tuple[CallSite, Obstacle]]:
    """cpp/newer_arguments.cpp can only act once the model has loaded."""
    for site in call_sites(function) if function.name == _SETSTATE else ():
        if _has_newer_argument(site, context):
            problem = " with a newer argument, which is not served while a model loads"
            fix = "Compute it before exporting the model, or in another method."
            yield site, Obstacle("newer-argument", problem, fix)


def _worded(
    where: str, met: Sequence[tuple[CallSite, Obstacle]], *, is_doomed: bool
) -> Iterator[Finding]:
    """One for each operator and problem, however many calls have it."""
    found: dict[tuple[str, str], Finding] = {}
    for site, obstacle in sorted(met, key=lambda pair: -pair[1].odds):
        is_error, name = is_doomed and obstacle.odds == Odds.SURELY, site.operator
        verdict = "cannot run: it calls" if is_error else "fails for any input that makes it call"
        message = f"{site.function.name[:100]} {verdict} {name}{obstacle.problem}"
        is_error |= obstacle.is_usual
        severity = ERROR if is_error else WARNING
        finding = Finding(
            severity, obstacle.code, where, message, obstacle.fix, name, may_fail=not is_error
        )
        found.setdefault((name, obstacle.problem), finding)
    return iter(found.values())
