"""A verified build of each request, from the cache or else from the pipeline."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from selective.builds.manifest import Manifest, parse_manifest, render_manifest
from selective.builds.names import MANIFEST_NAME
from selective.builds.options import BuildOptions
from selective.builds.provenance import Provenance
from selective.builds.result import Built
from selective.builds.tolerance import Tolerance
from selective.builds.verify import Check, verify
from selective.core.errors import VerificationError, first_few
from selective.core.project import TRACED
from selective.core.weights import file_bytes
from selective.lite.building.manifest import with_weights
from selective.lite.building.pipeline import ExtraFiles, make_build
from selective.lite.building.request import Request, request_key
from selective.lite.building.source.fetch import git_url
from selective.system.cache import (
    cache_folder,
    digest,
    entry_names,
    file_digest,
    made_once,
    recording_use,
    scratch_folder,
)
from selective.system.reporter import Reporter

_SHARE_WORTH_A_WARNING = 0.03
_ENTRIES = ".entries"
"""In a cached build: the entries of the cache that went into it, one a line."""

_Verified = tuple[dict[str, bytes], list[Check], list[str]]


def build_all(
    requests: Sequence[Request], options: BuildOptions, extra_files: ExtraFiles, reporter: Reporter
) -> list[Built]:
    finished = []
    for request in requests:
        if len(requests) > 1:
            reporter.step(f"Building for {request.target.name}")
        files, checks, entries = _build(request, options, extra_files, reporter)
        cached = parse_manifest(files[MANIFEST_NAME], MANIFEST_NAME)
        manifest = with_weights(cached, request, Tolerance(options.rtol, options.atol))
        built = Built(
            target=request.target,
            files={**files, MANIFEST_NAME: render_manifest(manifest).encode()},
            manifest=manifest,
            checks=checks,
            is_runnable=request.machine is not None,
            provenance=_provenance(request, options, entries),
        )
        _warn_of_unsampled_methods(built.manifest, reporter)
        finished.append(built)
    return finished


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


def _build(
    request: Request, options: BuildOptions, extra_files: ExtraFiles, reporter: Reporter
) -> _Verified:
    """The build folder's files, the checks that they passed, and the cache's entries for them."""
    inputs, project = request.inputs, request.project
    tolerance = Tolerance(options.rtol, options.atol)

    def make(built: Path) -> None:
        with recording_use() as used:
            make_build(request, built, options, extra_files, reporter)
        (built / _ENTRIES).write_text("\n".join(entry_names(used)))

    def verified(built: Path) -> _Verified:
        made_once(built, lambda: make(built), reporter)
        checks = []
        if request.machine:
            reporter.step(f"Verifying on {request.machine}")
            checks = verify(built, inputs, request.calls, tolerance, request.machine)
        paths = (path for path in sorted(built.rglob("[!.]*")) if path.is_file())
        files = {path.relative_to(built).as_posix(): path.read_bytes() for path in paths}
        entries = (built / _ENTRIES).read_text().splitlines()
        return files, checks, entries + entry_names([built, request.tree.path])

    if project.custom_sources:
        # Only the compiler knows what they include, so only their objects are cached.
        with scratch_folder() as scratch:
            contents, checks, entries = verified(scratch / "build")
    else:
        shared = cache_folder("builds") / request_key(request)
        is_reused = shared.exists()
        try:
            contents, checks, entries = verified(shared)
        except VerificationError:
            if not is_reused or request.mode != TRACED:
                raise
            # The key leaves out the weights, and new ones can send a sample down another branch.
            weights = (file_digest(each.model.file) for each in inputs.sources if each.model)
            for_weights = shared.with_name(digest(shared.name, *weights))
            contents, checks, entries = verified(for_weights)
            # It is what leads the next build here.
            entries += entry_names([shared])

    size = len(contents[request.toolchain.platform.library])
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
    return contents, checks, entries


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
