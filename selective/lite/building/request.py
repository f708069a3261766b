"""What a build is asked for: the options and inputs, checked before any long work starts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from selective.builds.options import BuildOptions
from selective.builds.tolerance import Tolerance
from selective.core.errors import InputError, ToolError, first_few
from selective.core.inputs import Inputs
from selective.core.project import SAFE, TRACED, TYPED, Project
from selective.lite.building.source.catalogs import catalog_path
from selective.lite.building.source.pinned import pinned_tree
from selective.lite.building.source.tree import SourceTree, require_submodules
from selective.lite.building.source.workspace import has_fft
from selective.lite.resolve.demand import Demand, reached_by_kernels
from selective.lite.resolve.graph_digest import graph_digest
from selective.lite.resolve.parts import FUNCTIONALIZATION
from selective.lite.resolve.study import Study
from selective.read.samples import Call, calls_of
from selective.system.cache import digest, package_digest
from selective.system.programs import require_program
from selective.system.reporter import Reporter
from selective.toolchain.machines import Machine, find_machine
from selective.toolchain.probe import Toolchain, find_toolchain
from selective.toolchain.stand_in import StandIn, find_stand_in
from selective.toolchain.targets import Target

_FFT_OPERATORS = ("aten::_fft_c2c", "aten::_fft_c2r", "aten::_fft_r2c")


@dataclass(frozen=True, kw_only=True)
class Request:
    """All that decides what is compiled for one target, and how it is verified."""

    inputs: Inputs
    project: Project
    calls: Mapping[str, Sequence[Call]]
    demand: Demand
    mode: str
    target: Target
    toolchain: Toolchain
    tree: SourceTree
    machine: Machine | None
    """None when nothing here can run the target."""
    stand_in: StandIn | None
    """Where to trace in that case."""
    lto: bool
    tolerance: Tolerance
    """What the command line gave."""


def prepare_request(
    study: Study,
    own_tree: SourceTree | None,
    target: Target,
    options: BuildOptions,
    reporter: Reporter,
) -> Request:
    """Finds the faults that `findings` cannot, without compiling, and most before downloading."""
    inputs, demand = study.inputs, study.demand
    calls = {source.name: calls_of(source) for source in inputs.sources}
    if own_tree:
        require_submodules(own_tree)
    _report_notes(study, reporter)
    if FUNCTIONALIZATION in demand.all_needs.parts:
        calls = {
            name: [*each, *(call.functionalized for call in each if call.method)]
            for name, each in calls.items()
        }
    toolchain = find_toolchain(options.compiler, target)
    for program in options.launcher[:1]:
        require_program(program, purpose="as the compiler launcher")
    if not target.tested:
        reporter.warn(f"the target {target.name} has not yet been run by this project")
    if demand.given.operators and not toolchain.platform.is_this_machine:
        reporter.warn(
            f"a traced file holds for {target.name} only if it was traced on"
            f" {toolchain.platform.architecture}. If it was not, use --mode safe"
        )
    machine, stand_in = None, None
    try:
        machine = find_machine(target, toolchain.platform, toolchain.emulator)
    except ToolError as error:
        instead = ""
        if study.settled_mode == TRACED and study.has_models:
            if stand_in := find_stand_in(target, toolchain, options.compiler):
                instead = f"traced as {stand_in}, and "
            else:
                # A trace cannot be made, and typed mode needs none.
                study = study.under(replace(study.plan, mode=TYPED))
                _report_notes(study, reporter)
                instead = f"built in {study.settled_mode} mode, and "
        problem = f"{error.message}, so {target.name} is {instead}not verified."
        reporter.warn(f"{problem} {error.hint or ''}".strip())
    tree = own_tree or pinned_tree(study.release, reporter)
    _require_fft(tree, study.demand)
    return Request(
        inputs=inputs,
        project=inputs.project or Project(Path()),
        calls=calls,
        demand=study.demand,
        mode=study.settled_mode,
        target=target,
        toolchain=toolchain,
        tree=tree,
        machine=machine,
        stand_in=stand_in,
        lto=options.lto and toolchain.has_lto,
        tolerance=Tolerance(options.rtol, options.atol),
    )


def _report_notes(study: Study, reporter: Reporter) -> None:
    inputs, mode = study.inputs, study.plan.mode
    for note in study.demand.notes:
        reporter.note(note)
    if study.settled_mode == SAFE and mode == TRACED:
        reporter.note(
            "there are no samples to trace, so every path and dtype is kept, as in safe mode."
            " NAME.npz beside NAME.ptl gives a smaller runtime"
        )
    elif mode == TYPED and (
        lists := [s.name for s in inputs.sources if not s.model and not s.is_traced]
    ):
        reporter.note(
            f"a list of operators does not say what they are given, so those of {first_few(lists)}"
            " keep every path and dtype, as in safe mode. The models give a smaller runtime"
        )


def _require_fft(tree: SourceTree, demand: Demand) -> None:
    if not has_fft(tree):
        reachable = reached_by_kernels(demand, tree.release.catalog)
        for name in sorted(reachable.operators.keys() & set(_FFT_OPERATORS))[:1]:
            raise InputError(
                "these sources lack pocketfft, which Fourier transforms need:\n"
                + "\n".join(reachable.chain(name)),
                hint="Give a git checkout of PyTorch, with its submodules, with --source.",
            )


def request_key(request: Request) -> str:
    """Stands for everything but the weights and the expected outputs."""
    own_catalog = catalog_path(request.tree)
    sources, profiles = request.inputs.sources, request.demand.profiles.items()
    return digest(
        package_digest(),
        own_catalog.read_bytes() if own_catalog.exists() else "",
        request.tree.digest,
        repr((request.mode, request.target, request.toolchain, request.project.deny)),
        repr((sorted(request.demand.asked.parts), request.lto, request.demand.asked.optimize)),
        repr((request.machine is None, request.stand_in)),
        repr(sorted((name, sorted(callees)) for name, callees in request.demand.edges.items())),
        *(f"{each.name} {each.is_traced} {each.selection.to_dict()}" for each in sources),
        repr([(name, [*map(sorted, vars(each).values())]) for name, each in profiles]),
        repr(sorted(request.demand.asked.left_out_methods)),
        *(source.model.fingerprint for source in sources if source.model),
        *(str(graph_digest(s.model, request.tree.release.catalog)) for s in sources if s.model),
        *(call.digest for source in sources for call in request.calls[source.name]),
    )
