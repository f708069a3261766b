"""`--functionalize[=mutations]`. click would take the next argument for a bare option's value."""

from __future__ import annotations

import click

from selective.core.functionalization import FUNCTIONALIZE_MODES, KEEP_VIEWS, REMOVE_VIEWS

_NAME = "--functionalize"


class _Option(click.Option):
    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return f"{_NAME}[={KEEP_VIEWS}]", self.help or ""


functionalize = click.option(
    _NAME,
    cls=_Option,
    type=click.Choice(FUNCTIONALIZE_MODES),
    help="Remove the writes and the views from inputs that are graphs, or only the writes.",
)


def with_value(command: click.Command, arguments: list[str]) -> list[str]:
    """The command's arguments, with the default mode joined to a bare `--functionalize`."""
    if not any(isinstance(each, _Option) for each in command.params):
        return arguments
    end = arguments.index("--") if "--" in arguments else len(arguments)
    joined = (f"{_NAME}={REMOVE_VIEWS}" if each == _NAME else each for each in arguments[:end])
    return [*joined, *arguments[end:]]
