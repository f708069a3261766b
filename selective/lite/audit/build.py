"""The report on a build folder, from what was recorded when it was linked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from selective.audit.report import Input, Report, TracedSample
from selective.builds.folder import BuildFolder, open_build
from selective.builds.manifest import BUILD_AGAIN, Manifest, ModelRecord
from selective.builds.names import MANIFEST_NAME, SIZES_NAME
from selective.catalog.release import Release
from selective.core.errors import InputError, first_few
from selective.core.findings import WARNING, Finding
from selective.core.inputs import Inputs
from selective.core.model import Model
from selective.core.project import SAFE, TYPED
from selective.core.reasons import Reason
from selective.core.runtimes import LITE
from selective.core.weights import file_bytes, weight_sizes
from selective.lite.audit.entries import Weighing, describe
from selective.lite.audit.selection import LiteSelection, cuts_of, methods_of, tuning_entries
from selective.lite.findings.context import Context
from selective.lite.findings.corrections import missing_corrections
from selective.lite.findings.names import stale_tags
from selective.lite.resolve.demand import Demand
from selective.lite.resolve.keep import what_is_kept
from selective.lite.resolve.parts import with_implied_parts
from selective.lite.resolve.recorded import resolution_of
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.traced import can_reach_tensors
from selective.lite.sizes.estimate import estimate_shares
from selective.lite.sizes.sizes_file import Measurement, read_sizes

Key = TypeVar("Key")


def audit_build(
    folder: Path, release: Release, *, models: Inputs | None = None, source_lines: bool = True
) -> Report:
    """`models` are some of those that it was built for. They add methods and source lines."""
    build = open_build(folder)
    manifest, resolution = build.manifest, resolution_of(build.manifest)
    inputs = tuple(_input(name, manifest) for name in manifest.inputs)
    findings = list(_findings(build, resolution, release))
    measurement = read_sizes(folder)
    if measurement and measurement.sha256 != manifest.library.sha256:
        message, fix = "it was measured on another library", BUILD_AGAIN
        findings.append(Finding(WARNING, "stale-sizes", SIZES_NAME, message, fix))
        measurement = None

    recorded = measurement.needs if measurement else {}
    at_hand = _matched(models, manifest) if models else {}
    methods = {name: each.methods for name, each in manifest.models.items()}
    selection = LiteSelection(
        release=release,
        resolution=resolution,
        needs={
            each.name: _need(each, recorded.get(each.name), manifest, resolution, release)
            for each in inputs
        },
        methods=methods | {name: methods_of(model) for name, model in at_hand.items()},
        models=at_hand,
    )
    weighing = _weighing(measurement, manifest.library.size, resolution, release)
    entries, sizes = describe(selection, weighing, source_lines=source_lines)
    notes = []
    if len(inputs) > 1 and (guessed := [e.name for e in inputs if e.name not in recorded]):
        notes.append(
            f"The build did not record what {first_few(guessed)} needed, so the inputs behind"
            " each entry, and their bytes, are inferred."
        )
    return Report(
        runtime=LITE,
        version=manifest.pytorch_version,
        mode=manifest.mode,
        optimize=manifest.optimize,
        inputs=tuple(_with_weights(each, at_hand.get(each.name)) for each in inputs),
        entries=entries,
        cuts=cuts_of(resolution, release),
        tunings=tuning_entries(manifest.tunings, resolution, release),
        findings=tuple(findings),
        notes=tuple(notes),
        sizes=sizes,
    )


def _input(name: str, manifest: Manifest) -> Input:
    model = manifest.models.get(name)
    if not model:
        return Input(name)
    dtypes = model.typed.input_dtypes if model.typed else {}
    plain = Input(
        name, input_dtypes=dtypes, left_out_methods=manifest.left_out_methods, size=model.size
    )
    if model.unreached_roots is None:
        return plain
    ran = _roots_run(model)
    return replace(
        plain,
        unreached_roots=tuple(each for each in model.unreached_roots if each not in ran),
        partly_reached_roots=tuple(each for each in model.unreached_roots if each in ran),
        samples=tuple(TracedSample(s.name, s.method, s.inputs) for s in model.samples),
    )


def _with_weights(given: Input, model: Model | None) -> Input:
    return replace(given, size=file_bytes([model]), weights=weight_sizes(model)) if model else given


def _roots_run(model: ModelRecord) -> set[str]:
    """The first manifests do not say. There, a root of two methods may have run in one."""
    if model.roots_run is not None:
        return set(model.roots_run)
    sampled = {sample.method for sample in model.samples}
    return {
        root
        for method, roots in model.methods.items()
        if method.rpartition(".")[2] in sampled
        for root in roots
        if sum(root in others for others in model.methods.values()) > 1
    }


def _findings(build: BuildFolder, resolution: Resolution, release: Release) -> Iterator[Finding]:
    manifest, name, exists = build.manifest, build.platform.library, build.library.is_file()
    if not (exists and build.has_its_library()):
        state = "has changed since the build" if exists else "is missing"
        message = f"it {state}; the sizes are those of the library that was built"
        yield Finding(WARNING, "changed-library", name, message, BUILD_AGAIN)
    if (version := manifest.pytorch_version) != release.version:
        message = f"the build is of PyTorch {version}, and the catalog of {release.version}"
        fix = "Give the build's source tree with --source."
        yield Finding(WARNING, "wrong-version", MANIFEST_NAME, message, fix)
        return
    made, files = manifest.corrections, manifest.compiled_files
    yield from missing_corrections(resolution, made, files, release, name)
    listed: dict[str, set[str]] = {}
    for (tag, _), reason in resolution.dtypes.items():
        if reason.kind == "listed":
            listed.setdefault(reason.source, set()).add(tag)
    context = Context(release)
    for source, tags in sorted(listed.items()):
        yield from stale_tags(source, tags, context)


def _matched(inputs: Inputs, manifest: Manifest) -> dict[str, Model]:
    """The models by the names that the build knows them by."""
    matched = {}
    for source in inputs.sources:
        if not source.model:
            continue
        built = manifest.models.items()
        names = [name for name, each in built if each.fingerprint == source.model.fingerprint]
        if not names:
            raise InputError(
                "is not one of the models that this build was made for",
                where=source.name,
                hint="To compare it with the build, use `selective diff` or `selective check`.",
            )
        matched.update(
            dict.fromkeys([source.name] if source.name in names else names, source.model)
        )
    if not matched:
        raise InputError(
            "only its own models can be given beside a build folder",
            hint="Audit operator files by themselves, or compare them with `selective diff`.",
        )
    return matched


def _need(
    source: Input,
    recorded: Resolution | None,
    manifest: Manifest,
    resolution: Resolution,
    release: Release,
) -> Resolution:
    if len(manifest.inputs) == 1:
        return resolution
    need = recorded or _inferred(source.name, manifest, resolution)
    need = replace(need, backends=resolution.backends, optimize=resolution.optimize)
    is_traced_file = not recorded and manifest.mode != SAFE and source.name not in manifest.models
    if is_traced_file:
        return with_implied_parts(need, release)
    if (model := manifest.models.get(source.name)) and model.typed:
        typed = Demand({source.name: need}, profiles={source.name: model.typed.as_profile()})
        return what_is_kept(typed, release, TYPED).resolution
    start = need
    if recorded and source.unreached_roots is not None:
        names = [
            name
            for name in (*source.unreached_roots, *source.partly_reached_roots)
            if name in need.operators
        ]
        start = replace(need, operators={name: need.operators[name] for name in names})
        if not can_reach_tensors(start, {}, release.catalog):
            return with_implied_parts(need, release)
    # The compiled objects decided the closure, and may have added to what the catalog knows.
    added = {name: why for name, why in resolution.operators.items() if why.kind == "objects"}
    dtypes = {key: why for key, why in resolution.dtypes.items() if why.kind == "objects"}
    demand = Demand({source.name: start | Resolution(operators=added, dtypes=dtypes)})
    return need | what_is_kept(demand, release, SAFE).resolution


def _inferred(name: str, manifest: Manifest, resolution: Resolution) -> Resolution:
    """Its roots, and the entries whose reasons name it. Each entry has only one reason."""

    def own(reasons: Mapping[Key, Reason]) -> dict[Key, Reason]:
        return {key: reason for key, reason in reasons.items() if reason.source == name}

    roots = manifest.models[name].roots if name in manifest.models else ()
    operators = own(resolution.operators) | dict.fromkeys(roots, Reason("root", source=name))
    return Resolution(
        operators=operators,
        roots=frozenset(each for each, reason in operators.items() if reason.kind == "root"),
        dtypes=own(resolution.dtypes),
        classes=own(resolution.classes),
        features=own(resolution.features),
        parts=own(resolution.parts),
    )


def _weighing(
    measurement: Measurement | None, size: int, resolution: Resolution, release: Release
) -> Weighing:
    if measurement and measurement.shares:
        basis = "Measured on the stripped library, from its link map."
        return Weighing(measurement.shares, size, basis, True, True)
    shares = estimate_shares(resolution, release)
    estimate = sum(share.size for share in shares)
    scaled = [replace(share, size=share.size * size // estimate) for share in shares]
    cause = "its link map could not be read" if measurement else f"it has no current {SIZES_NAME}"
    basis = (
        f"The total is the library's size. The rows are not measured, as {cause}:"
        " they are estimates, scaled to the total."
    )
    return Weighing(scaled, size, basis, total_is_measured=True)
