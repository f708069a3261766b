"""The models that a build compiled, which it leaves in its folder for the app to ship."""

from __future__ import annotations

from pathlib import Path, PurePosixPath

from selective.core.compiled import LINES_FOLDER, MODELS_FOLDER, lines_beside
from selective.core.inputs import Inputs


def shipped_names(source_name: str) -> tuple[str, str]:
    """Of an input's compiled model and of its file of lines, in the build folder."""
    model = PurePosixPath(f"{source_name.removesuffix('.pt2')}.ptl")
    return f"{MODELS_FOLDER}/{model}", f"{LINES_FOLDER}/{lines_beside(model)}"


def shipped_files(inputs: Inputs) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for source in inputs.sources:
        if source.model and (compiled := source.model.compiled):
            model, lines = shipped_names(source.name)
            files |= {model: compiled, lines: lines_beside(compiled)}
    return files
