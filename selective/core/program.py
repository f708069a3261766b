"""What an ExecuTorch program, a `.pte` file, says about itself."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ProgramMethod:
    name: str
    kernel_keys: Mapping[str, frozenset[str]]
    """Each operator, prim operators included, with the kernel keys of its calls."""
    delegates: tuple[str, ...]
    """The backends that parts of the method were lowered to, such as `XnnpackBackend`."""


@dataclass(frozen=True)
class Program:
    path: Path
    methods: tuple[ProgramMethod, ...]

    @property
    def delegates(self) -> tuple[str, ...]:
        return tuple(sorted({name for method in self.methods for name in method.delegates}))
