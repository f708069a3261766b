"""The click group, which imports only the command that runs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import Any

import click

from selective.core.printing import plain

from .boundary import exit_on_error
from .functionalize_option import with_value
from .signals import unwinding_on_signals

# Each name is a module here with a `command`. Only the one that runs is imported.
COMMANDS = {
    "scan": "Print what the inputs select, as YAML.",
    "header": "Write selected_mobile_ops.h.",
    "gen": "Write the header, the resolved selection and the registries.",
    "compile": "Compile a .pt2 or a .ptl into a model to ship.",
    "build": "Compile and verify a runtime with only what the inputs need.",
    "run": "Run a model on a build.",
    "bench": "Time a model on a build: loading, latency, memory and each operator.",
    "package": "Package builds for an app: CMake and pkg-config, or an Android AAR.",
    "audit": "Show what is selected, why, and at what cost.",
    "why": "Print the shortest chain from a model to an operator, tag or class.",
    "diff": "Show what two selections or builds differ in.",
    "lock": "Write the lock file, selective.lock.",
    "check": "Fail if the models have left the lock, the budget or a build.",
    "diagnose": "Name the cause of a failure in a device's log.",
    "capture": "Record the selection of an eager nn.Module. Runs its code.",
    "doctor": "Show what this machine lacks for a target, and how to get it.",
    "init": "Write a project file, selective.yaml.",
    "catalog": "Make the catalog of a PyTorch source tree.",
    "cache": "Show the size of the cache, or cut it down.",
}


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
        with unwinding_on_signals(), exit_on_error(), _plain_usage_errors():
            return super().invoke(ctx)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _plain_usage_errors() if args else nullcontext():
            return super().parse_args(ctx, args)


@contextmanager
def _plain_usage_errors() -> Iterator[None]:
    """click quotes the arguments that it refuses."""
    try:
        yield
    except click.UsageError as error:
        if (message := error.format_message()) == plain(message):
            raise
        raise click.UsageError(plain(message), error.ctx) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="selective", message="selective %(version)s")
def group() -> None:
    """Build PyTorch's lite interpreter with only what your models need.

    An INPUT is a model, a graph, an operator file, a folder, @list-file, or a project file.
    With no INPUT, selective.yaml in the current folder is used.
    """
