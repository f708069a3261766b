"""`selective audit`, and the options and output that `why` and `diff` share with it."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import click

from selective.audit.render import REPORT_FORMATS, TOP_ROWS, render_report
from selective.audit.render.for_targets import joined
from selective.audit.report import Report
from selective.commands.audit import audit_each_target
from selective.core.errors import VerificationError
from selective.core.printing import defused, defused_in_quotes
from selective.core.project import MODES
from selective.system.kinds import REPORT

from . import functionalize_option, options, runtime_options
from .output import STDOUT, note, require_free, save_or_print

Command = Callable[..., None]


def selection_options(function: Command) -> Command:
    mode = click.option(
        "--mode",
        type=click.Choice(MODES),
        help="The mode of the build. By default the project's, else the lock's, else typed.",
    )
    function = options.methods(functionalize_option.functionalize(function))
    function = runtime_options.runtime(runtime_options.kernels(function))
    return mode(options.optimize(options.source(options.op_deps(function))))


def output_options(formats: tuple[str, ...]) -> Callable[[Command], Command]:
    kind = click.option("--format", type=click.Choice(formats), default="table", show_default=True)
    output = click.option(
        "-o", "--output", metavar="FILE", default="-", help="Write here, not to stdout."
    )
    top = click.option(
        "--top",
        type=click.IntRange(min=0),
        default=TOP_ROWS,
        metavar="N",
        help=f"Rows in each table, for table and markdown: {TOP_ROWS} by default, or 0 for all.",
    )
    return lambda function: kind(output(top(function)))


def load(arguments: tuple[str, ...], **chosen: Any) -> dict[str, Report]:
    reports = audit_each_target(arguments, **chosen)
    for text in dict.fromkeys(text for each in reports.values() for text in each.reading_notes):
        note(text)
    return reports


def show(
    render_one: Callable[..., str], shown: Mapping[str, Any], format: str, output: str
) -> None:
    """`shown` has a report or a difference for each target."""

    def render(format: str, **style: Any) -> str:
        texts = {name: render_one(it, format, target=name, **style) for name, it in shown.items()}
        return texts[""] if "" in texts else joined(texts, format)

    defuse = defused_in_quotes if format in ("json", "html") else defused
    if output == STDOUT and sys.stdout.isatty():
        colour = not os.environ.get("NO_COLOR")
        width = shutil.get_terminal_size().columns
        click.echo(defuse(render(format, width=width, colour=colour)), nl=False)
    else:
        save_or_print(output, defuse(render(format)), REPORT)


@click.command("audit")
@click.argument("arguments", metavar="[INPUT... | DIR [MODEL]...]", nargs=-1)
@output_options(REPORT_FORMATS)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@selection_options
def command(
    arguments: tuple[str, ...], format: str, output: str, top: int, strict: bool, **chosen: Any
) -> None:
    """Show what is selected, why, and at what cost.

    Sizes are measured for a build folder, and estimated for models and operator files. Exits 1,
    after writing the report, if a finding is an error. A folder of several targets gets a report
    for each.
    """
    require_free(output, REPORT)
    reports = load(arguments, **chosen)
    show(partial(render_report, top=top or None), reports, format, output)
    if failed := [report for report in reports.values() if report.fails(strict=strict)]:
        first, *others = (finding for report in failed for finding in report.findings)
        more = f", and {len(others)} more in the report" if others else ""
        raise VerificationError(f"the audit failed: {first.where}: {first.message}{more}")
