"""`selective compile`: a model as a `.ptl` to ship."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from selective.commands.runtimes import lite
from selective.compiler.files import compile_file
from selective.compiler.pipeline import CompileOptions
from selective.core.compiled import lines_beside
from selective.core.errors import InputError
from selective.system.files import write_together
from selective.system.kinds import COMPILED_MODEL, SOURCE_LINES
from selective.system.ownership import require_no_input, require_replaceable


def compile_model(
    model: str | Path, output: str | Path, options: CompileOptions | None = None
) -> Path:
    """Compiles a `.pt2` or a `.ptl` into `NAME.ptl`, and gives the path of `NAME.lines.json`.

    It replaces only files that `selective` wrote, and writes nothing unless all went well.
    """
    model, output = Path(model), Path(output)
    if output.suffix != ".ptl":
        raise InputError("the name of a compiled model must end in .ptl", where=str(output))
    lines = lines_beside(output)
    require_no_input([output, lines], [model])
    require_replaceable(output, COMPILED_MODEL)
    require_replaceable(lines, SOURCE_LINES)
    with TemporaryDirectory(prefix="selective-") as scratch:
        staged = Path(scratch, "model.ptl")
        write = partial(compile_file, model, staged)
        lite().within_lock(write, staged, options or CompileOptions())
        write_together({output: staged, lines: lines_beside(staged)})
    return lines
