"""`selective build`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

import click

from selective.builds.options import BuildOptions
from selective.builds.result import BuildResult
from selective.builds.verify import Check
from selective.commands.build import build_runtimes
from selective.commands.inputs import read_inputs
from selective.commands.lock import lock_path_of
from selective.core.project import MODES
from selective.read.lists.op_deps import read_op_deps

from . import functionalize_option, options
from .output import result as print_result
from .progress import TerminalReporter


def _split_command(_context: click.Context, _option: click.Parameter, text: str) -> list[str]:
    try:
        # CMake separates the words of a launcher with semicolons.
        return shlex.split(text.replace(";", " "))
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


@click.command("build")
@click.argument("arguments", metavar="[INPUT]...", nargs=-1)
@options.output_folder
@click.option(
    "--mode",
    type=click.Choice(MODES),
    help="typed (the default) keeps every path for the dtypes of the inputs; traced only what the"
    " samples use; safe every path and dtype.",
)
@options.optimize
@options.methods
@options.targets
@click.option(
    "--part",
    "parts",
    metavar="NAME",
    multiple=True,
    help="Keep an optional part of the runtime, such as functionalization. Can repeat.",
)
@click.option(
    "--lto/--no-lto",
    default=True,
    help="Link-time optimisation: a smaller library and a slower link. On where it works.",
)
@options.source
@options.compiler
@options.jobs
@click.option(
    "--launcher",
    metavar="COMMAND",
    default="",
    envvar="CMAKE_CXX_COMPILER_LAUNCHER",
    callback=_split_command,
    help="Hand each compile to ccache, sccache or distcc. By default $CMAKE_CXX_COMPILER_LAUNCHER.",
)
@options.op_deps
@functionalize_option.functionalize
@click.option("--locked", is_flag=True, help="Refuse inputs that have left the lock.")
@click.option(
    "--lock",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The lock, in place of selective.lock. Implies --locked.",
)
@options.rtol
@options.atol
def command(
    arguments: tuple[str, ...],
    folder: Path,
    targets: tuple[str, ...],
    op_deps: Path | None,
    functionalize: str | None,
    methods: tuple[str, ...],
    locked: bool,
    lock: Path | None,
    **chosen: Any,
) -> None:
    """Compile PyTorch's lite interpreter with only what the inputs need, and verify it.

    Every model is loaded on the new library and every sample is run. If anything fails, DIR is
    left as it was. If interrupted, run the command again to resume. With several targets, each
    is built into DIR/NAME.
    """
    inputs = read_inputs(arguments, functionalize=functionalize, methods=methods)
    lock = lock_path_of(inputs, lock) if locked or lock else None
    settings = BuildOptions(op_deps=read_op_deps(op_deps) if op_deps else None, **chosen)
    with TerminalReporter() as reporter:
        # A build resolves each input by itself, so none forces its dtypes on the others.
        for text in inputs.file_notes:
            reporter.note(text)
        results = build_runtimes(inputs, folder, targets, settings, reporter, lock=lock)
    print_result(*[line for result in results for line in ("", *_summary(result))][1:])


def _summary(result: BuildResult) -> list[str]:
    why_not = (
        "the inputs hold no model to run"
        if result.is_runnable
        else f"{result.target} cannot run here"
    )
    lines = [*map(_outcome, result.checks)] or [f"not verified: {why_not}"]
    if result.traced_on not in (None, result.target):
        lines.append(f"traced on {result.traced_on}, which has the same architecture")
    if result.is_rig:
        lines.append(f"not verified for a phone: this {result.target} is a rig. Do not ship it")
    elif not result.tested_target:
        lines.append(f"the target {result.target} has not yet been run by this project")
    counts = f"{result.operators} operators, {result.roots} of them roots"
    lines.append(f"{result.mode} mode: {counts}; optimized for {result.optimize}")
    lines.append(f"{result.library}: {result.size:,} bytes ({result.size / 1e6:.2f} MB)")
    lines += [f"{path}: the model to ship for {name}" for name, path in result.models.items()]
    return lines


def _outcome(check: Check) -> str:
    if check.sample is None:
        return f"{check.model}: loads; it has no sample to run"
    if check.largest_difference is None:
        return f"{check.model}: runs {check.sample}, with no outputs to compare"
    difference = f"largest difference {check.largest_difference:.1e}"
    return f"{check.model}: matches {check.sample} ({difference})"
