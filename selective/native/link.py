"""Linking the library and the runner into a folder laid out as a build."""

from __future__ import annotations

import shlex
import shutil
from pathlib import Path

from selective.native.objects import Compiled, ObjectCompiler
from selective.native.own_sources import api_symbols, runner_job
from selective.native.process import run
from selective.native.runner import LIBRARY, RUNNER
from selective.native.tracing import WRAPPED_LOOKUP, probe_table

LINK_MAP = ".link.map"
"""It names the cache's files, so it stays there."""


def link(compiler: ObjectCompiler, compiled: Compiled, folder: Path, *, tracing: bool) -> None:
    workspace = compiler.planner.workspace
    library, runner = folder / LIBRARY, folder / RUNNER
    for path in (library, runner):
        path.parent.mkdir(parents=True)
    compiler.run(compiled.jobs)
    inputs = [str(job.output) for job in compiled.jobs]
    if tracing:
        (folder / "probes.cpp").write_text(probe_table(compiled.live_probes))
        inputs += ["-fPIC", "probes.cpp", f"-Wl,--wrap={WRAPPED_LOOKUP}"]
    if workspace.cpuinfo:
        inputs.append(
            str(shutil.copyfile(workspace.cpuinfo, library.with_name(workspace.cpuinfo.name)))
        )
    exported = "".join(f"{symbol}; " for symbol in api_symbols(compiled.graph))
    (folder / "exports.map").write_text(f"{{ global: {exported}local: *; }};\n")
    (folder / "inputs.rsp").write_text("\n".join(map(shlex.quote, inputs)))

    driver = [str(workspace.toolchain.cxx), *workspace.toolchain.link_flags]
    driver += ["-s", "-Wl,--gc-sections,--as-needed"]
    run(
        [
            *driver,
            *("-shared", "-o", LIBRARY, "@inputs.rsp", "-pthread", "-ldl", "-lm"),
            f"-Wl,-Map,{LINK_MAP}",
            f"-Wl,-z,defs,-soname,{library.name},-rpath,$ORIGIN,--version-script,exports.map",
        ],
        doing="linking the runtime",
        cwd=folder,
    )
    run(
        [
            *driver,
            *("-o", RUNNER, runner_job(compiler.planner).output, LIBRARY),
            "-Wl,-rpath,$ORIGIN/../lib,-rpath-link,lib",
        ],
        doing="linking selective-run",
        cwd=folder,
    )
    for name in ("probes.cpp", "exports.map", "inputs.rsp"):
        (folder / name).unlink(missing_ok=True)
