"""All that is printed. Messages for people go to stderr, so that stdout holds only results."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from selective.core.printing import plain, plain_lines

if TYPE_CHECKING:
    from selective.system.ownership import Kind

STDOUT = "-"


def result(*lines: str) -> None:
    click.echo("\n".join(map(plain, lines)))


def step(text: str) -> None:
    click.echo(plain(text), err=True)


def note(text: str) -> None:
    _say("note", "cyan", text)


def warn(text: str) -> None:
    _say("warning", "yellow", text)


def error(text: str) -> None:
    _say("error", "red", text)


def require_free(output: str | Path | None, kind: Kind) -> None:
    """Stops before the work, if its result could not be saved."""
    from selective.system.ownership import require_replaceable

    if output not in (None, STDOUT):
        require_replaceable(Path(output or ""), kind)


def save_or_print(output: str, text: str, kind: Kind) -> None:
    from selective.system.files import write_output

    if output == STDOUT:
        click.echo(text.encode(), nl=False)
    else:
        write_output(Path(output), text, kind)


def _say(label: str, colour: str, text: str) -> None:
    # click drops the colour by itself when stderr is not a terminal.
    prefix = f"{label}:" if os.environ.get("NO_COLOR") else click.style(f"{label}:", colour)
    click.echo(f"{prefix} {plain_lines(text)}".replace("\n", "\n  "), err=True)
