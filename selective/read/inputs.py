"""The files behind a command's arguments, each read once, before a runtime is chosen.

A format's reader is imported when a file needs it. Together they would double `header`'s time.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from selective.catalog.release import Release
from selective.core.builder import SelectiveBuilder
from selective.core.errors import InputError, first_few
from selective.core.functionalization import checked_mode
from selective.core.runtimes import EXECUTORCH, LITE
from selective.read import models
from selective.read.arguments import paths_of
from selective.read.graph_formats import graph_text_format
from selective.read.lists.documents import OtherFormatError, is_kernel_yaml, keys_of, parse_text
from selective.read.lists.operator_file import ALL_DTYPES_ASSUMED, OperatorFile, parse_operator_file
from selective.system.text import read_text, reading

if TYPE_CHECKING:
    from selective.core.inputs import Sample
    from selective.core.model import Model
    from selective.core.program import Program
    from selective.core.project import Project, ProjectModel

    Compiler = Callable[[Path], tuple[Model, list[Sample]]]


class InputFiles:
    """Its tables are keyed by real path, so that a file counts once however it is named."""

    def __init__(
        self,
        arguments: Sequence[str | Path],
        release: Release,
        functionalize: str | None,
    ) -> None:
        self._release = release
        self._functionalize = checked_mode(functionalize)
        self.needs: dict[str, Path] = {}
        """For each runtime, an input that only it can use."""
        self._files: dict[Path, OperatorFile] = {}
        self.given_as: dict[Path, Path] = {}
        self.named: set[Path] = set()
        """The files that were asked for by name, rather than found in a folder."""
        self.selections: dict[Path, SelectiveBuilder] = {}
        self.traced: set[Path] = set()
        self.models: dict[Path, Model] = {}
        self.programs: dict[Path, Program] = {}
        self.samples: dict[Path, list[tuple[Path, str]]] = {}
        self.project: Project | None = None
        self._exported: list[Path] = []
        """The `.pt2` files, which are read once it is known what they are for."""
        self.examples: dict[Path, list[Sample]] = {}
        """The example inputs that a `.pt2` was exported with."""
        self.entries: dict[Path, ProjectModel] = {}
        """What the project file says of each model."""
        self.notes: list[str] = []
        self.dtype_notes: set[str] = set()
        """Those of the notes that say that all dtypes were assumed."""

        for path in paths_of(arguments):
            self.named.add(path)
            self._add(path)
        if not (self.selections or self._exported):
            # Only a project can get here: it lists nothing, or nothing but itself.
            where = str(self.project and self.project.path)
            hint = "List your .pt2, .ptl or .pte files under `models`."
            raise InputError("names no models and no operators", where=where, hint=hint)

    def finish(self, compiler: Compiler | None) -> None:
        """Each `.pt2` becomes the model that it compiles to, or without a `compiler` a graph."""
        for real in self._exported:
            path = self.given_as[real]
            with reading(path):
                if compiler and not self._functionalize:
                    model, self.examples[real] = compiler(path)
                    self._keep_model(model, path, real)
                else:
                    self._add_graph(path, real, None)
        if self._functionalize and not self.from_graphs():
            self.notes.append("--functionalize changes only graphs, and no input is one")

    def written(self, real: Path) -> Sequence[SelectiveBuilder]:
        """What each of a file's documents says, before anything is assumed."""
        return self._files[real].written if real in self._files else [self.selections[real]]

    def from_graphs(self) -> list[Path]:
        from selective.graph.uses import is_from_graph

        return [real for real, selection in self.selections.items() if is_from_graph(selection)]

    def _add(self, path: Path) -> None:
        with reading(path):
            path.stat()
            real = path.resolve()
            if real in self.given_as:
                return
            self.given_as[real] = path
            try:
                if path.is_dir():
                    self._add_folder(path)
                elif not models.is_model_file(path):
                    self._add_text(path, real)
                elif models.is_program_file(path):
                    self._add_program(path, real)
                else:
                    self._add_model(path, real)
            except OtherFormatError:
                # A folder skips such a file, but naming it as well must still be an error.
                del self.given_as[real]
                raise

    def _add_folder(self, folder: Path) -> None:
        from selective.read.discovery import files_in_folder

        found, skipped = files_in_folder(folder)
        others = []
        for path in found:
            try:
                self._add(path)
            except OtherFormatError:
                others.append(path)
        if len(found) == len(others):
            hint = "Put models or operator files in it, or name another folder."
            raise InputError("holds no model and no operator file", where=str(folder), hint=hint)
        if names := [str(path.relative_to(folder)) for path in others + skipped]:
            self.notes.append(f"{folder}: skipped {first_few(names)}")

    def _add_graph(self, path: Path, real: Path, text: str | None) -> None:
        from selective.read.graphs import graph_input

        self.selections[real], notes = graph_input(path, text, self._functionalize)
        self.notes += (f"{path}: {note}" for note in notes)

    def _add_model(self, path: Path, real: Path) -> None:
        from selective.read.pt2.archive import is_exported_program

        if is_exported_program(path):
            self._exported.append(real)
        else:
            self._keep_model(models.read_model(path), path, real)

    def _keep_model(self, model: Model, path: Path, real: Path) -> None:
        self.models[real] = model
        self.needs.setdefault(LITE, path)
        self.selections[real] = models.model_selection(model)
        self.notes += (f"{path}: {note}" for note in models.model_notes(model, self._release))
        beside = models.sample_beside(path)
        self.samples[real] = [(beside, "forward")] if beside else []

    def _add_program(self, path: Path, real: Path) -> None:
        from selective.read.pte import program_notes, program_selection, read_program

        program = self.programs[real] = read_program(path)
        self.needs.setdefault(EXECUTORCH, path)
        self.selections[real] = program_selection(program)
        self.notes += (f"{path}: {note}" for note in program_notes(program))

    def _add_text(self, path: Path, real: Path) -> None:
        text = read_text(path)
        if graph_text_format(text):
            self._add_graph(path, real, text)
            return
        documents = parse_text(text)
        if any(map(keys_of, documents)):
            from selective.read.project_file import is_project, parse_project

            if any(map(is_project, documents)):
                self._add_project(parse_project(documents, path), real)
                return
        file = self._files[real] = parse_operator_file(documents)
        if any(map(is_kernel_yaml, documents)):
            self.needs.setdefault(EXECUTORCH, path)
        self.selections[real] = file.selection
        self.notes += (f"{path}: {note}" for note in file.notes)
        if ALL_DTYPES_ASSUMED in file.notes:
            self.dtype_notes.add(f"{path}: {ALL_DTYPES_ASSUMED}")
        if file.is_traced:
            self.traced.add(real)

    def _add_project(self, project: Project, real: Path) -> None:
        if self.project:
            message = f"is a second project file, after {self.project.path}"
            raise InputError(message, where=str(project.path), hint="Give one project at a time.")
        self.project = project
        for entry in project.models:
            self.named.add(entry.path)
            try:
                self._add(entry.path)
            except OtherFormatError as error:
                # The project named it, so a folder that holds the project must not skip it.
                raise InputError(error.message, where=error.where, hint=error.hint) from None
        if project.operators:
            self.selections[real] = SelectiveBuilder.from_operator_names(project.operators)


def is_keyed(selections: Collection[SelectiveBuilder]) -> bool:
    """Whether they have ExecuTorch's kernel keys, and no trace of the lite interpreter."""
    has_keys = any(each.et_kernel_metadata for each in selections)
    return has_keys and not any(each.kernel_metadata for each in selections)
