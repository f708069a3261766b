"""`selective run`."""

from __future__ import annotations

from pathlib import Path

import click

from selective.builds.tolerance import Tolerance
from selective.commands.run import compare_with_sample, outputs_as_npz, run_model
from selective.system.files import write_output
from selective.system.kinds import OUTPUTS
from selective.system.ownership import require_no_input

from . import options
from .output import require_free, result

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("run")
@click.argument("build", metavar="DIR", type=click.Path(exists=True, file_okay=False))
@click.argument("model", type=_FILE)
@click.argument("sample", metavar="SAMPLE.npz", type=_FILE)
@click.option(
    "-o",
    "--output",
    metavar="OUT.npz",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save the outputs as output_0, output_1, ...",
)
@click.option("--method", default="forward", show_default=True, help="The method to run.")
@click.option(
    "--functionalize",
    is_flag=True,
    help="Run with writes and views turned into copies. The build needs that part.",
)
@click.option("--compare", is_flag=True, help="Fail unless the outputs are those in SAMPLE.npz.")
@options.rtol
@options.atol
def command(
    build: str,
    model: Path,
    sample: Path,
    output: Path | None,
    method: str,
    functionalize: bool,
    compare: bool,
    rtol: float | None,
    atol: float | None,
) -> None:
    """Run MODEL on the build in DIR, with the inputs in SAMPLE.npz."""
    if not compare and (rtol is not None or atol is not None):
        raise click.UsageError("--rtol and --atol are for --compare.")
    require_no_input([output] if output else [], (model, sample))
    require_free(output, OUTPUTS)
    outputs = run_model(build, model, sample, method=method, functionalize=functionalize)
    if output:
        write_output(output, outputs_as_npz(outputs), OUTPUTS)
    for place, array in enumerate(outputs):
        what = repr(array.item()) if array.ndim == 0 else f"{array.dtype} {list(array.shape)}"
        result(f"output_{place}: {what}")
    if compare:
        largest = compare_with_sample(outputs, sample, Tolerance(rtol, atol), model)
        result(f"matches {sample.name} (largest difference {largest:.1e})")
