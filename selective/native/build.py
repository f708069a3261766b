"""`selective build`: checks, the pipeline, verification, and only then the output folder."""

from __future__ import annotations

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files as package_files
from pathlib import Path

from selective.catalog.facts import Catalog
from selective.core.errors import InputError, VerificationError
from selective.core.inputs import Inputs
from selective.core.project import MODES, Project
from selective.emit.files import write_if_changed
from selective.native.cache import cache_folder, digest, file_digest, made_once, scratch_folder
from selective.native.catalogs import catalog_path, find_catalog
from selective.native.compiler import default_parallelism
from selective.native.config import Target, load_target
from selective.native.jobs import JobPlanner
from selective.native.manifest import MANIFEST_NAME, render_manifest
from selective.native.objects import ObjectCompiler
from selective.native.outputs import generated_files, publish, require_writable
from selective.native.own_sources import API_HEADER
from selective.native.parts import with_parts
from selective.native.pipeline import Pipeline
from selective.native.reporter import Reporter
from selective.native.runner import LIBRARY, Tolerance, calls_of
from selective.native.samples import Call
from selective.native.sources import fetch_sources
from selective.native.toolchain import Toolchain, find_toolchain, require_program
from selective.native.tree import SourceTree, open_tree, require_submodules
from selective.native.verify import Check, verify
from selective.native.workspace import has_fft, prepare_workspace
from selective.resolve.closure import ExtraEdges, close_operators
from selective.resolve.demand import Demand, enforce_deny_list, find_demand

_FFT_OPERATORS = ("aten::_fft_c2c", "aten::_fft_c2r", "aten::_fft_r2c")


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    """None leaves a choice to the project file, and failing that to the default."""

    mode: str | None = None
    target: str | None = None
    source: Path | None = None
    compiler: str | None = None
    jobs: int | None = None
    launcher: Sequence[str] = ()
    """A command to put before the compiler, such as `ccache`."""
    rtol: float | None = None
    atol: float | None = None
    op_deps: ExtraEdges | None = None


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


@dataclass(frozen=True)
class _Request:
    """All that decides what is compiled."""

    inputs: Inputs
    project: Project
    calls: Mapping[str, Sequence[Call]]
    demand: Demand
    mode: str
    target: Target
    toolchain: Toolchain
    tree: SourceTree
    catalog: Catalog


def build_runtime(
    inputs: Inputs,
    folder: str | Path,
    options: BuildOptions | None = None,
    reporter: Reporter | None = None,
) -> BuildResult:
    """Compiles and verifies a runtime. The folder is written only once all has passed."""
    folder, options, reporter = Path(folder), options or BuildOptions(), reporter or Reporter()
    require_writable(folder)
    for program in options.launcher[:1]:
        require_program(program, purpose="as the compiler launcher")
    request = _prepare(inputs, options, reporter)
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
        shared = cache_folder("builds") / _key(request)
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
    return BuildResult(
        library=folder / LIBRARY,
        size=size,
        shared_libraries=manifest["shared_libraries"],
        mode=manifest["mode"],
        operators=len(manifest["operators"]),
        roots=sum(entry["root"] for entry in manifest["operators"].values()),
        checks=checks,
    )


def _prepare(inputs: Inputs, options: BuildOptions, reporter: Reporter) -> _Request:
    """Finds every fault that can be found without downloading or compiling, before doing either."""
    project = inputs.project or Project(Path())
    mode = options.mode or project.mode or "traced"
    if mode not in MODES:
        raise InputError(f"there is no mode {mode!r}", hint=f"The modes are {' and '.join(MODES)}.")
    names = [options.target] if options.target else project.targets or ["host"]
    target, *_ = map(load_target, names)
    calls = {source.name: calls_of(source) for source in inputs.sources}
    own_tree = open_tree(options.source) if options.source else None
    catalog = find_catalog(own_tree)
    if own_tree:
        require_submodules(own_tree)
    demand = find_demand(
        inputs,
        catalog,
        trust_traces=mode == "traced",
        op_deps=options.op_deps,
        backends=target.backends,
    )
    demand = with_parts(demand, inputs)
    enforce_deny_list(demand.all_needs | demand.given, project.deny)
    for note in demand.notes:
        reporter.note(note)
    has_samples = any(call.method for each in calls.values() for call in each)
    if mode == "traced" and not has_samples and not demand.given.operators:
        mode = "safe"
        reporter.note(
            "there are no samples to trace, so every path and dtype is kept, as in safe mode."
            " NAME.npz beside NAME.ptl gives a smaller runtime"
        )
    toolchain = find_toolchain(options.compiler)
    tree = own_tree or open_tree(fetch_sources(reporter))
    if not has_fft(tree):
        reachable = close_operators(demand.all_needs, catalog, demand.edges) | demand.given
        for name in sorted(reachable.operators.keys() & set(_FFT_OPERATORS))[:1]:
            raise InputError(
                "these sources lack pocketfft, which Fourier transforms need:\n"
                + "\n".join(reachable.chain(name)),
                hint="Give a git checkout of PyTorch, with its submodules, with --source.",
            )
    return _Request(inputs, project, calls, demand, mode, target, toolchain, tree, catalog)


def _key(request: _Request) -> str:
    """Stands for everything but the weights and the expected outputs."""
    program = [
        path.read_bytes()
        for package in ("selective", "selective.configs")
        for path in sorted(Path(str(package_files(package))).rglob("*"))
        if path.suffix in (".py", ".cpp", ".h", ".yaml", ".gz")
    ]
    own_catalog = catalog_path(request.tree)
    sources = sorted(request.inputs.sources, key=lambda source: source.name)
    return digest(
        *program,
        own_catalog.read_bytes() if own_catalog.exists() else "",
        request.tree.digest,
        repr((request.mode, request.target, request.toolchain, request.project.deny)),
        repr(request.project.parts),
        repr(sorted((name, sorted(callees)) for name, callees in request.demand.edges.items())),
        *(f"{each.name} {each.is_traced} {each.selection.to_dict()}" for each in sources),
        *(source.model.fingerprint for source in sources if source.model),
        *(call.digest for source in sources for call in request.calls[source.name]),
    )


def _make(request: _Request, folder: Path, options: BuildOptions, reporter: Reporter) -> None:
    workspace = prepare_workspace(request.tree, request.toolchain, request.target, reporter)
    compiler = ObjectCompiler(
        JobPlanner(workspace, options.launcher),
        request.catalog,
        custom_sources=request.project.custom_sources,
        parallelism=options.jobs or default_parallelism(),
        reporter=reporter,
    )
    sources = sorted(request.inputs.sources, key=lambda source: source.name)
    pipeline = Pipeline(
        compiler,
        request.catalog,
        sources,
        request.calls,
        request.demand,
        request.project.deny,
        reporter,
    )
    is_safe = request.mode == "safe"
    compiled, unreached = (pipeline.safe(folder), {}) if is_safe else pipeline.traced(folder)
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
        unreached=unreached,
    )
    write_if_changed(folder / MANIFEST_NAME, manifest)
