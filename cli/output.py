"""Messages for people. They go to stderr, so that stdout holds only results."""

from __future__ import annotations

import os


def note(text: str) -> None:
    _say("note", "cyan", text)


def warn(text: str) -> None:
    _say("warning", "yellow", text)


def error(text: str) -> None:
    _say("error", "red", text)


def _say(label: str, colour: str, text: str) -> None:
    import click

    # click drops the colour by itself when stderr is not a terminal.
    prefix = f"{label}:" if os.environ.get("NO_COLOR") else click.style(f"{label}:", colour)
    click.echo(f"{prefix} {text}".replace("\n", "\n  "), err=True)
