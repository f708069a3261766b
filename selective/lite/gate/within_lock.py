"""Compiling a model for a runtime that has already shipped."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from selective.catalog.release import load_release
from selective.compiler.pipeline import CompileOptions
from selective.core.compiled import is_own
from selective.core.errors import InputError, VerificationError
from selective.core.plan import Choice, decide
from selective.core.runtimes import LITE
from selective.gate.lock import Lock, united
from selective.gate.lock_file import read_lock
from selective.gate.options import CheckOptions, Locks, as_checked, choice_of
from selective.lite.gate.check import check_inputs
from selective.lite.resolve.study import Study
from selective.read.inputs import InputFiles
from selective.read.sources import as_inputs


def lite_lock(path: Path) -> Lock:
    lock = read_lock(path)
    if lock.runtime != LITE:
        raise InputError("is not the lock of a lite interpreter", where=str(path))
    return lock


def within_lock(
    write: Callable[[CompileOptions], None], output: Path, options: CompileOptions
) -> None:
    """Calls `write` until `output` needs nothing that the runtime of `options.lock` lacks.

    It tries those of our operators that the runtime has, and then none. Raises `VerificationError`.
    """
    if options.lock is None:
        write(options)
        return
    path, lacks = Path(options.lock), list[list[str]]()
    lock = lite_lock(path)
    own = frozenset(filter(is_own, united(lock.inputs.values()).roots))
    for offered in dict.fromkeys([own, frozenset[str]()]):
        write(replace(options, own_operators=offered))
        lacks.append(_lacking(output, lock, path))
        if not lacks[-1]:
            return
    fewest = min(lacks, key=len)
    raise VerificationError(
        f"the model needs what this runtime lacks: {'; '.join(fewest)}",
        where=str(path),
        hint="Change the model, or lock and build a new runtime with it among the inputs.",
    )


def _lacking(model: Path, lock: Lock, path: Path) -> list[str]:
    files = InputFiles([model], load_release(), None)
    files.finish(None)
    inputs = as_inputs(files, LITE, ())
    lock = as_checked(lock, inputs, None)
    study = Study.of(inputs, load_release(), decide(inputs, Choice(), choice_of(lock, inputs)))
    report, _ = check_inputs(study, CheckOptions(), Locks(path, lock, lock))
    # What no runtime can run is for `build` and `check` to say, with the project's settings.
    failures = (each for each in report.failures if each.kind != "unsupported")
    return [line for each in failures for line in each.details or [each.message]]
