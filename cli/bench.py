"""`selective bench`."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import click

from selective.audit.render import TOP_ROWS
from selective.builds.bench import LOADS, BenchOptions
from selective.builds.bench_report import EMULATED, bench_json, bench_table
from selective.commands.bench import bench_model
from selective.core.printing import defused, defused_in_quotes

from . import options
from .output import note, warn

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_MOST_THREADS = 1024  # SELECTIVE_MAX_THREADS
_MOST_RUNS = 10**7


@click.command("bench")
@click.argument("build", metavar="DIR", type=click.Path(exists=True, file_okay=False))
@click.argument("model", type=_FILE)
@click.argument("sample", metavar="[SAMPLE.npz]", type=_FILE, required=False)
@click.option("--method", default="forward", show_default=True, help="The method to time.")
@click.option(
    "--threads",
    type=click.IntRange(1, _MOST_THREADS),
    default=BenchOptions.threads,
    show_default=True,
    metavar="N",
    help="How many threads the operators use.",
)
@click.option(
    "--load",
    type=click.Choice(LOADS),
    default=BenchOptions.load,
    show_default=True,
    help="Load the model from its path, from a buffer, or from one that keeps the weights.",
)
@click.option(
    "--warmup",
    type=click.IntRange(0, _MOST_RUNS),
    default=BenchOptions.warmup,
    show_default=True,
    metavar="N",
    help="Untimed runs after the first.",
)
@click.option(
    "--runs", type=click.IntRange(1, _MOST_RUNS), metavar="N", help="Time this many runs."
)
@click.option(
    "--seconds",
    type=options.NOT_NEGATIVE,
    metavar="X",
    help="Or time as many as fill this long, from 3 to 10,000. One second by default.",
)
@click.option(
    "--operators/--no-operators",
    default=True,
    help="Whether to run as often again, with a timer on each operator.",
)
@click.option(
    "--functionalize",
    is_flag=True,
    help="Run with writes and views turned into copies. The build needs that part.",
)
@click.option(
    "--prompt",
    type=click.IntRange(1, _MOST_RUNS),
    metavar="N",
    help="For a model from save_generator, the tokens of the prompt. 32 by default.",
)
@click.option(
    "--tokens",
    type=click.IntRange(1, _MOST_RUNS),
    metavar="N",
    help="And how many it then generates. 32 by default.",
)
@click.option("--format", type=click.Choice(("table", "json")), default="table", show_default=True)
@click.option(
    "--top",
    type=click.IntRange(min=0),
    default=TOP_ROWS,
    metavar="N",
    help=f"Operators in the table: {TOP_ROWS} by default, or 0 for all.",
)
def command(
    build: str, model: Path, sample: Path | None, format: str, top: int, **chosen: Any
) -> None:
    """Time MODEL on the build in DIR: loading, latency, peak memory, and each operator.

    With no SAMPLE.npz, the inputs are those in the sample beside MODEL, or else its bundled ones.
    """
    if chosen["runs"] is not None and chosen["seconds"] is not None:
        raise click.UsageError("Give --runs or --seconds, not both.")
    given = {name: value for name, value in chosen.items() if value is not None}
    result = bench_model(build, model, sample, BenchOptions(**given))
    if result.method is None:
        note(f"{model} has no sample for {chosen['method']}, so it was only loaded. Give one.")
    if format == "json":
        if result.emulated:
            warn(EMULATED)
        click.echo(defused_in_quotes(bench_json(result)), nl=False)
        return
    for each in result.advice:
        note(each)
    is_terminal = sys.stdout.isatty()
    width = shutil.get_terminal_size().columns if is_terminal else None
    colour = is_terminal and not os.environ.get("NO_COLOR")
    click.echo(defused(bench_table(result, top=top or None, width=width, colour=colour)), nl=False)
