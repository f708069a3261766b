"""From command-line arguments to sources, each file read once.

Readers that a single flat list does not need are imported where they are used.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from selective.core.builder import SelectiveBuilder
from selective.core.errors import InputError, did_you_mean
from selective.core.inputs import Inputs, Sample, Source
from selective.read import models
from selective.read.documents import OtherFormatError, keys_of, parse_text
from selective.read.operator_file import parse_operator_file
from selective.read.text import read_text, reading

if TYPE_CHECKING:
    from selective.core.project import Project, ProjectModel


def read_inputs(arguments: Sequence[str | Path]) -> Inputs:
    """Read and merge models, operator files, folders, `@list-file`s and one project file.

    With no arguments, reads `selective.yaml` in the current folder. Raises `InputError`.
    """
    if isinstance(arguments, str):
        raise TypeError("read_inputs takes a list of paths")
    reader = _Reader()
    for argument in arguments or [_default_project()]:
        if argument in ("", "@"):
            raise InputError("an input is an empty path", hint="Check for an unset variable.")
        if isinstance(argument, str) and argument.startswith("@"):
            reader.add_list(Path(argument[1:]))
        else:
            reader.add(Path(argument))
    return reader.finish()


def _default_project() -> Path:
    from selective.core.project import PROJECT_FILE

    if not Path(PROJECT_FILE).exists():
        hint = "Name a model or an operator file, or run `selective init`."
        raise InputError(f"no input was given, and this folder has no {PROJECT_FILE}", hint=hint)
    return Path(PROJECT_FILE)


class _Reader:
    def __init__(self) -> None:
        self._sources: dict[Path, Source] = {}
        """By real path. They get their names last, when all the paths are known."""
        self._given_as: dict[Path, Path] = {}
        self._project: Project | None = None
        self._notes: list[str] = []

    def add(self, path: Path) -> None:
        with reading(path):
            path.stat()
            real = path.resolve()
            if real in self._given_as:
                return
            self._given_as[real] = path
            try:
                if path.is_dir():
                    self._add_folder(path)
                elif models.is_model_file(path):
                    self._add_model(path)
                else:
                    self._add_text(path)
            except OtherFormatError:
                del self._given_as[real]
                raise

    def add_list(self, list_file: Path) -> None:
        from selective.read.discovery import files_in_list

        for path in files_in_list(list_file):
            self.add(path)

    def finish(self) -> Inputs:
        names = _unique_names({real: self._given_as[real] for real in self._sources})
        sources = [
            replace(source, name=names[real], selection=source.selection.with_origin(names[real]))
            for real, source in self._sources.items()
        ]
        sources.sort(key=lambda source: source.name)
        selection = SelectiveBuilder().merge(*(source.selection for source in sources))
        forcing = [source.name for source in sources if source.selection.keeps_all_dtypes]
        if 0 < len(forcing) < len(sources):
            self._notes.append(
                f"all dtypes, classes and features are kept because of {_some(forcing)}, "
                "although other inputs list theirs"
            )
        return Inputs(tuple(sources), selection, self._project, tuple(self._notes))

    def _add_folder(self, folder: Path) -> None:
        from selective.read.discovery import files_in_folder

        found, skipped = files_in_folder(folder)
        others = []
        for path in found:
            try:
                self.add(path)
            except OtherFormatError:
                others.append(path)
        if len(found) == len(others):
            hint = "Put .ptl models or operator files in it, or name another folder."
            raise InputError("holds no model and no operator file", where=str(folder), hint=hint)
        if names := [str(path.relative_to(folder)) for path in others + skipped]:
            self._notes.append(f"{folder}: skipped {_some(names)}")

    def _add_model(self, path: Path) -> None:
        model = models.read_model(path)
        beside = [path.with_suffix(".npz")]
        if path.suffixes[-2:] == [".ptl", ".ff"]:
            beside.append(path.with_suffix("").with_suffix(".npz"))
        samples = tuple(Sample(sample) for sample in beside if sample.is_file())[:1]
        selection = models.model_selection(model)
        self._sources[path.resolve()] = Source("", selection, model=model, samples=samples)
        self._notes += (f"{path}: {note}" for note in models.model_notes(model))

    def _add_text(self, path: Path) -> None:
        documents = parse_text(read_text(path))
        if any(map(keys_of, documents)):
            from selective.read.project_file import is_project, parse_project

            if any(map(is_project, documents)):
                self._add_project(parse_project(documents, path))
                return
        file = parse_operator_file(documents)
        self._sources[path.resolve()] = Source("", file.selection, file.is_traced)
        self._notes += (f"{path}: {note}" for note in file.notes)

    def _add_project(self, project: Project) -> None:
        if self._project:
            message = f"is a second project file, after {self._project.path}"
            raise InputError(message, where=str(project.path), hint="Give one project at a time.")
        self._project = project
        for entry in project.models:
            self.add(entry.path)
            if entry.samples:
                self._add_samples(entry, project)
        if project.operators:
            selection = SelectiveBuilder.from_operator_names(project.operators)
            self._sources[project.path.resolve()] = Source("", selection)

    def _add_samples(self, entry: ProjectModel, project: Project) -> None:
        source = self._sources.get(entry.path.resolve())
        if source is None or source.model is None:
            message = f"{entry.path} has samples, but is not a model"
            raise InputError(message, where=str(project.path), hint="Name the .ptl file itself.")
        methods = sorted(method.name for method in source.model.methods if method.is_callable)
        for method in entry.samples:
            if method not in methods:
                hint = did_you_mean(method, methods) or f"Its methods are {', '.join(methods)}."
                message = f"{entry.path} has no method {method!r}"
                raise InputError(message, where=str(project.path), hint=hint)
        listed = [Sample(path, method) for method, paths in entry.samples.items() for path in paths]
        # What the project says of the file beside the model replaces the guess of `forward`.
        files = {sample.path.resolve() for sample in listed}
        kept = [sample for sample in source.samples if sample.path.resolve() not in files]
        samples = tuple(dict.fromkeys(kept + listed))
        self._sources[entry.path.resolve()] = replace(source, samples=samples)


def _unique_names(given_as: dict[Path, Path]) -> dict[Path, str]:
    """File names, with as many folders in front as it takes to tell them apart."""
    names = {real: path.name for real, path in given_as.items()}
    for depth in range(2, max((len(real.parts) for real in names), default=0) + 1):
        counts = Counter(names.values())
        for real, name in names.items():
            if counts[name] > 1:
                names[real] = "/".join(real.parts[1:][-depth:])
    # Names go into outputs, which are UTF-8 even when a file's name is not.
    return {real: name.encode(errors="backslashreplace").decode() for real, name in names.items()}


def _some(names: list[str], limit: int = 5) -> str:
    shown = ", ".join(names[:limit])
    return f"{shown} and {len(names) - limit} more" if len(names) > limit else shown
