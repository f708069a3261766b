"""`selective gen`: files for a build of the user's own."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from selective.commands.inputs import as_portable
from selective.commands.runtimes import Planned, executorch, runtime_for
from selective.core.builder import SelectiveBuilder
from selective.core.errors import InputError
from selective.core.findings import cautions, refuse
from selective.core.inputs import Generated, Inputs
from selective.core.plan import ExtraEdges, for_own_build
from selective.core.runtimes import LITE
from selective.emit.selection_yaml import SELECTION_NAME
from selective.system.ownership import require_no_input
from selective.system.reporter import Reporter

if TYPE_CHECKING:
    from selective.executorch.plan import KernelPlan


def generate_files(
    inputs: Inputs,
    folder: Path,
    *,
    source: Path | None = None,
    op_deps: ExtraEdges | None = None,
    reporter: Reporter | None = None,
) -> Generated:
    """For whichever runtime the inputs are for."""
    if inputs.runtime != LITE and (source or op_deps is not None):
        message = "--source and --op-deps are for the lite interpreter, not for ExecuTorch"
        raise InputError(message, hint="Leave them out. --kernels names the kernels on offer.")
    return _generate(_planned(inputs, source, op_deps), inputs, folder, reporter)


def generate_sources(
    inputs: Inputs,
    folder: str | Path,
    *,
    source: str | Path | None = None,
    op_deps: ExtraEdges | None = None,
    reporter: Reporter | None = None,
) -> SelectiveBuilder:
    """Writes the header, the resolved YAML and the registries, and returns the selection.

    Nothing is compiled or traced: a traced file stands as it is, and the rest get their closure.
    """
    if inputs.runtime != LITE:
        raise InputError("these inputs are for ExecuTorch", hint="Use generate_kernels.")
    return _generate(_planned(inputs, source, op_deps), inputs, Path(folder), reporter).selection


def generate_kernels(inputs: Inputs, folder: str | Path) -> KernelPlan:
    """Write what the user's ExecuTorch build consumes. On an `InputError` nothing is written."""
    planned = executorch().planned(inputs, for_own_build(inputs, None))
    _generate(planned, inputs, Path(folder), None)
    return planned.kernels


def _planned(inputs: Inputs, source: str | Path | None, op_deps: ExtraEdges | None) -> Planned:
    runtime = runtime_for(inputs.runtime, source)
    return runtime.planned(as_portable(inputs), for_own_build(inputs, op_deps))


def _generate(
    planned: Planned, inputs: Inputs, folder: Path, reporter: Reporter | None
) -> Generated:
    require_no_input([folder / SELECTION_NAME], inputs.named_files)
    found, reporter = planned.findings(), reporter or Reporter()
    refuse(found)
    for caution in cautions(found):
        reporter.warn(caution)
    return planned.generate(folder, reporter)
