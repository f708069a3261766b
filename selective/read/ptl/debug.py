"""The lines of Python behind a model's operators, from the debug records in a `.ptl` archive.

Beside the bytecode, an archive holds its code as text, with a record that leads from each stretch
of the text to the source. The text is searched, never run.
"""

from __future__ import annotations

import io
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from selective.core.errors import InputError
from selective.core.model import Model
from selective.read.model_formats import ZIP
from selective.read.ptl.archive import Archive, BoundedFile
from selective.read.ptl.contents import MAX_NESTING, Budget
from selective.read.ptl.places import read_places
from selective.read.ptl.unpickler import read_pickle

_MAX_CODE_BYTES = 8 << 20
_MANGLING = re.compile(r"___torch_mangle_\d+\.")
_OUTLINE = re.compile(
    r"^(?:class (?P<owner>\w+)|(?P<indent> {2})?def (?P<function>\w+)"
    r'| {2}(?:(?P<attribute>\w+) :|__annotations__\["(?P<key>[^"]*)"\] =) (?P<type>__torch__\S+))',
    re.MULTILINE,
)
_STATEMENT = re.compile(
    r"""\b(?:
        (?P<variable>\w+)\ =\ (?:
            (?P<alias>__torch__[\w.]+)
            | (?P<of>\w+)\.(?P<attribute>\w+)
            | getattr\((?P<holder>\w+),\ "(?P<key>[^"]*)"\)
        )$
        | (?:torch|ops\.(?P<namespace>\w+))\.(?P<operator>\w+)\(
        | (?P<function>[\w.]+)\(
    ) | \((?P<receiver>\w+)\)\.(?P<method>\w+)\(""",
    re.MULTILINE | re.VERBOSE,
)
_CASTS = {"bool": "aten::Bool", "int": "aten::Int", "float": "aten::Float", "str": "aten::str"}
_FRAME = re.compile(r"^(.+)\((\d+)\): \S+$", re.MULTILINE)
_PYTORCHS_FILE = re.compile(r"-packages/torch/|/torch/(?:nn|ao|jit)/|/selective/export/")

_Place = tuple[str, int]
"""A code entry of the archive, and an offset in it."""


class SourceLine(NamedTuple):
    file: str
    """Without the folders of the machine that exported the model."""
    line: int


def read_source_lines(model: Model) -> dict[tuple[str, str], SourceLine]:
    """The first use of each operator, by qualified method and operator name without overload.

    A line in PyTorch's own modules gives way to the line that called it. Records that are
    missing or damaged give nothing, as the model runs without them.
    """
    if model.format != ZIP:
        return {}
    if places := read_places(model.file):
        names = {each.name: each.qualified_name for each in model.methods}
        return {
            (names.get(method, method), operator.partition(".")[0]): SourceLine(file, line)
            for method, operator, file, line in reversed(places)
        }
    try:
        with BoundedFile(io.FileIO(model.file)) as file:
            code = _Code(Archive(file, str(model.path)))
            return {
                (method.qualified_name, operator): line
                for method in model.methods
                for operator, stack in code.first_uses(method.qualified_name).items()
                if (line := code.source_line(stack))
            }
    except (InputError, OSError, LookupError, TypeError, ValueError):
        return {}


@dataclass
class _CodeFile:
    text: str
    functions: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The span of each function, and of each method as `Class.method`."""
    attributes: dict[tuple[str, str], str] = field(default_factory=dict)
    """The type of each attribute of each class."""


class _Code:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._budget = Budget()
        self._files: dict[str, _CodeFile] = {}
        self._records: dict[str, tuple[Any, list[int], Any]] = {}
        self._modules = {
            name.removeprefix("code/").removesuffix(".py").replace("/", "."): name
            for name in sorted(archive.entries)
            if name.endswith(".py") and f"{name}.debug_pkl" in archive.entries
        }

    def first_uses(self, method: str) -> dict[str, tuple[_Place, ...]]:
        """The calls that lead to each operator, outermost first."""
        uses: dict[str, tuple[_Place, ...]] = {}
        visited = set()

        def visit(module: str, function: str, stack: tuple[_Place, ...]) -> None:
            if (module, function) in visited or len(stack) > MAX_NESTING:
                return
            visited.add((module, function))
            for offset, target in self._calls(module, function):
                deeper = (*stack, (self._modules[module], offset))
                if isinstance(target, str):
                    uses.setdefault(target, deeper)
                else:
                    visit(*target, deeper)

        # The exporter renames classes whose names clash: in the code, but not in method names.
        module, _, owner = method.rpartition(".")[0].rpartition(".")
        homes = (each for each in self._modules if _MANGLING.sub("", f"{each}.") == f"{module}.")
        for home in (module, *homes):
            visit(home, f"{owner}.{method.rpartition('.')[2]}", ())
        return uses

    def _calls(self, module: str, function: str) -> Iterator[tuple[int, str | tuple[str, str]]]:
        """Each call's offset, with an operator's name or else a module and a function in it."""
        file = self._file(module)
        types = {"self": f"{module}.{function.partition('.')[0]}"}
        for match in _STATEMENT.finditer(file.text, *file.functions.get(function, (0, 0))):
            if match["variable"]:
                home, _, owner = types.get(match["of"] or match["holder"], "").rpartition(".")
                attribute = (owner, match["attribute"] or match["key"])
                found = match["alias"] or self._file(home).attributes.get(attribute, "")
                types[match["variable"]] = found
            elif match["operator"]:
                yield match.start(), f"{match['namespace'] or 'aten'}::{match['operator']}"
            elif match["receiver"]:
                home, _, owner = types.get(match["receiver"], "").rpartition(".")
                yield match.start(), (home, f"{owner}.{match['method']}")
            elif match["function"] in _CASTS:
                yield match.start(), _CASTS[match["function"]]
            else:
                home, _, name = types.get(match["function"], match["function"]).rpartition(".")
                yield match.start(), (home, name)

    def _file(self, module: str) -> _CodeFile:
        if module not in self._modules:
            return _CodeFile("")
        if module not in self._files:
            with self._archive.open(self._modules[module]) as stream:
                # Latin-1 keeps each offset in the text equal to that in the bytes.
                self._files[module] = _outline(stream.read(_MAX_CODE_BYTES).decode("latin-1"))
            self._budget.spend(len(self._files[module].text) // 64)
        return self._files[module]

    def source_line(self, stack: tuple[_Place, ...]) -> SourceLine | None:
        innermost = None
        for path, line in (frame for place in reversed(stack) for frame in self._frames(*place)):
            path = path.replace("\\", "/")
            within = path.rpartition("-packages/" if "-packages/" in path else "/")[2]
            innermost = innermost or SourceLine(within, line)
            if not _PYTORCHS_FILE.search(path):
                return SourceLine(within, line)
        return innermost

    def _frames(self, entry: str, offset: int) -> list[tuple[str, int]]:
        """Files and lines, innermost first. The layout is in source_range_serialization.cpp."""
        if entry not in self._records:
            with self._archive.open(f"{entry}.debug_pkl") as stream:
                value: Any = read_pickle(stream, self._budget, set())
            texts, rows = value[1:] if value[0] == "FORMAT_WITH_STRING_TABLE" else (None, value)
            self._records[entry] = texts, [row[0] for row in rows], rows
        texts, offsets, rows = self._records[entry]
        (text, path, first_line), start, _ = rows[bisect_right(offsets, offset) - 1][1]
        if texts is not None:
            self._budget.spend(sum(len(texts[index]) for index in text) // 1024)
            text, path = "".join(texts[index] for index in text), texts[path]
        if not isinstance(text, str) or not isinstance(path, str) or not path:
            return []
        # A traced model has a Python stack where a scripted one has the function's source.
        if _FRAME.match(text):
            return [(file, int(line)) for file, line in _FRAME.findall(text)]
        return [(path, int(first_line) + text.encode().count(b"\n", 0, start))]


def _outline(text: str) -> _CodeFile:
    file, owner = _CodeFile(text), ""
    matches = list(_OUTLINE.finditer(text))
    ends = [*(match.start() for match in matches[1:]), len(text)]
    for match, end in zip(matches, ends, strict=False):
        if match["owner"]:
            owner = match["owner"]
        elif match["function"]:
            name = f"{owner}.{match['function']}" if match["indent"] else match["function"]
            file.functions[name] = (match.end(), end)
        else:
            file.attributes[owner, match["attribute"] or match["key"]] = match["type"]
    return file
