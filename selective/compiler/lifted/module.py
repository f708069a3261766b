"""Opens a `.ptl` as a module, in which every operator has the meaning of today."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from selective.catalog.release import Release
from selective.compiler.lifted.stored import InFile, StoredConverter
from selective.core.bytecode import Contents, Function
from selective.core.errors import InputError
from selective.core.model import Model
from selective.graph.ir import Argument, Graph, Literal, Location, family_of
from selective.graph.lifting.calls import Unliftable
from selective.graph.lifting.lifter import lift
from selective.graph.module import Instance, Method, Module
from selective.graph.weights import map_leaves
from selective.read.models import read_model
from selective.read.ptl.contents import BYTECODE_VERSIONS, expect, reading, version_problem
from selective.read.ptl.debug import SourceLine, read_source_lines
from selective.read.ptl.weights import opened


@contextmanager
def open_lifted(path: Path, release: Release) -> Iterator[Module]:
    """Its weights can be read while it is open. Each stored constant is a `Literal`."""
    model = read_model(path, keeps_text=True)
    code, lines = _code_of(model, release), read_source_lines(model)
    with opened(model) as (blocks_of, extra_files):
        with reading(str(path)):
            stored = StoredConverter(code, blocks_of, str(path))
            root = expect(stored.convert(code.module), Instance, "a module")
            methods = tuple(_method(each, code, stored, lines, release) for each in code.functions)
        extras = {name: InFile(place, blocks_of, str(path)) for name, place in extra_files.items()}
        yield Module(root, methods, extras, code.input_dtypes)


def _code_of(model: Model, release: Release) -> Contents:
    assert model.code
    versions = [("bytecode", model.bytecode_version, BYTECODE_VERSIONS)]
    if model.operator_version > release.archive_versions[-1]:
        versions.append(("archive", model.operator_version, release.archive_versions))
    for kind, version, supported in versions:
        if version not in supported:
            hint = f"Export the model again with PyTorch {release.version}."
            raise InputError(
                version_problem(kind, version, supported), where=str(model.path), hint=hint
            )
    return model.code


def _method(
    function: Function,
    code: Contents,
    stored: StoredConverter,
    lines: Mapping[tuple[str, str], SourceLine],
    release: Release,
) -> Method:
    try:
        lifted = lift(function, code, release).graph
    except Unliftable as reason:
        raise InputError(
            f"the method {function.name[:100]} cannot be compiled: {reason}",
            hint="`selective audit` of the model may say more. Export it again.",
        ) from None
    literals: dict[Literal, Literal] = {}

    def converted(each: Argument) -> Argument:
        if not isinstance(each, Literal):
            return each
        return literals.setdefault(each, Literal(stored.convert(each.stored)))

    graph = map_leaves(lifted, converted)
    _locate(graph, {op: line for (m, op), line in lines.items() if m == function.qualified_name})
    defaults = tuple(stored.convert(default) for _, _, default in function.arguments or ())
    owner = function.qualified_name.rpartition(".")[0]
    return Method(function.name, graph, defaults, owner, function.result)


def _locate(graph: Graph, lines: dict[str, SourceLine]) -> None:
    """The file tells only the line of each operator's first use."""
    for node in graph.walk():
        if line := lines.pop(family_of(node.operator), None):
            node.location = Location.in_file(*line)
