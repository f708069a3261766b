"""Running a model through one of a build's programs."""

from __future__ import annotations

import re
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from selective.builds.command_line import command_line
from selective.builds.input_dtypes import sample_advice
from selective.builds.memory import HINT, require_enough_memory
from selective.builds.provenance import machine_for_build
from selective.builds.tolerance import as_text
from selective.core.errors import InputError, ToolError, VerificationError
from selective.core.platforms import RUNNER
from selective.read.models import read_model
from selective.read.ptl.places import with_source_line
from selective.read.samples import THEN, Call
from selective.system.cache import scratch_folder
from selective.toolchain.machines import Machine

# Windows has no such signal, but can run a build on a device that does.
_SIGKILL = 9
_TRACE = "trace.tsv"
# An input of the wrong dtype fails a kernel's check, or takes a path that was left out.
_MAY_BE_OF_DTYPES = re.compile(
    r"(?i)double|half|dtype|scalar type|which was not selected|the (cut|part) '"
)
_BUILD_AGAIN = re.compile(r" Build (?:it|the runtime) again .*")


def run_call(
    build: Path,
    model: Path,
    call: Call,
    *,
    machine: Machine | None = None,
    threads: int | None = None,
    trace: list[str] | None = None,
) -> list[np.ndarray]:
    """The outputs, flattened. Raises `VerificationError` if the model does not load or run.

    With no `machine`, one is found for the finished build, or else `ToolError` is raised.
    `trace` gets the lines that a tracing library records, even in a run that fails.
    """
    machine = machine or machine_for_build(build)
    words = ["--output", ".", *(["--threads", str(threads)] if threads else [])]
    env = {} if trace is None else {"SELECTIVE_TRACE": _TRACE}
    with scratch_folder() as folder:
        try:
            run_program(RUNNER, build, model, call, words, machine=machine, folder=folder, env=env)
        finally:
            if trace is not None and (folder / _TRACE).exists():
                trace += (folder / _TRACE).read_text().splitlines()
        count = len(list(folder.glob("output_*.npy")))
        return [as_text(np.load(folder / f"output_{place}.npy")) for place in range(count)]


def run_program(
    program: str,
    build: Path,
    model: Path,
    call: Call,
    options: Sequence[str],
    *,
    machine: Machine,
    folder: Path,
    env: Mapping[str, str] | None = None,
) -> None:
    """Makes the call in `folder`, where the program leaves files whose names start `output_`."""
    words = [*options, *(["--method", call.method] if call.method else ["--load-only"])]
    for place, word in enumerate(call.words):
        if isinstance(word, np.ndarray):
            np.save(folder / f"input_{place}.npy", word)
            word = f"input_{place}.npy"
        words.append(word)
    line = command_line(words, folder)
    result = machine.run(build, model, line, folder, env or {}, program)
    if not result.returncode:
        return
    cause = result.stderr.strip().removeprefix(f"{Path(program).name}: ")
    if cause.startswith("cannot write ./output_"):
        raise ToolError(cause, where=str(folder.parent), hint="Free some disk space.")
    if cause.startswith(f"unknown option {THEN}"):
        message = "was built by an earlier release, and cannot run a sample of several calls"
        raise InputError(message, where=str(build / program), hint="Build it again.")
    require_enough_memory(cause, str(model))
    if result.returncode == -_SIGKILL:
        message = "the system killed the run, as it does when it is out of memory"
        raise ToolError(message, where=str(model), hint=HINT)
    if result.returncode < 0:
        cause = f"{signal.strsignal(-result.returncode)}\n{cause}".strip()
    cause = _with_cast_advice(with_source_line(cause, model), model, call)
    doing = f"running {call.label}" if call.method else "loading it"
    raise VerificationError(f"{doing} failed: {cause}", where=str(model))


def _with_cast_advice(cause: str, model: Path, call: Call) -> str:
    """The runtime's own advice is to select more, which does not make a model take float64."""
    if not (any(call.dtypes) and _MAY_BE_OF_DTYPES.search(cause)):
        return cause
    advice = sample_advice(read_model(model), call.dtypes)
    return f"{_BUILD_AGAIN.sub('', cause)}\n{advice}" if advice else cause
