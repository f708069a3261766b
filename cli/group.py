"""The click group, which imports only the command that runs."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import click

from . import COMMANDS
from .boundary import exit_on_error
from .functionalize_option import with_value


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f".{cmd_name}", __package__).command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        return name, command, with_value(command, rest) if command else rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        # Inside click's own handlers, which would turn Ctrl-C into exit code 1.
        with exit_on_error():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="selective", message="selective %(version)s")
def group() -> None:
    """Build PyTorch's lite interpreter with only what your models need.

    An INPUT is a model, a graph, an operator file, a folder, @list-file, or a project file.
    With no INPUT, selective.yaml in the current folder is used.
    """
