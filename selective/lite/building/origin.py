"""Getting back from a build folder to the objects that it was linked from."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from selective.builds.folder import open_build
from selective.builds.manifest import Manifest
from selective.builds.provenance import recall
from selective.catalog.release import load_release
from selective.core.errors import ToolError
from selective.lite.building.objects.compiler import ObjectCompiler
from selective.lite.building.objects.jobs import JobPlanner
from selective.lite.building.objects.placeholders import BuiltFrom
from selective.lite.building.source.catalogs import open_source
from selective.lite.building.source.fetch import git_url
from selective.lite.building.source.pinned import pinned_tree
from selective.lite.building.source.workspace import prepare_workspace
from selective.lite.resolve.recorded import resolution_of
from selective.lite.resolve.resolution import Resolution
from selective.system.reporter import Reporter
from selective.toolchain.ninja import default_parallelism
from selective.toolchain.probe import find_toolchain
from selective.toolchain.targets import Target, load_target


@dataclass(frozen=True)
class Reopened:
    manifest: Manifest
    target: Target
    resolution: Resolution
    compiler: ObjectCompiler
    """Compiling `resolution` with it gives the library's own objects."""


def reopen_build(folder: Path, reporter: Reporter) -> Reopened:
    manifest = open_build(folder).manifest
    hint = "Run the same `selective build` on this machine first."
    if not (origin := recall(manifest)):
        raise ToolError("the cache does not know this build", where=str(folder), hint=hint)
    target = load_target(origin.target)
    toolchain = find_toolchain(origin.compiler, target)
    # Trimming or moving the cache takes a clone from where it was.
    if origin.source and (Path(origin.source).exists() or not git_url()):
        tree = open_source(Path(origin.source))
    else:
        release = load_release(manifest.pytorch_version)
        tree = pinned_tree(release, reporter)
    if tree.digest != origin.tree or toolchain.description != manifest.compiler:
        raise ToolError(
            "the sources or the compiler have changed since this build",
            where=str(folder),
            hint=hint,
        )
    models = [each.fingerprint for each in manifest.models.values()]
    compiler = ObjectCompiler(
        JobPlanner(prepare_workspace(tree, toolchain, target, reporter)),
        built_from=BuiltFrom(manifest.pytorch_version, manifest.mode, models),
        custom_sources=[*map(Path, origin.custom_sources)],
        parallelism=default_parallelism(),
        reporter=reporter,
    )
    return Reopened(manifest, target, resolution_of(manifest), compiler)
