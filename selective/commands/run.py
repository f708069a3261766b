"""`selective run`: one sample through a finished build."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from selective.builds.folder import open_build
from selective.builds.run import run_call
from selective.builds.tolerance import Tolerance, compare
from selective.compiler.staged import runnable_model, running
from selective.core.compiled import rounds_activations
from selective.core.errors import InputError, VerificationError
from selective.read.samples import expected_outputs, find_method, read_sample, unrounded_outputs


def run_model(
    build: str | Path,
    model: str | Path,
    sample: str | Path,
    *,
    method: str = "forward",
    functionalize: bool = False,
) -> list[np.ndarray]:
    """The method's outputs, flattened in order."""
    build = Path(build)
    folder = open_build(build)
    for path in (folder.library, folder.runner):
        if not path.is_file():
            name = path.relative_to(build)
            raise InputError(f"has no {name}", where=str(build), hint="Build it again.")
    read, _ = runnable_model(Path(model))
    call = read_sample(Path(sample), find_method(read, method), read)
    with running(read) as file:
        return run_call(build, file, call.functionalized if functionalize else call)


def compare_with_sample(
    outputs: Sequence[np.ndarray],
    sample: Path,
    tolerance: Tolerance | None = None,
    model: Path | None = None,
) -> float:
    """The largest difference. Raises `VerificationError` unless they are the sample's outputs."""
    expected, floats = expected_outputs(sample), unrounded_outputs(sample)
    tolerance = tolerance or Tolerance()
    problems, largest = compare(outputs, expected, tolerance, floats)
    # Only now, since reading a program means compiling it.
    if problems and model and rounds_activations(runnable_model(model)[0].operators):
        problems, _ = compare(outputs, expected, replace(tolerance, is_rounded=True), floats)
    if problems:
        raise VerificationError("\n".join(problems), where=str(sample))
    return largest


def outputs_as_npz(outputs: Sequence[np.ndarray]) -> bytes:
    """Unlike `numpy.savez`, with no date in it."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for place, array in enumerate(outputs):
            entry = zipfile.ZipInfo(f"output_{place}.npy")
            with archive.open(entry, "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)
    return buffer.getvalue()
