"""`selective check`."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

import click

from selective.commands.check import run_check
from selective.commands.inputs import read_inputs
from selective.core.errors import SelectiveError, VerificationError
from selective.core.project import MODES
from selective.core.sizes import parse_size
from selective.gate.ci import ReportFiles, error_report
from selective.gate.options import CheckOptions
from selective.gate.report import Report
from selective.gate.writers import render_annotations, render_text
from selective.read.project_file import parse_glob, parse_growth

from . import functionalize_option, options, runtime_options
from .output import note, warn

# Whether a file exists is left to the check, so that the reports tell of it too.
_PATH = click.Path(path_type=Path)


@click.command("check")
@click.argument("arguments", metavar="[INPUT]...", nargs=-1)
@click.option(
    "--lock",
    type=_PATH,
    metavar="FILE",
    help="The lock. By default selective.lock, beside the project file if there is one.",
)
@click.option("--no-lock", is_flag=True, help="Check only the builds, deny list and budgets.")
@click.option(
    "--build",
    "builds",
    multiple=True,
    type=_PATH,
    metavar="DIR",
    help="A build that the models must run on, a folder of several targets, or a library to"
    " measure. For ExecuTorch, a folder from `gen` or an operator file. Repeatable.",
)
@click.option("--mode", type=click.Choice(MODES), help="By default the project's, else the lock's.")
@options.optimize
@click.option("--deny", multiple=True, metavar="GLOB", help="Forbid these operators. Repeatable.")
@click.option("--max-size", metavar="SIZE", help="Such as 4MB. Estimated if there is no --build.")
@click.option("--max-total-size", metavar="SIZE", help="The same, with the models counted too.")
@click.option("--max-growth", metavar="SIZE|N%", help="The most growth from the size in the lock.")
@click.option("--baseline", type=_PATH, metavar="FILE", help="Count growth from this other lock.")
@click.option("--junit", type=_PATH, metavar="FILE", help="Write a JUnit XML report.")
@click.option(
    "--summary",
    type=_PATH,
    metavar="FILE",
    help="Add a Markdown report to this file. With --github, by default $GITHUB_STEP_SUMMARY.",
)
@click.option(
    "--github/--no-github",
    default=None,
    help="Print annotations and write the step summary. On by default in GitHub Actions.",
)
@runtime_options.runtime
@runtime_options.kernels
@functionalize_option.functionalize
@options.methods
def command(
    arguments: tuple[str, ...],
    junit: Path | None,
    summary: Path | None,
    github: bool | None,
    runtime: str | None,
    kernels: tuple[str, ...],
    functionalize: str | None,
    methods: tuple[str, ...],
    **chosen: Any,
) -> None:
    """Fail if the inputs have left the lock, break a budget, or will not run on a build.

    Every failure is listed. The exit code is 1 if there is any, and 2 if a file is missing.
    """
    if github is None:
        github = os.environ.get("GITHUB_ACTIONS") == "true"
    if github and (step_summary := os.environ.get("GITHUB_STEP_SUMMARY")):
        summary = summary or Path(step_summary)

    files = ReportFiles(junit, summary)
    files.require_free([*arguments, *kernels])

    def publish(report: Report) -> None:
        if github:
            workspace = Path(os.environ.get("GITHUB_WORKSPACE", "."))
            click.echo(render_annotations(report, workspace), nl=False)
        files.write(report)

    try:
        options = _options(**chosen)
        inputs = read_inputs(
            arguments,
            runtime=runtime,
            kernels=kernels,
            functionalize=functionalize,
            methods=methods,
        )
        for text in inputs.file_notes:
            note(text)
        report = run_check(inputs, options)
    except SelectiveError as error:
        publish(error_report(error))
        raise
    for text in report.warnings:
        warn(text)
    click.echo(render_text(report), nl=False)
    publish(report)
    if not report.passed:
        sys.exit(VerificationError.exit_code)


def _options(
    no_lock: bool,
    deny: tuple[str, ...],
    max_size: str | None,
    max_total_size: str | None,
    max_growth: str | None,
    **rest: Any,
) -> CheckOptions:
    if no_lock and rest["lock"]:
        raise click.UsageError("--lock and --no-lock cannot be used together")
    return CheckOptions(
        use_lock=not no_lock,
        deny=tuple(map(parse_glob, deny)),
        max_size=None if max_size is None else parse_size(max_size),
        max_total_size=None if max_total_size is None else parse_size(max_total_size),
        max_growth=None if max_growth is None else parse_growth(max_growth),
        **rest,
    )
