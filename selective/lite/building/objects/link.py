"""Linking the library and the runner into a folder laid out as a build."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from selective.core.platforms import RUNNER
from selective.core.project import SIZE
from selective.lite.building.objects.compiled import Compiled
from selective.lite.building.objects.compiler import ObjectCompiler
from selective.lite.building.objects.own_sources import (
    OPTIONAL_FUNCTIONS,
    api_symbols,
    program_jobs,
)
from selective.toolchain.linker import LibraryLink, linker_for

# In a tracing library, calls of these go to cpp/trace.cpp first.
_WRAPPED = ("_ZN3c1010Dispatcher17findSchemaOrThrowEPKcS2_", "_ZN9selective13part_left_outEPKc")
_PROBES = "probes.cpp"


def link(
    compiler: ObjectCompiler,
    compiled: Compiled,
    folder: Path,
    *,
    tracing: bool = False,
    lto: bool = False,
) -> None:
    workspace = compiler.planner.workspace
    for name in (workspace.toolchain.platform.library, RUNNER):
        (folder / name).parent.mkdir(parents=True)
    compiler.run(compiled.jobs)
    inputs = [str(job.output) for job in compiled.jobs]
    wrapped = {}
    if tracing:
        prefix = "_" * workspace.toolchain.platform.is_apple
        (folder / _PROBES).write_text(_probe_table(compiled.live_probes, prefix))
        inputs += ["-fPIC", _PROBES]
        graph, objects = compiled.graph, {job.name: str(job.output) for job in compiled.jobs}
        wrapped = {symbol: objects[graph.file_of(graph.definitions[symbol])] for symbol in _WRAPPED}

    library = LibraryLink(
        inputs=inputs,
        exports=api_symbols(compiled.graph),
        weak_references=OPTIONAL_FUNCTIONS,
        wrapped=wrapped,
        lto=lto,
        is_for_size=compiled.resolution.optimize == SIZE,
    )
    linker = linker_for(workspace.toolchain)
    linker.link_library(library, folder, compiler.reporter)
    for name, job in program_jobs(compiler.planner, tracing=tracing).items():
        linker.link_program(job.output, name, folder)
    (folder / _PROBES).unlink(missing_ok=True)


def _probe_table(symbols: Iterable[str], prefix: str) -> str:
    """C++ that lists these probes for the tracer."""
    names = sorted(symbols)
    return "\n".join(
        [
            "struct ProbeEntry { char* reached; const char* symbol; };",
            *(f'extern char probe_{n} __asm__("{prefix}{name}");' for n, name in enumerate(names)),
            'extern "C" const ProbeEntry selective_probes[] = {',
            *(f'    {{&probe_{n}, "{name}"}},' for n, name in enumerate(names)),
            "    {nullptr, nullptr}};\n",
        ]
    )
