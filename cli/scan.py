"""`selective scan`."""

from __future__ import annotations

from pathlib import Path

import click

from selective.commands.inputs import read_inputs
from selective.emit.selection_yaml import render_yaml
from selective.system.kinds import SELECTION
from selective.system.ownership import require_no_input

from . import functionalize_option, options, runtime_options
from .output import STDOUT, note, save_or_print


@click.command("scan")
@click.argument("arguments", metavar="[INPUT]...", nargs=-1)
@click.option("-o", "--output", metavar="FILE", default="-", help="Write here, not to stdout.")
@runtime_options.runtime
@functionalize_option.functionalize
@options.methods
def command(
    arguments: tuple[str, ...],
    output: str,
    runtime: str | None,
    functionalize: str | None,
    methods: tuple[str, ...],
) -> None:
    """Print the merged selection as YAML in PyTorch's schema.

    This is what the inputs say: the operators that these call in turn are not added.
    """
    inputs = read_inputs(
        arguments, runtime=runtime, functionalize=functionalize, methods=methods, portable=True
    )
    for text in inputs.notes:
        note(text)
    if output != STDOUT:
        require_no_input([Path(output)], inputs.named_files)
    save_or_print(output, render_yaml(inputs.selection), SELECTION)
