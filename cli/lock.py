"""`selective lock`."""

from __future__ import annotations

from pathlib import Path

import click

from selective.commands.inputs import read_inputs
from selective.commands.lock import write_lock
from selective.core.project import MODES, TRACED
from selective.gate.lock import united

from . import functionalize_option, options, runtime_options
from .output import note, warn
from .output import result as print_result


@click.command("lock")
@click.argument("arguments", metavar="[INPUT]...", nargs=-1)
@click.option(
    "--lock",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The file to write. By default selective.lock, beside the project file if there is one.",
)
@click.option(
    "--mode",
    type=click.Choice(MODES),
    help="The mode that the runtime is built in. By default the project's, else that of the"
    " existing lock, else typed.",
)
@options.optimize
@click.option(
    "--build",
    "builds",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    metavar="DIR",
    help="Record this build's size, or this library's, to count growth from. A build must run the"
    " inputs. A folder of several targets stands for each. Repeatable.",
)
@runtime_options.runtime
@runtime_options.kernels
@functionalize_option.functionalize
@options.methods
def command(
    arguments: tuple[str, ...],
    path: Path | None,
    mode: str | None,
    optimize: str | None,
    builds: tuple[Path, ...],
    runtime: str | None,
    kernels: tuple[str, ...],
    functionalize: str | None,
    methods: tuple[str, ...],
) -> None:
    """Record what the inputs need of the runtime, for `selective check`. Commit the file."""
    inputs = read_inputs(
        arguments, runtime=runtime, kernels=kernels, functionalize=functionalize, methods=methods
    )
    for text in inputs.file_notes:
        note(text)
    result = write_lock(inputs, path, mode, builds, optimize)
    for text in result.warnings:
        warn(text)
    lock = result.lock
    if lock.mode == TRACED and not lock.is_trimmed:
        note("there are no samples to trace, so the lock stands for a safe runtime")
    count, roots = len(lock.inputs), len(united(lock.inputs.values()).roots)
    print_result(
        f"{result.path} {'written' if result.has_changed else 'is up to date'}: {lock.mode} mode,"
        f" {count} input{'s' * (count != 1)}, {roots} root operator{'s' * (roots != 1)}"
        + f"; optimized for {lock.optimize}"
        * bool(lock.optimize)
    )
