"""Telling a build system which files a runtime is made from."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from selective.commands.inputs import read_inputs
from selective.commands.lock import lock_path_of
from selective.commands.runtimes import lite
from selective.core.errors import InputError
from selective.read.discovery import files_in_folder, files_in_list
from selective.system.files import write_output
from selective.system.ownership import starting_with


def write_depfile(arguments: Sequence[str], path: Path) -> None:
    """`NAME.d` gets a rule, in Make's syntax, by which `NAME` depends on all that a build reads."""
    if path.suffix != ".d":
        raise InputError("must end in .d", where=str(path), hint="Name it after its rule's target.")
    files = sorted({_escaped(each) for each in _watched(arguments)})
    rule = " \\\n  ".join([f"{_escaped(path.with_suffix(''))}:", *files])
    write_output(path, os.fsencode(f"{rule}\n"), starting_with("a depfile", rb"/.*: \\\n  /"))


def _watched(arguments: Sequence[str]) -> Iterator[Path]:
    inputs = read_inputs(arguments)
    named = [Path(each.removeprefix("@")) for each in arguments]
    for each in (each for each in arguments if each.startswith("@")):
        named += files_in_list(Path(each[1:]))
    if project := inputs.project:
        named += [project.path, *(entry.path for entry in project.models)]
        yield from lite().with_includes(filter(Path.is_file, project.custom_sources))
    if (lock := lock_path_of(inputs, None)).is_file():
        # A build may take its mode and its goal from it.
        yield lock
    for path in named:
        yield path
        if path.is_dir():
            # A folder's date changes when a file is added to it.
            yield from (each for each in path.rglob("*") if _is_searched(each, path))
            yield from files_in_folder(path)[0]
    for source in inputs.sources:
        yield from (sample.path for sample in source.samples if not sample.is_example)
        if source.model and not any(
            each.path.stem == source.model.path.stem for each in source.samples
        ):
            # A sample may yet be put beside it.
            yield source.model.path.parent


def _is_searched(path: Path, top: Path) -> bool:
    parts = path.relative_to(top).parts
    return path.is_dir() and not any(part.startswith((".", "__")) for part in parts)


def _escaped(path: Path) -> str:
    text = str(path.absolute())
    if "\n" in text:
        raise InputError("a depfile cannot name a path with a line break in it", where=repr(text))
    return re.sub(r"([ #])", r"\\\1", text).replace("$", "$$")
