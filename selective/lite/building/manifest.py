"""Describing a linked library in its manifest."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from importlib.metadata import version

from msgspec.structs import asdict

from selective.builds.manifest import (
    FORMAT_VERSION,
    Holdings,
    LibraryRecord,
    Manifest,
    ModelRecord,
    OperatorRecord,
    PlatformRecord,
    ProfileRecord,
    ReasonRecord,
    Record,
    SampleRecord,
)
from selective.catalog.release import Release
from selective.core.inputs import Source
from selective.core.model import Model
from selective.core.project import TRACED
from selective.core.reasons import Reason
from selective.core.runtimes import LITE
from selective.core.weights import file_bytes
from selective.lite.building.objects.compiled import Compiled
from selective.lite.building.request import Request
from selective.lite.resolve.graph_digest import graph_digest
from selective.lite.resolve.keep import Kept
from selective.lite.resolve.traced import unsampled_methods
from selective.lite.resolve.tuning import tunings_of
from selective.lite.sizes.estimate import estimate_size
from selective.read.ptl.weights import read_weights


class Linked(Record, frozen=True):
    """What compiling and tracing found out. The cache keeps it beside the library."""

    holdings: Holdings
    unreached_roots: dict[str, tuple[str, ...]]
    roots_run: dict[str, tuple[str, ...]]
    """Both by traced model."""


def describe_library(content: bytes, kept: Kept, compiled: Compiled, release: Release) -> Linked:
    resolution, files = compiled.resolution, {job.name for job in compiled.jobs}
    dtypes: dict[str, dict[str, ReasonRecord]] = {}
    for (tag, dtype), reason in resolution.dtypes.items():
        dtypes.setdefault(tag, {})[dtype] = _record(reason)
    holdings = Holdings(
        library=LibraryRecord(len(content), hashlib.sha256(content).hexdigest()),
        backends=tuple(sorted(resolution.backends)),
        keeps_all_dtypes=resolution.keeps_all_dtypes,
        operators={
            name: OperatorRecord(name in resolution.roots, _record(reason))
            for name, reason in resolution.operators.items()
        },
        kernel_dtypes=dtypes,
        custom_classes=_records(resolution.classes),
        build_features=_records(resolution.features),
        parts=_records(resolution.parts),
        compiled_files=tuple(sorted(files)),
        cuts={name: tuple(sorted(removed)) for name, removed in resolution.cuts.items()},
        left_out_methods=tuple(sorted(resolution.left_out_methods)),
        corrections=tuple(name for name, each in release.corrections.items() if each.file in files),
        optimize=resolution.optimize,
        tunings=tuple(tunings_of(resolution, release)),
        unsampled_bytes=round(len(content) * _unsampled_share(kept, release)),
    )
    return Linked(
        holdings,
        {name: tuple(roots) for name, roots in kept.unreached.items()},
        {name: tuple(roots) for name, roots in kept.ran.items()},
    )


def describe_build(request: Request, linked: Linked) -> Manifest:
    sources = request.inputs.sources
    models = {s.name: _model(s, s.model, request, linked) for s in sources if s.model}
    tracer = request.stand_in.target if request.stand_in else request.target
    return Manifest(
        **asdict(linked.holdings),
        format_version=FORMAT_VERSION,
        selective_version=version("selective"),
        runtime=LITE,
        pytorch_version=request.tree.version,
        target=request.target.name,
        platform=PlatformRecord.of(request.toolchain.platform),
        compiler=request.toolchain.description,
        mode=request.mode,
        traced_on=tracer.name if request.mode == TRACED and models else None,
        verified=bool(models) and request.machine is not None and not request.target.rig,
        rig=request.target.rig,
        lto=request.lto,
        shared_libraries={},
        inputs=tuple(source.name for source in sources),
        models=models,
    )


def _unsampled_share(kept: Kept, release: Release) -> float:
    if kept.sampled_alone is None:
        return 0
    less, whole = (estimate_size(each, release) for each in (kept.sampled_alone, kept.resolution))
    return max(0, 1 - less / whole)


def _model(source: Source, model: Model, request: Request, linked: Linked) -> ModelRecord:
    name, is_run = source.name, request.machine is not None
    profile = request.demand.profiles.get(name)
    return ModelRecord(
        fingerprint=model.fingerprint,
        graph=graph_digest(model, request.tree.release.catalog),
        roots=model.operators,
        methods={each.qualified_name: each.operators for each in model.methods},
        unreached_roots=linked.unreached_roots.get(name),
        samples=tuple(
            SampleRecord.of(call.label, each.key, compared=call.expected is not None and is_run)
            for call in request.calls[name]
            for each in (call, *call.later)
            if each.key and (is_run or request.stand_in)
        ),
        roots_run=linked.roots_run.get(name),
        unsampled_methods=tuple(unsampled_methods(source)) if name in linked.roots_run else (),
        typed=ProfileRecord.of(profile) if profile else None,
        weights=read_weights(model).digest,
        outputs=tuple(call.outputs_digest for call in request.calls[name] if call.expected),
        rtol=request.tolerance.rtol,
        atol=request.tolerance.atol,
        size=file_bytes([model]),
    )


def _record(reason: Reason) -> ReasonRecord:
    return ReasonRecord(reason.kind, reason.by, reason.origin)


def _records(reasons: Mapping[str, Reason]) -> dict[str, ReasonRecord]:
    return {name: _record(reason) for name, reason in reasons.items()}
