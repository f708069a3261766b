"""The options that choose the runtime, and ExecuTorch's kernel libraries."""

from __future__ import annotations

import click

from selective.core.runtimes import BUILT_IN_KERNELS, RUNTIMES

runtime = click.option(
    "--runtime",
    type=click.Choice(RUNTIMES),
    help="What the selection is for. By default the inputs decide, and a plain list means lite.",
)
kernels = click.option(
    "--kernels",
    metavar="LIBRARY",
    multiple=True,
    help=f"An ExecuTorch kernel library on offer: its YAML, or {', '.join(BUILT_IN_KERNELS)}."
    " Repeat it for each; later ones override earlier. By default portable and quantized.",
)
