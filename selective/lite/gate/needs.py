"""What inputs need of the lite interpreter, in the terms of a lock."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from selective.catalog.release import Release
from selective.core.deny import UNMATCHED
from selective.core.findings import Finding, faults
from selective.core.inputs import Inputs, Source
from selective.core.paths import seen_from
from selective.core.project import TRACED, Project
from selective.core.reasons import Reason
from selective.core.runtimes import LITE
from selective.core.samples import SampleKey
from selective.gate.lock import LIST, MODEL, TRACE, Lock, Needs, Subject
from selective.gate.report import Failure
from selective.graph.uses import uses_of
from selective.lite.resolve.demand import Demand
from selective.lite.resolve.graph_digest import graph_digest
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.study import Study
from selective.system.text import decode


@dataclass(frozen=True)
class Wanted:
    """A study, in the terms of a lock."""

    study: Study
    subjects: Sequence[Subject]
    lock: Lock
    """What `selective lock` would write."""

    @property
    def release(self) -> Release:
        return self.study.release


def wanted_by(study: Study) -> Wanted:
    project, plan, release = study.inputs.project or Project(Path()), study.plan, study.release
    sources = study.inputs.sources
    subjects = [_subject(each, study.demand, plan.mode, project, release) for each in sources]
    lock = Lock(
        runtime=LITE,
        runtime_version=release.version,
        mode=plan.mode,
        optimize=plan.optimize,
        inputs={subject.name: subject.needs for subject in subjects},
        custom_sources=_digests(project),
    )
    return Wanted(study, subjects, lock)


def unsupported(inputs: Inputs, found: Iterable[Finding]) -> list[Failure]:
    """What no build of this runtime can provide."""
    files = {source.name: source.model.path for source in inputs.sources if source.model}
    return [
        Failure("unsupported", each.where, each.message, hint=each.fix, file=files.get(each.where))
        for each in faults(found)
        if each.code != UNMATCHED
    ]


def _subject(
    source: Source, demand: Demand, mode: str, project: Project, release: Release
) -> Subject:
    need = demand.only(source.name).asked
    needs = as_needs(need, TRACE if source.name in demand.traced_files else LIST)
    if not (model := source.model):
        formats = {name for name, part in release.recipe.parts.items() if part.model_format}
        guesses = formats - set(project.parts) | (set() if source.is_traced else need.backends)
        lines = {
            name: f"({uses[0]})"
            for name, operator in source.selection.operators.items()
            if (uses := uses_of(operator)) and uses[0].location
        }
        return Subject(source.name, needs, users=lines, guesses=frozenset(guesses))
    users = {}
    for name, reason in need.operators.items():
        methods = sorted(
            method.name if method.is_callable else method.qualified_name.removeprefix("__torch__.")
            for method in model.methods
            if name in method.operators
        )
        users[name] = f"in {', '.join(methods)}" if methods else f"({reason})"
    needs = replace(
        needs,
        kind=MODEL,
        fingerprint=model.fingerprint,
        graph=graph_digest(model, release.catalog),
        tensor_dtypes=frozenset(tensor.dtype for tensor in model.tensors),
        samples=_samples(source) if mode == TRACED else frozenset(),
        profile=demand.profiles.get(source.name),
    )
    others = {method.name: method.operators for method in model.left_out}
    return Subject(
        source.name, needs, model.path, users, methods=model.callable_names, other_methods=others
    )


def _samples(source: Source) -> frozenset[SampleKey]:
    from selective.read.samples import calls_of, with_later

    return frozenset(call.key for call in with_later(calls_of(source)) if call.key)


def _digests(project: Project) -> dict[str, str]:
    """Of the text, so that a checkout with other line ends agrees."""
    return {
        seen_from(project.path.parent, path): hashlib.sha256(
            decode(path.read_bytes()).encode()
        ).hexdigest()
        for path in project.custom_sources
    }


def as_needs(resolution: Resolution, kind: str = LIST) -> Needs:
    return Needs(
        kind=kind,
        roots=resolution.roots,
        inner_operators=frozenset(resolution.operators) - resolution.roots,
        classes=frozenset(resolution.classes),
        features=frozenset(resolution.features),
        parts=frozenset(resolution.parts),
        backends=resolution.backends,
        kernels=frozenset(resolution.dtypes),
        left_out_methods=resolution.left_out_methods,
    )


def as_resolution(needs: Needs, source: str) -> Resolution:
    reason = Reason("listed", source=source)
    return Resolution(
        operators=dict.fromkeys(needs.roots | needs.inner_operators, reason),
        roots=needs.roots,
        dtypes=dict.fromkeys(needs.kernels, reason),
        classes=dict.fromkeys(needs.classes, reason),
        features=dict.fromkeys(needs.features, reason),
        parts=dict.fromkeys(needs.parts, reason),
        backends=needs.backends,
    )
