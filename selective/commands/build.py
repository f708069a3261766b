"""`selective build`: findings, the build, verification, and only then the output folder."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from selective.builds.layout import publish_builds, require_free_for_build
from selective.builds.options import BuildOptions
from selective.builds.provenance import remember
from selective.builds.result import BuildResult, Built
from selective.builds.shipped import shipped_files, shipped_names
from selective.commands.lock import lock_in_use, require_locked
from selective.commands.runtimes import runtime_for
from selective.core.errors import InputError
from selective.core.findings import cautions, refuse
from selective.core.inputs import Inputs
from selective.core.plan import Choice, decide
from selective.gate.lock_file import read_lock
from selective.gate.options import choice_of
from selective.system.reporter import Reporter
from selective.toolchain.targets import Target, load_target


def build_runtime(
    inputs: Inputs,
    folder: str | Path,
    options: BuildOptions | None = None,
    reporter: Reporter | None = None,
) -> BuildResult:
    """Compiles and verifies a runtime. The folder is written only once all has passed.

    It is for `options.target`, else the project file's first, else host.
    """
    options = options or BuildOptions()
    first, *_ = _chosen_targets(inputs, [options.target] if options.target else [])
    return build_runtimes(inputs, folder, [first.location], options, reporter)[0]


def build_runtimes(
    inputs: Inputs,
    folder: str | Path,
    targets: Sequence[str | Path] = (),
    options: BuildOptions | None = None,
    reporter: Reporter | None = None,
    *,
    lock: Path | None = None,
) -> list[BuildResult]:
    """One for each target. Several go into subfolders, and are written once all have passed.

    Inputs that have left the `lock` are refused.
    """
    folder, options, reporter = Path(folder), options or BuildOptions(), reporter or Reporter()
    locked = read_lock(lock) if lock else lock_in_use(inputs)
    plan = decide(inputs, Choice(options.mode, options.optimize), choice_of(locked, inputs))
    plan = replace(plan, op_deps=options.op_deps, parts=options.parts)
    planned = runtime_for(inputs.runtime, options.source).planned(inputs, plan)
    if lock and locked:
        require_locked(planned, locked, lock)
    if isinstance(targets, str):
        raise TypeError("expected a list of targets, not one string")
    names = [str(each) for each in targets] or ([options.target] if options.target else [])
    chosen = _chosen_targets(inputs, names)
    folders = {each.name: folder / each.name if len(chosen) > 1 else folder for each in chosen}
    found = []
    for target in chosen:
        require_free_for_build(folders[target.name], inputs)
        found += planned.findings(target.backends)
        refuse(found)
    for caution in dict.fromkeys(cautions(found)):
        reporter.warn(caution)
    builds = {folders[b.target.name]: b for b in planned.build(chosen, options, reporter)}
    publish_builds(
        {path: {**built.files, **shipped_files(inputs)} for path, built in builds.items()},
        spared={source.model.path.resolve() for source in inputs.sources if source.model},
    )
    return [_published(built, path, inputs) for path, built in builds.items()]


def _chosen_targets(inputs: Inputs, names: Sequence[str]) -> list[Target]:
    """Those named, else the project file's, else host."""
    project = inputs.project
    if not names and project and project.targets:
        targets = [load_target(name, project.path.parent) for name in project.targets]
    else:
        targets = [load_target(name) for name in names or ["host"]]
    by_name: dict[str, Target] = {}
    for target in targets:
        if by_name.setdefault(target.name, target) != target:
            raise InputError(f"two targets are called {target.name}", hint="Rename one file.")
    return list(by_name.values())


def _published(built: Built, folder: Path, inputs: Inputs) -> BuildResult:
    manifest = built.manifest
    remember(manifest, built.provenance)
    return BuildResult(
        library=folder / manifest.platform.as_platform().library,
        size=manifest.library.size,
        shared_libraries=manifest.shared_libraries,
        mode=manifest.mode,
        optimize=manifest.optimize,
        operators=len(manifest.operators),
        roots=len(manifest.roots),
        checks=built.checks,
        target=built.target.name,
        tested_target=built.target.tested,
        is_runnable=built.is_runnable,
        traced_on=manifest.traced_on,
        is_rig=manifest.rig,
        models={
            source.name: folder / shipped_names(source.name)[0]
            for source in inputs.sources
            if source.model and source.model.compiled
        },
    )
