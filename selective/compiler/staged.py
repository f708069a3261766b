"""A `.pt2` as the model that it compiles to, for the commands that take either."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from selective.compiler.examples import example_arrays
from selective.compiler.files import compiled_programs
from selective.compiler.pipeline import CompileOptions
from selective.core.errors import SelectiveError
from selective.core.inputs import Sample
from selective.core.model import Model
from selective.read.models import read_model
from selective.read.pt2.archive import is_exported_program
from selective.system.files import writing


def staged_model(path: Path, options: CompileOptions) -> tuple[Model, list[Sample]]:
    """With its example inputs. Their files are temporary, and last as long as the model does."""
    folder = Path(tempfile.mkdtemp(prefix="selective-"))
    output, examples = folder / f"{path.stem}.ptl", []
    try:
        with compiled_programs(path, output, options) as methods:
            for name, program in methods.items():
                if (arrays := example_arrays(program)) is not None:
                    # A sample is called by its file's name.
                    examples.append(Sample(folder / f"the example inputs of {name}", name, True))
                    with writing(examples[-1].path), examples[-1].path.open("wb") as file:
                        np.savez(file, **arrays)  # type: ignore[arg-type]
        model = read_model(output)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(model.code, shutil.rmtree, folder, ignore_errors=True)
    return replace(model, path=path, compiled=output), examples


def runnable_model(path: Path) -> tuple[Model, list[Sample]]:
    """A `.ptl` as it is, or else a `.pt2` as `build` compiles it."""
    if is_exported_program(path):
        return staged_model(path, CompileOptions(custom_operators=True))
    return read_model(path), []


@contextmanager
def running(model: Model) -> Iterator[Path]:
    """The file to run. Errors name the one that the user gave."""
    try:
        yield model.file
    except SelectiveError as error:
        error.where = str(model.path) if error.where == str(model.file) else error.where
        raise
