"""Compiling from a file to a file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from selective.catalog.release import load_release
from selective.compiler.lifted.module import open_lifted
from selective.compiler.pipeline import (
    CompileOptions,
    lowered_bytecode,
    lowered_programs,
    optimized,
)
from selective.compiler.write.archive import write_module
from selective.core.compiled import lines_beside
from selective.core.errors import InputError
from selective.graph.module import Module
from selective.graph.schemas import Schemas, default_schemas
from selective.read.pt2.archive import is_exported_program
from selective.read.pt2.programs import ExportedProgram, open_programs
from selective.read.ptl.contents import reading
from selective.read.ptl.places import render_places
from selective.system.files import writing


def compile_file(source: Path, output: Path, options: CompileOptions) -> None:
    """Writes `output` and its file of lines as it goes, so give it a scratch folder."""
    if is_exported_program(source):
        with compiled_programs(source, output, options):
            return
    with open_lifted(source, load_release()) as module:
        with reading(str(source)):
            lowered = lowered_bytecode(module, load_release())
        write_compiled(lowered, output, options, default_schemas())


@contextmanager
def compiled_programs(
    source: Path, output: Path, options: CompileOptions
) -> Iterator[Mapping[str, ExportedProgram]]:
    """Compiles a `.pt2`, and gives each method's program while the archive is open."""
    schemas = default_schemas()
    with open_programs(source, schemas) as programs:
        methods = as_methods(programs)
        module = lowered_programs({k: [each] for k, each in methods.items()}, options, schemas)
        write_compiled(module, output, options, schemas)
        yield methods


def write_compiled(module: Module, output: Path, options: CompileOptions, schemas: Schemas) -> None:
    """Optimizes it, and writes it as `compile_file` does."""
    module = optimized(module, options, schemas)
    with writing(output):
        with output.open("wb") as file:
            places = write_module(module, file, schemas)
        lines_beside(output).write_bytes(render_places(output, places))


def as_methods(programs: Mapping[str, ExportedProgram]) -> dict[str, ExportedProgram]:
    """A lone program is `forward`. Among several, so is the one that PyTorch calls `model`."""
    if len(programs) == 1:
        return {"forward": next(iter(programs.values()))}
    renamed = {} if "forward" in programs else {"model": "forward"}
    for name, program in programs.items():
        if not re.fullmatch(r"(?!__)[A-Za-z_]\w*", name, re.ASCII):
            message = f"has a program called {name!r:.80}, which cannot be a method's name"
            raise InputError(message, where=program.where, hint="Package it under another name.")
    return {renamed.get(name, name): each for name, each in programs.items()}
