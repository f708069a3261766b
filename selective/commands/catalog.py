"""`selective catalog`. Only the lite interpreter has catalogs."""

from __future__ import annotations

from pathlib import Path

from selective.catalog.release import load_release
from selective.catalog.store import dump_catalog
from selective.lite.building.make_catalog import catalog_of
from selective.lite.building.source.catalogs import catalog_path, require_buildable
from selective.lite.building.source.fetch import fetch_sources
from selective.lite.building.source.tree import open_tree, require_submodules
from selective.lite.building.source.workspace import prepare_workspace
from selective.system.files import write_if_changed
from selective.system.reporter import Reporter
from selective.toolchain.ninja import default_parallelism
from selective.toolchain.probe import find_toolchain
from selective.toolchain.targets import load_target


def make_catalog(
    *,
    source: Path | None = None,
    compiler: str | None = None,
    jobs: int | None = None,
    reporter: Reporter | None = None,
) -> Path:
    """Leaves the catalog in the cache, where builds with the same `source` find it."""
    reporter = reporter or Reporter()
    toolchain = find_toolchain(compiler)
    tree = open_tree(source or fetch_sources(load_release(), reporter))
    require_buildable(tree)
    require_submodules(tree)
    workspace = prepare_workspace(tree, toolchain, load_target("host"), reporter)
    catalog = catalog_of(workspace, jobs or default_parallelism(), reporter)
    write_if_changed(catalog_path(tree), dump_catalog(catalog))
    return catalog_path(tree)
