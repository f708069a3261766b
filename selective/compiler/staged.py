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
from selective.compiler.files import as_methods, write_compiled
from selective.compiler.pipeline import CompileOptions, lowered_programs
from selective.core.errors import SelectiveError
from selective.core.inputs import Sample
from selective.core.model import Model
from selective.graph.schemas import default_schemas
from selective.read.models import read_model
from selective.read.pt2.archive import is_exported_program
from selective.read.pt2.programs import open_programs
from selective.system.files import writing


def staged_model(path: Path, options: CompileOptions) -> tuple[Model, list[Sample]]:
    """With its example inputs. Their files are temporary, and last as long as the model does."""
    folder, schemas = Path(tempfile.mkdtemp(prefix="selective-")), default_schemas()
    output, examples = folder / f"{path.stem}.ptl", []
    try:
        with open_programs(path, schemas) as programs:
            methods = as_methods(programs)
            module = lowered_programs({k: [each] for k, each in methods.items()}, options, schemas)
            write_compiled(module, output, options, schemas)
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
