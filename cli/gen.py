"""`selective gen`."""

from __future__ import annotations

from pathlib import Path

import click

from selective.commands.generate import generate_files
from selective.commands.inputs import read_inputs
from selective.read.lists.op_deps import read_op_deps

from . import functionalize_option, options, runtime_options
from .output import result
from .progress import TerminalReporter


@click.command("gen")
@click.argument("arguments", metavar="[INPUT]...", nargs=-1)
@options.output_folder
@options.source
@options.op_deps
@runtime_options.runtime
@runtime_options.kernels
@functionalize_option.functionalize
@options.methods
def command(
    arguments: tuple[str, ...],
    folder: Path,
    source: Path | None,
    op_deps: Path | None,
    runtime: str | None,
    kernels: tuple[str, ...],
    functionalize: str | None,
    methods: tuple[str, ...],
) -> None:
    """Write the header, the resolved selected_operators.yaml and the trimmed registries.

    For the lite interpreter, this needs PyTorch's sources but no compiler. A traced file stands
    as it is; models and lists get their static closure.

    For ExecuTorch it needs neither, and adds a CMake file that wires the rest into your build.
    """
    inputs = read_inputs(
        arguments,
        runtime=runtime,
        kernels=kernels,
        functionalize=functionalize,
        methods=methods,
        portable=True,
    )
    with TerminalReporter() as reporter:
        for text in inputs.notes:
            reporter.note(text)
        edges = read_op_deps(op_deps) if op_deps else None
        generated = generate_files(inputs, folder, source=source, op_deps=edges, reporter=reporter)
    result(f"{folder}: {generated.summary}")
