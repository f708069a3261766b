"""From a request to a linked library: select on compiled objects, compile what is kept, link."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path

from selective.builds.folder import BuildFolder
from selective.builds.names import API_HEADER, API_SOURCES
from selective.builds.options import BuildOptions
from selective.builds.publish import publish
from selective.core.findings import refuse
from selective.core.project import TRACED
from selective.lite.building.evidence import ObjectEvidence
from selective.lite.building.manifest import Linked, describe_build, describe_library
from selective.lite.building.measure.record import record_sizes
from selective.lite.building.objects.compiler import ObjectCompiler
from selective.lite.building.objects.custom import with_custom_code
from selective.lite.building.objects.jobs import JobPlanner
from selective.lite.building.objects.link import link
from selective.lite.building.objects.placeholders import BuiltFrom
from selective.lite.building.outputs import generated_files
from selective.lite.building.request import Request
from selective.lite.building.source.workspace import Workspace, prepare_workspace
from selective.lite.building.trace.tracer import Tracer
from selective.lite.findings.deny import denied_in
from selective.lite.resolve.keep import what_is_kept
from selective.system.reporter import Reporter
from selective.toolchain.ninja import default_parallelism
from selective.toolchain.probe import Toolchain
from selective.toolchain.targets import Target

ExtraFiles = Callable[[BuildFolder, Workspace, Reporter], Mapping[str, bytes]]
"""Gives more files for a build's folder, while its sources and toolchain are at hand."""


def make_build(
    request: Request,
    folder: Path,
    options: BuildOptions,
    extra_files: ExtraFiles,
    reporter: Reporter,
) -> Linked:
    """Fills the folder with a build that is yet to be verified, and so has no manifest."""
    models = [each.model.fingerprint for each in request.inputs.sources if each.model]

    def compiler_for(target: Target, toolchain: Toolchain) -> ObjectCompiler:
        workspace = prepare_workspace(request.tree, toolchain, target, reporter)
        return ObjectCompiler(
            JobPlanner(workspace, options.launcher),
            built_from=BuiltFrom(request.tree.version, request.mode, models),
            custom_sources=request.project.custom_sources,
            parallelism=options.jobs or default_parallelism(),
            reporter=reporter,
        )

    compiler, tracer = compiler_for(request.target, request.toolchain), None
    if other := request.stand_in:
        tracer = Tracer(compiler_for(other.target, other.toolchain), other.machine, request.calls)
    elif request.machine and any(request.calls.values()):
        tracer = Tracer(compiler, request.machine, request.calls)
    custom = [] if request.mode == TRACED else compiler.custom_objects()
    release, demand = request.tree.release, request.demand
    for each in custom:
        demand = with_custom_code(demand, each, release, request.target.backends, reporter)
    evidence = ObjectEvidence(compiler, tracer, custom)

    kept = what_is_kept(demand, release, request.mode, evidence=evidence)
    refuse(denied_in(kept.resolution, request.project.deny))
    compiled = evidence.objects_of(kept.resolution)
    reporter.step("Linking, with link-time optimisation" if request.lto else "Linking")
    link(compiler, compiled, folder, lto=request.lto)

    record_sizes(folder, compiler.planner.workspace, compiled, kept.needs)
    files = generated_files(compiled.resolution, release.catalog, compiled.registries)
    files[API_HEADER] = (API_SOURCES / API_HEADER).read_bytes()
    publish(files, folder)
    library = (folder / request.toolchain.platform.library).read_bytes()
    linked = describe_library(library, kept, compiled, release)
    build = BuildFolder(folder, describe_build(request, linked))
    publish(extra_files(build, compiler.planner.workspace, reporter), folder)
    return linked
