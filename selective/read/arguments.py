"""The paths that a command's arguments stand for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from selective.core.errors import InputError


def paths_of(arguments: Sequence[str | Path]) -> Iterator[Path]:
    for argument in arguments or [_default_project()]:
        yield from _paths_of(argument)


def _default_project() -> Path:
    from selective.core.project import PROJECT_FILE

    if not Path(PROJECT_FILE).exists():
        hint = "Name a model or an operator file, or run `selective init`."
        raise InputError(f"no input was given, and this folder has no {PROJECT_FILE}", hint=hint)
    return Path(PROJECT_FILE)


def _paths_of(argument: str | Path) -> list[Path]:
    if argument in ("", "@"):
        raise InputError("an input is an empty path", hint="Check for an unset variable.")
    if isinstance(argument, str) and argument.startswith("@"):
        from selective.read.discovery import files_in_list

        return files_in_list(Path(argument[1:]))
    return [Path(argument)]
