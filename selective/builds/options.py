"""What a build can be asked for."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from selective.core.plan import ExtraEdges


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    """None leaves a choice to the project file, and failing that to the default."""

    mode: str | None = None
    target: str | None = None
    source: Path | None = None
    compiler: str | None = None
    jobs: int | None = None
    launcher: Sequence[str] = ()
    """A command to put before the compiler, such as `ccache`."""
    rtol: float | None = None
    atol: float | None = None
    op_deps: ExtraEdges | None = None
    parts: Sequence[str] = ()
    """Optional parts to keep, besides the project file's."""
    lto: bool = True
    """Link-time optimisation, where the toolchain has it."""
    optimize: str | None = None
    """`speed` or `size`."""

    def __post_init__(self) -> None:
        # Callers that check no types give a path in either form.
        object.__setattr__(self, "source", Path(self.source) if self.source else None)
        for name in ("target", "compiler"):
            if isinstance(path := getattr(self, name), os.PathLike):
                object.__setattr__(self, name, os.fspath(path))
