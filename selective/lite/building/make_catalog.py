"""One complete compile of a source tree, read into a catalog."""

from __future__ import annotations

from collections.abc import Set
from pathlib import Path

from selective.binary.link_graph import LinkGraph, Node
from selective.binary.object_file import read_object
from selective.catalog.facts import Catalog
from selective.catalog.recipe import Recipe, matches
from selective.catalog.release import load_release
from selective.catalog.store import dump_catalog
from selective.core.backends import BACKENDS
from selective.lite.building.objects.jobs import JobPlanner
from selective.lite.building.objects.own_sources import api_jobs, api_symbols
from selective.lite.building.objects.store import guess_cost
from selective.lite.building.source.catalogs import catalog_path, require_buildable
from selective.lite.building.source.fetch import fetch_sources
from selective.lite.building.source.registries import generate_registries
from selective.lite.building.source.tree import open_tree, require_submodules
from selective.lite.building.source.workspace import Workspace, prepare_workspace
from selective.lite.building.survey.assemble import assemble_catalog
from selective.lite.building.survey.calls import Survey
from selective.system.files import write_if_changed
from selective.system.reporter import Reporter
from selective.toolchain.ninja import compile_jobs, default_parallelism
from selective.toolchain.probe import find_toolchain
from selective.toolchain.targets import load_target


def make_catalog(
    source: Path | None, compiler: str | None, jobs: int | None, reporter: Reporter
) -> Path:
    toolchain = find_toolchain(compiler)
    tree = open_tree(source or fetch_sources(load_release(), reporter))
    require_buildable(tree)
    require_submodules(tree)
    workspace = prepare_workspace(tree, toolchain, load_target("host"), reporter)
    catalog = catalog_of(workspace, jobs or default_parallelism(), reporter)
    write_if_changed(catalog_path(tree), dump_catalog(catalog))
    return catalog_path(tree)


def catalog_of(workspace: Workspace, parallelism: int, reporter: Reporter) -> Catalog:
    tree, planner = workspace.tree, JobPlanner(workspace)
    registries = generate_registries(tree, None, BACKENDS, reporter)
    everything = [
        *(planner.ours(name, path) for name, path in registries.sources.items()),
        *map(planner.pytorch, workspace.units),
        *api_jobs(planner),
    ]
    reporter.step("Compiling every file")
    release, recipe = tree.release, tree.release.recipe
    sizes = release.catalog.files if release.catalog_path.exists() else {}
    costs = {job: guess_cost(job, sizes) for job in everything}
    compile_jobs(costs, parallelism, reporter)

    reporter.step("Reading the objects")
    graph = LinkGraph({job.name: read_object(job.output) for job in everything}, own_copies=True)
    survey = Survey(graph, registries.kernels, registries.schemas)
    # The parts that a trace decides are reached from kernels, not from the interpreter.
    doors = {
        name: {
            graph.node(each, section)
            for each, file in graph.objects.items()
            if matches(each, part.files)
            for section in file.defined.values()
        }
        for name, part in recipe.parts.items()
        if not part.traced and not part.replaced
    }
    optional = set().union(*doors.values())
    return assemble_catalog(
        survey,
        tree=tree.path,
        sources={name: unit.path for name, unit in workspace.units.items()},
        generated_schemas=registries.schemas,
        runtime=_bare_runtime(graph, recipe, optional),
        parts={
            name: _bare_runtime(graph, recipe, optional - nodes) for name, nodes in doors.items()
        },
        optional=optional,
    )


def _bare_runtime(graph: LinkGraph, recipe: Recipe, avoiding: Set[Node]) -> set[Node]:
    """What a link with no operators keeps: each file that it touches brings its initialisers."""
    starts = {graph.definitions[symbol] for symbol in api_symbols(graph)}
    files, live = set(recipe.always_linked), set()
    while True:
        live = graph.reach(starts.union(*map(graph.initializers, files)), avoiding=avoiding)
        touched = set(map(graph.file_of, live))
        if touched <= files:
            return live
        files |= touched
