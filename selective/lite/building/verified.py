"""A verified build of each request, from the cache or else from the pipeline."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from selective.builds.manifest import Manifest, Record, render_manifest
from selective.builds.names import MANIFEST_NAME
from selective.builds.options import BuildOptions
from selective.builds.provenance import Provenance
from selective.builds.result import Built
from selective.builds.verify import verify
from selective.core.errors import VerificationError, first_few
from selective.core.project import TRACED
from selective.core.weights import file_bytes
from selective.lite.building.manifest import Linked, describe_build
from selective.lite.building.pipeline import ExtraFiles, make_build
from selective.lite.building.request import Request, request_key
from selective.lite.building.source.fetch import git_url
from selective.system.cache import (
    cache_folder,
    digest,
    entry_names,
    file_digest,
    made_once,
    read_index,
    recording_use,
    scratch_folder,
)
from selective.system.reporter import Reporter

_SHARE_WORTH_A_WARNING = 0.03
_INDEX = ".index.json"


class _Index(Record, frozen=True):
    """Of a cached build, which serves any weights and so holds no manifest."""

    linked: Linked
    entries: list[str]
    """Those of the cache that went into it."""


def build_all(
    requests: Sequence[Request], options: BuildOptions, extra_files: ExtraFiles, reporter: Reporter
) -> list[Built]:
    finished = []
    for request in requests:
        if len(requests) > 1:
            reporter.step(f"Building for {request.target.name}")
        built = _build(request, partial(_verified, request, options, extra_files, reporter))
        _require_within_budgets(request, built.manifest.library.size)
        _warn_of_unsampled_methods(built.manifest, reporter)
        finished.append(built)
    return finished


def _build(request: Request, verified_in: Callable[[Path], Built]) -> Built:
    if request.project.custom_sources:
        # Only the compiler knows what they include, so only their objects are cached.
        with scratch_folder() as scratch:
            return verified_in(scratch / "build")
    shared = cache_folder("builds") / request_key(request)
    is_reused = shared.exists()
    try:
        return verified_in(shared)
    except VerificationError:
        if not is_reused or request.mode != TRACED:
            raise
    # The key leaves out the weights, and new ones can send a sample down another branch.
    weights = (file_digest(each.model.file) for each in request.inputs.sources if each.model)
    built = verified_in(shared.with_name(digest(shared.name, *weights)))
    # It is what leads the next build here.
    entries = built.provenance.entries + entry_names([shared])
    return replace(built, provenance=replace(built.provenance, entries=entries))


def _verified(
    request: Request,
    options: BuildOptions,
    extra_files: ExtraFiles,
    reporter: Reporter,
    folder: Path,
) -> Built:
    def make() -> None:
        with recording_use() as used:
            linked = make_build(request, folder, options, extra_files, reporter)
        index = msgspec.to_builtins(_Index(linked, entry_names(used)))
        (folder / _INDEX).write_text(json.dumps(index))

    index = msgspec.convert(read_index(made_once(folder, make, reporter) / _INDEX), _Index)
    checks = []
    if request.machine:
        reporter.step(f"Verifying on {request.machine}")
        checks = verify(folder, request.inputs, request.calls, request.tolerance, request.machine)
    paths = (path for path in sorted(folder.rglob("[!.]*")) if path.is_file())
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    manifest = describe_build(request, index.linked)
    entries = index.entries + entry_names([folder, request.tree.path])
    return Built(
        target=request.target,
        files={**files, MANIFEST_NAME: render_manifest(manifest).encode()},
        manifest=manifest,
        checks=checks,
        is_runnable=request.machine is not None,
        provenance=_provenance(request, options, entries),
    )


def _warn_of_unsampled_methods(manifest: Manifest, reporter: Reporter) -> None:
    if manifest.unsampled_bytes < _SHARE_WORTH_A_WARNING * manifest.library.size:
        return
    models = manifest.models.items()
    named = [f"{method} of {name}" for name, each in models for method in each.unsampled_methods]
    reporter.warn(
        f"no sample runs {first_few(named)}, so every path and dtype is kept for that."
        f" This is about {manifest.unsampled_bytes / 1e6:.1f} MB of the"
        f" {manifest.library.size / 1e6:.1f} MB."
        " Add samples, or name the methods to keep with --method"
    )


def _require_within_budgets(request: Request, size: int) -> None:
    inputs, project = request.inputs, request.project
    total = size + file_bytes(each.model for each in inputs.sources)
    for what, found, limit in (
        ("the library has", size, project.max_size),
        ("the library and the models have", total, project.max_total_size),
    ):
        if limit is not None and found > limit:
            raise VerificationError(
                f"{what} {found:,} bytes, {found - limit:,} over the budget of {limit:,}",
                hint="The output folder was left as it was.",
            )


def _provenance(request: Request, options: BuildOptions, entries: list[str]) -> Provenance:
    # So that a clone is found again by a command that is not told its address.
    is_clone = git_url() and not request.tree.is_excerpt
    return Provenance(
        source=str(request.tree.path) if options.source or is_clone else None,
        tree=request.tree.digest,
        compiler=str(request.toolchain.cxx),
        target=request.target.location,
        emulator=list(request.toolchain.emulator),
        custom_sources=[str(path.resolve()) for path in request.project.custom_sources],
        entries=entries,
    )
