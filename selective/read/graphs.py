"""Graphs as inputs: which kind a file is, and the selection that it gives."""

from __future__ import annotations

from pathlib import Path

from selective.core.builder import SelectiveBuilder
from selective.core.errors import InputError
from selective.core.functionalization import KEEP_VIEWS
from selective.graph.ir import Graph
from selective.graph.uses import graph_selection
from selective.read.graph_formats import LAZY_DUMP, graph_text_format
from selective.read.pt2.archive import is_exported_program, read_pt2
from selective.system.text import read_text, reading


def read_graphs(path: Path) -> list[Graph]:
    """The graphs of a `.pt2` archive, a lazy tensors' dump or TorchScript IR text.

    Only an archive can have more than one. Raises `InputError`.
    """
    with reading(path):
        if path.is_file() and is_exported_program(path):
            return read_pt2(path)
        return [parse_graph_text(read_text(path), path)]


def parse_graph_text(text: str, path: Path) -> Graph:
    if graph_text_format(text) == LAZY_DUMP:
        from selective.read.ir.lazy_dump import parse_lazy_dump

        return parse_lazy_dump(text, str(path))
    from selective.read.ir.torchscript_ir import parse_torchscript_ir

    return parse_torchscript_ir(text)


def graph_input(
    path: Path, text: str | None, mode: str | None
) -> tuple[SelectiveBuilder, list[str]]:
    """The selection and notes, after the pass if it has a `mode`. A `.pt2` has no `text`."""
    graphs = read_graphs(path) if text is None else [parse_graph_text(text, path)]
    notes = []
    if text is not None and graph_text_format(text) == LAZY_DUMP:
        notes.append(
            "a dump lacks the operators that the lazy backend ran eagerly: `selective capture`"
            " has them"
        )
    if mode:
        from selective.graph.functionalize import functionalize

        try:
            results = [functionalize(each, keep_views=mode == KEEP_VIEWS) for each in graphs]
        except InputError as error:
            error.where = str(path)
            raise
        graphs = [each.graph for each in results]
        notes += dict.fromkeys(note for each in results for note in each.notes)
    return graph_selection(graphs), notes
