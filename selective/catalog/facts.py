"""The catalog's values."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from selective.core.backends import BACKENDS
from selective.core.compiled import is_own

# Besides dispatch keys, a kernel's key can say how it was registered by hand.
LIBRARY = "library"
"""Through `TORCH_LIBRARY`, as the `quantized::` and `prepacked::` operators are."""
INTERPRETER = "interpreter"
"""As an operator of the interpreter. Only a model can call it, and it hides any other kernel."""
BUILT_IN = "built-in"
"""As one of the few interpreter operators that every build has."""

_CLASS_IN_SCHEMA = re.compile(r"__torch__\.torch\.classes\.\w+\.(\w+)")


def operators_by_stub(names: Iterable[str]) -> dict[str, str]:
    """C++ calls `aten::add.Tensor` through a struct called `add_Tensor`."""
    native = (name for name in sorted(names) if name.startswith("aten::"))
    return {name.removeprefix("aten::").replace(".", "_"): name for name in native}


@dataclass(frozen=True)
class Reach:
    """What some code can get to without going through the dispatcher."""

    calls: frozenset[str] = frozenset()
    tags: frozenset[str] = frozenset()
    files: frozenset[str] = frozenset()
    size: int = 0
    """Bytes of code and data with every dtype, apart from what the bare runtime holds."""


@dataclass(frozen=True)
class OperatorFacts:
    schema: str
    """Empty for the few whose schema is made at run time."""
    is_generated: bool
    """Whether torchgen writes its registration."""
    kernels: Mapping[str, Reach]

    @property
    def classes(self) -> frozenset[str]:
        return frozenset(_CLASS_IN_SCHEMA.findall(self.schema))

    def kernels_for(self, backends: Collection[str], *, is_root: bool) -> Iterator[Reach]:
        """The kernels that a build for these backends registers."""
        for key, reach in self.kernels.items():
            if key in BACKENDS and key not in backends:
                continue
            if key == INTERPRETER and (not is_root or BUILT_IN in self.kernels):
                continue
            yield reach


@dataclass(frozen=True)
class FileFacts:
    tags: Mapping[str, frozenset[str]]
    """The dtypes of each kernel tag that the file mentions."""
    operators: frozenset[str]
    """Those that it registers by hand."""
    classes: frozenset[str]
    startup: Reach
    """What its static initialisers keep alive, apart from the operators' kernels."""
    size: int


@dataclass(frozen=True)
class Upgrader:
    """Bytecode that stands in for an operator in models of some older versions."""

    operator: str
    min_version: int
    max_version: int
    calls: tuple[str, ...]


@dataclass(frozen=True)
class Catalog:
    version: str
    bytecode_versions: tuple[int, int]
    """The oldest and the newest that the runtime loads."""
    operators: Mapping[str, OperatorFacts]
    files: Mapping[str, FileFacts]
    symbols: Mapping[str, str]
    """The file that defines each symbol."""
    runtime: Reach
    """The C API, the loader and the interpreter, before any operator is selected."""
    parts: Mapping[str, Reach]
    """The same with one optional part of the interpreter added."""
    upgraders: tuple[Upgrader, ...]

    @cached_property
    def pytorchs_operators(self) -> Mapping[str, OperatorFacts]:
        """What `include_all_operators` stands for."""
        return {
            name: facts
            for name, facts in self.operators.items()
            if not (is_own(name) or name.startswith("torchvision::"))
        }

    @cached_property
    def stubs(self) -> Mapping[str, str]:
        return operators_by_stub(self.operators)

    @cached_property
    def dtypes(self) -> Mapping[str, frozenset[str]]:
        """Every dtype of each kernel tag."""
        merged: dict[str, frozenset[str]] = {}
        for file in self.files.values():
            for tag, dtypes in file.tags.items():
                merged[tag] = merged.get(tag, frozenset()) | dtypes
        return merged

    @cached_property
    def class_files(self) -> Mapping[str, frozenset[str]]:
        """The files that register each custom class. Two libraries can share a bare name."""
        homes: dict[str, frozenset[str]] = {}
        for name, file in self.files.items():
            for each in file.classes:
                homes[each] = homes.get(each, frozenset()) | {name}
        return homes
