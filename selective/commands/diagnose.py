"""`selective diagnose`: the causes of the failures in a device's log."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from selective.builds.targets import each_target
from selective.commands.inputs import read_inputs
from selective.commands.runtimes import runtime_for
from selective.compiler.staged import runnable_model
from selective.core.builder import SelectiveBuilder
from selective.core.errors import InputError
from selective.core.inputs import Inputs, Source
from selective.core.runtimes import EXECUTORCH, LITE, RUNTIMES
from selective.gate.diagnosis import Diagnosis
from selective.gate.lock import Lock
from selective.gate.lock_file import read_lock
from selective.gate.logs import read_log
from selective.gate.messages import Given, find_failures
from selective.read.models import is_model_file, is_program_file, model_selection


def diagnose_log(
    log: str | bytes | BinaryIO,
    *,
    build: str | Path | None = None,
    lock: str | Path | None = None,
    models: Sequence[str | Path] = (),
    runtime: str | None = None,
    kernels: Sequence[str | Path] = (),
) -> list[Diagnosis]:
    """`log` is the text itself, or an open binary file, which is read a little at a time.

    The app's build or lock, and its models, settle look-alikes. The messages of both runtimes are
    looked for, unless the other arguments are of one.
    """
    if build is not None and lock is not None:
        raise InputError("both a build and a lock were given", hint="The build says more: use it.")
    locked = None if lock is None else read_lock(Path(lock))
    folder = None if build is None else Path(build)
    runtime = _runtime_of(folder, locked, models, runtime, kernels)
    archives = {model: _without_bytecode(Path(model)) for model in models if runtime == LITE}
    runnable = [model for model in models if not archives.get(model)]
    read = _read_models(runnable, runtime, kernels) if runnable else None
    given = Given(locked, read, tuple(kernels), tuple(filter(None, archives.values())))
    # A log does not say which target wrote it.
    cases = [replace(given, held=each) for each in each_target([folder])] if folder else [given]
    names = [runtime] if runtime else RUNTIMES
    rules = [
        r for name in names for each in cases for r in runtime_for(name).log_rules(each).items()
    ]
    content = log.encode(errors="replace") if isinstance(log, str) else log
    file = io.BytesIO(content) if isinstance(content, bytes | bytearray) else content
    return find_failures(read_log(file), rules)


def _without_bytecode(path: Path) -> frozenset[str] | None:
    """The entries of a checkpoint or a full-JIT model, which is a cause rather than bad input."""
    try:
        with zipfile.ZipFile(path) as archive:
            entries = frozenset(name.partition("/")[2] for name in archive.namelist())
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        # Reading it as a model says what is wrong.
        return None
    return entries if "data.pkl" in entries and "bytecode.pkl" not in entries else None


def _read_models(
    models: Sequence[str | Path], runtime: str | None, kernels: Sequence[str | Path]
) -> Inputs:
    if runtime == EXECUTORCH:
        return read_inputs(models, kernels=kernels)
    # A list would say nothing of the tensors and classes that are looked for.
    read = [runnable_model(Path(model))[0] for model in models]
    sources = tuple(Source(each.path.name, model_selection(each), model=each) for each in read)
    return Inputs(sources, SelectiveBuilder().merge(*(source.selection for source in sources)))


def _runtime_of(
    build: Path | None,
    lock: Lock | None,
    models: Sequence[str | Path],
    asked: str | None,
    kernels: Sequence[str | Path],
) -> str | None:
    def of(is_executorch: bool) -> str:
        return EXECUTORCH if is_executorch else LITE

    said = {of(is_model_file(m) and is_program_file(m)): str(m) for m in map(Path, models)}
    if build:
        is_list = build.is_file() or EXECUTORCH in (asked, *said)
        said[of(is_list or runtime_for(EXECUTORCH).wrote(build))] = str(build)
    if lock:
        said[lock.runtime] = "the lock"
    if kernels:
        said[EXECUTORCH] = "--kernels"
    if asked:
        said[asked] = "--runtime"
    if len(said) > 1:
        message = ", and ".join(f"{what} is for {runtime}" for runtime, what in said.items())
        raise InputError(message, hint="Give only what belongs to the app that wrote the log.")
    return next(iter(said), None)
