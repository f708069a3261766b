"""`selective build`: checks, the pipeline, verification, and only then the output folder."""

from __future__ import annotations

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from selective.core.errors import VerificationError
from selective.core.inputs import Inputs
from selective.emit.files import write_if_changed
from selective.native.cache import cache_folder, digest, file_digest, made_once, scratch_folder
from selective.native.compiler import default_parallelism
from selective.native.jobs import JobPlanner
from selective.native.manifest import MANIFEST_NAME, render_manifest
from selective.native.objects import ObjectCompiler
from selective.native.origin import remember_origin
from selective.native.outputs import generated_files, publish, require_writable
from selective.native.own_sources import API_HEADER
from selective.native.pipeline import Pipeline
from selective.native.reporter import Reporter
from selective.native.request import BuildOptions, Request, prepare_request, request_key
from selective.native.runner import LIBRARY, Tolerance
from selective.native.sizes import record_sizes
from selective.native.verify import Check, verify
from selective.native.workspace import prepare_workspace


@dataclass(frozen=True, kw_only=True)
class BuildResult:
    library: Path
    size: int
    """Of the stripped library, in bytes."""
    shared_libraries: Mapping[str, int]
    """The sizes of the libraries that it needs and that were copied beside it."""
    mode: str
    operators: int
    roots: int
    checks: Sequence[Check]


def build_runtime(
    inputs: Inputs,
    folder: str | Path,
    options: BuildOptions | None = None,
    reporter: Reporter | None = None,
) -> BuildResult:
    """Compiles and verifies a runtime. The folder is written only once all has passed."""
    folder, options, reporter = Path(folder), options or BuildOptions(), reporter or Reporter()
    require_writable(folder)
    request = prepare_request(inputs, options, reporter)
    project, default = request.project, Tolerance()
    tolerance = Tolerance(
        next(each for each in (options.rtol, project.rtol, default.rtol) if each is not None),
        next(each for each in (options.atol, project.atol, default.atol) if each is not None),
    )

    def verified(built: Path) -> tuple[dict[str, bytes], list[Check]]:
        made_once(built, lambda: _make(request, built, options, reporter), reporter)
        reporter.step("Verifying")
        checks = verify(built, inputs.sources, request.calls, tolerance)
        paths = (path for path in sorted(built.rglob("[!.]*")) if path.is_file())
        return {path.relative_to(built).as_posix(): path.read_bytes() for path in paths}, checks

    if project.custom_sources:
        # Only the compiler knows what they include, so only their objects are cached.
        with scratch_folder() as scratch:
            contents, checks = verified(scratch / "build")
    else:
        shared = cache_folder("builds") / request_key(request)
        is_reused = shared.exists()
        try:
            contents, checks = verified(shared)
        except VerificationError:
            if not is_reused or request.mode == "safe":
                raise
            # The key leaves out the weights, and new ones can send a sample down another branch.
            weights = (file_digest(each.model.path) for each in inputs.sources if each.model)
            contents, checks = verified(shared.with_name(digest(shared.name, *weights)))

    manifest = json.loads(contents[MANIFEST_NAME])
    size = len(contents[LIBRARY])
    if project.max_size is not None and size > project.max_size:
        raise VerificationError(
            f"the library has {size:,} bytes, {size - project.max_size:,} over the budget of"
            f" {project.max_size:,}",
            hint="The output folder was left as it was.",
        )
    publish(contents, folder)
    remember_origin(manifest, request, options.source)
    return BuildResult(
        library=folder / LIBRARY,
        size=size,
        shared_libraries=manifest["shared_libraries"],
        mode=manifest["mode"],
        operators=len(manifest["operators"]),
        roots=sum(entry["root"] for entry in manifest["operators"].values()),
        checks=checks,
    )


def _make(request: Request, folder: Path, options: BuildOptions, reporter: Reporter) -> None:
    workspace = prepare_workspace(request.tree, request.toolchain, request.target, reporter)
    compiler = ObjectCompiler(
        JobPlanner(workspace, options.launcher),
        request.catalog,
        custom_sources=request.project.custom_sources,
        parallelism=options.jobs or default_parallelism(),
        reporter=reporter,
    )
    sources = request.inputs.sources
    pipeline = Pipeline(
        compiler,
        request.catalog,
        sources,
        request.calls,
        request.demand,
        request.project.deny,
        reporter,
    )
    outcome = pipeline.safe(folder) if request.mode == "safe" else pipeline.traced(folder)
    compiled = outcome.compiled
    record_sizes(folder, compiled, request.catalog, outcome.needs)
    publish(generated_files(compiled.resolution, request.catalog, compiled.registries), folder)
    (folder / "include").mkdir()
    shutil.copyfile(API_HEADER, folder / "include" / API_HEADER.name)
    manifest = render_manifest(
        folder,
        compiled,
        workspace,
        target=request.target.name,
        mode=request.mode,
        sources=sources,
        calls=request.calls,
        unreached=outcome.unreached,
    )
    write_if_changed(folder / MANIFEST_NAME, manifest)
