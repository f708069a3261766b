"""`selective gen`."""

from __future__ import annotations

from pathlib import Path

import click

from selective.native.generate import generate_sources
from selective.read import read_inputs
from selective.read.op_deps import read_op_deps

from . import options
from .progress import TerminalReporter


@click.command("gen")
@click.argument("arguments", metavar="[INPUT]...", nargs=-1)
@options.output_folder
@options.source
@options.op_deps
def command(
    arguments: tuple[str, ...], folder: Path, source: Path | None, op_deps: Path | None
) -> None:
    """Write the header, the resolved selected_operators.yaml and the trimmed registries.

    Needs PyTorch's sources but no compiler. A traced file stands as it is; models and lists get
    their static closure.
    """
    inputs = read_inputs(arguments)
    with TerminalReporter() as reporter:
        for text in inputs.notes:
            reporter.note(text)
        edges = read_op_deps(op_deps) if op_deps else None
        selection = generate_sources(
            inputs, folder, source=source, op_deps=edges, reporter=reporter
        )
    click.echo(f"{folder}: {len(selection.operators)} operators")
