"""`selective compile`."""

from __future__ import annotations

from pathlib import Path

import click

from selective.commands.compile import compile_model
from selective.compiler.pipeline import CompileOptions

from .output import note


@click.command("compile")
@click.argument("model", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path),
    metavar="NAME.ptl",
    help="The model to ship.",
)
@click.option(
    "--custom-operators",
    is_flag=True,
    help="Take operators that the project's own C++ defines.",
)
@click.option(
    "--portable",
    is_flag=True,
    help="Use only PyTorch's own operators, for a runtime that selective did not build.",
)
@click.option(
    "--lock",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Use only what the runtime of this lock has, or say what is missing.",
)
def command(
    model: Path, output: Path, custom_operators: bool, portable: bool, lock: Path | None
) -> None:
    """Compile a .pt2 from torch.export, or a .ptl, into a .ptl to ship. Needs no torch.

    The result holds no Python source and no path. NAME.lines.json, which is written beside it,
    leads from its errors to your lines of Python. Keep that file, and do not ship it.
    """
    options = CompileOptions(custom_operators=custom_operators, portable=portable, lock=lock)
    lines = compile_model(model, output, options)
    note(f"wrote {output} ({output.stat().st_size:,} bytes) and {lines.name}")
