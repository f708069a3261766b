"""The `selective` command: a table of subcommands, and the one place where errors become exits."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click

from selective.core.errors import SelectiveError, ToolError

from . import output

# Each name is a module here with a `command`. Only the one that runs is imported.
COMMANDS = {
    "scan": "Print what the inputs select, as YAML.",
    "header": "Write selected_mobile_ops.h.",
    "gen": "Write the header, the resolved selection and the registries.",
    "build": "Compile and verify a runtime with only what the inputs need.",
    "run": "Run a model on a build.",
    "init": "Write a project file, selective.yaml.",
    "catalog": "Make the catalog of a PyTorch source tree.",
}

# What a shell reports for SIGINT and SIGPIPE.
_INTERRUPTED = 130
_BROKEN_PIPE = 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f".{cmd_name}", __name__).command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        # Inside click's own handlers, which would turn Ctrl-C into exit code 1.
        try:
            return super().invoke(ctx)
        except SelectiveError as error:
            output.error(str(error))
            ctx.exit(error.exit_code)
        except KeyboardInterrupt:
            output.error("interrupted")
            ctx.exit(_INTERRUPTED)
        except BrokenPipeError:
            # The reader has left, as `head` does. Keep the flush at exit from failing again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(_BROKEN_PIPE)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            output.error(f"{place}{error.strerror or error}")
            ctx.exit(ToolError.exit_code)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="selective", message="selective %(version)s")
def group() -> None:
    """Build PyTorch's lite interpreter with only what your models need.

    An INPUT is a model, an operator file, a folder of them, @list-file, or a project file.
    With no INPUT, selective.yaml in the current folder is used.
    """


def main(arguments: Sequence[str] | None = None) -> None:
    group.main(arguments, prog_name="selective")
