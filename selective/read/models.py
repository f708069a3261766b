"""Reads what a model needs from its metadata, without torch and without executing anything.

Every input passes through `is_model_file`, so the readers are imported only when needed.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from selective.catalog.release import Release
from selective.core.builder import SelectiveBuilder
from selective.core.errors import InputError
from selective.core.operators import Operator
from selective.read.model_formats import (
    EXPORT_AGAIN,
    FLATBUFFER,
    HEAD_SIZE,
    PROGRAM,
    ZIP,
    identify,
    refusal,
)

if TYPE_CHECKING:
    from selective.core.model import Model


def is_model_file(path: Path) -> bool:
    """Whether the file holds a model of any kind, even one that `read_model` will refuse."""
    try:
        # Looking into a pipe would take its first bytes from the next reader.
        return path.is_file() and identify(_head(path)) is not None
    except OSError:
        return False


def is_program_file(path: Path) -> bool:
    """Whether a model file is ExecuTorch's, for `selective.read.pte` to read."""
    return identify(_head(path)) == PROGRAM


def read_model(path: Path, *, keeps_text: bool = False) -> Model:
    """The metadata of a `.ptl` file. Raises `InputError` for anything else, saying what it is.

    With `keeps_text`, its strings are exact enough to be written again.
    """
    from selective.read.ptl.archive import read_zip
    from selective.read.ptl.contents import Budget, reading
    from selective.read.ptl.flatbuffer import read_flatbuffer
    from selective.read.ptl.summary import summarize

    try:
        kind = identify(_head(path))
        if kind is None:
            raise InputError("this is not a model file", where=str(path), hint=EXPORT_AGAIN)
        if kind not in (ZIP, FLATBUFFER):
            raise refusal(kind, str(path))
        with reading(str(path)):
            read = read_zip if kind == ZIP else read_flatbuffer
            return summarize(path, read(path, Budget(keeps_text=keeps_text)))
    except OSError as error:
        raise InputError(
            f"cannot read the model: {error.strerror}",
            where=str(path),
            hint="Check the path and its permissions.",
        ) from None


def sample_beside(path: Path, method: str = "forward") -> Path | None:
    """`NAME.npz`, or for another method `NAME.METHOD.npz`, as `save_model` writes them."""
    stem = Path(path.name.replace(".ptl.ff", ".ptl")).stem
    beside = path.parent / (f"{stem}.npz" if method == "forward" else f"{stem}.{method}.npz")
    return beside if beside != path and beside.is_file() else None


def model_selection(model: Model) -> SelectiveBuilder:
    """The model's root operators and classes. Only a trace can narrow the dtypes, so all stay."""
    return SelectiveBuilder(
        operators={name: Operator(name) for name in model.operators},
        custom_classes=frozenset(model.custom_classes),
        include_all_non_op_selectives=True,
    )


def model_notes(model: Model, release: Release) -> list[str]:
    """What stands between the model and the runtime, as sentences that do not name the file."""
    from selective.core.backends import CPU_BACKENDS
    from selective.read.ptl.contents import version_problem

    notes = [
        f"part of the model is lowered to the delegate {backend}: its operators are not listed,"
        " and the app must link that backend itself"
        for backend in model.delegates
    ]
    for backend in sorted({tensor.backend for tensor in model.tensors} - CPU_BACKENDS):
        first, *others = (tensor.name for tensor in model.tensors if tensor.backend == backend)
        subject = f"tensors {first} and {len(others)} more are" if others else f"tensor {first} is"
        notes.append(f"{subject} on {backend}, not the CPU: call .cpu() before exporting the model")
    versions = [("bytecode", model.bytecode_version, release.bytecode_versions)]
    if model.format == ZIP:
        versions.append(("archive", model.operator_version, release.archive_versions))
    notes.extend(
        f"{version_problem(kind, version, supported)}:"
        f" export the model again with PyTorch {release.version}"
        for kind, version, supported in versions
        if version not in supported
    )
    return notes


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_SIZE)
