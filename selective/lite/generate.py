"""The resolved selection as files for a build of the user's own."""

from __future__ import annotations

from pathlib import Path

from selective.builds.names import REGISTRIES
from selective.builds.publish import publish, require_ours, require_writable
from selective.core.builder import SelectiveBuilder
from selective.emit.header import HEADER_NAME
from selective.emit.selection_yaml import SELECTION_NAME
from selective.lite.building.outputs import generated_files
from selective.lite.building.source.pinned import pinned_tree
from selective.lite.building.source.registries import generate_registries
from selective.lite.building.source.tree import SourceTree
from selective.lite.findings.corrections import uncorrected_faults
from selective.lite.resolve.parts import registry_keys
from selective.lite.resolve.study import Study
from selective.system.reporter import Reporter


def write_sources(
    study: Study, own_tree: SourceTree | None, folder: Path, reporter: Reporter
) -> SelectiveBuilder:
    require_writable(folder)
    require_ours(folder, (HEADER_NAME, SELECTION_NAME))
    kept, release = study.kept, study.release
    for note in kept.demand.notes:
        reporter.note(note)
    resolution, tree = kept.unchecked, own_tree or pinned_tree(release, reporter)
    for fault in uncorrected_faults(resolution, release):
        reporter.warn(fault)
    keys = registry_keys(resolution)
    registries = generate_registries(tree, resolution.operators, keys, reporter)
    files = generated_files(resolution, release.catalog, registries)
    publish(files, folder, sweep=REGISTRIES)
    return resolution.selection(release.catalog)
