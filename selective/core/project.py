"""What a project file, `selective.yaml`, says."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from selective.core.errors import InputError

PROJECT_FILE = "selective.yaml"
PROJECT_VERSION = 1
TYPED, TRACED, SAFE = MODES = ("typed", "traced", "safe")
SPEED, SIZE = GOALS = ("speed", "size")


@dataclass(frozen=True)
class ProjectModel:
    path: Path
    """A model, an operator file or a folder of them."""
    samples: Mapping[str, tuple[Path, ...]] = field(default_factory=dict)
    """The `.npz` files of each method."""
    methods: tuple[str, ...] = ()
    """Those to keep. Empty keeps all."""
    dtypes: tuple[str, ...] = ()
    """What any tensor argument may hold, besides what the samples and the project say."""
    rtol: float | None = None
    atol: float | None = None
    allow_training: bool = False
    """Whether live dropout or batch statistics are meant."""


@dataclass(frozen=True)
class Growth:
    """How much larger a library may get: bytes, or a percentage of its earlier size."""

    amount: float
    is_percent: bool = False

    def allowed(self, before: int) -> int:
        return int(before * self.amount / 100 if self.is_percent else self.amount)


@dataclass(frozen=True)
class Project:
    """Paths are already joined to the file's folder. None means that the file does not say."""

    path: Path
    models: tuple[ProjectModel, ...] = ()
    operators: tuple[str, ...] = ()
    """Operators that the app's own C++ calls."""
    deny: tuple[str, ...] = ()
    """Globs, in `fnmatch` syntax, of operators that must stay out of the build."""
    targets: tuple[str, ...] = ()
    mode: str | None = None
    """One of `MODES`."""
    rtol: float | None = None
    atol: float | None = None
    max_size: int | None = None
    """The most bytes that the stripped library may have."""
    max_total_size: int | None = None
    """Of the library and the models together."""
    custom_sources: tuple[Path, ...] = ()
    """C++ files that register custom operators."""
    parts: tuple[str, ...] = ()
    """Optional parts of the runtime to keep even if no model needs them."""
    max_growth: Growth | None = None
    """The most that `check` lets the library grow from the size in the lock."""
    runtime: str | None = None
    kernels: tuple[str | Path, ...] = ()
    """ExecuTorch's kernel libraries on offer: built-in names, or YAML files."""
    dtypes: tuple[str, ...] = ()
    """What any tensor argument of any model may hold, besides what the samples say."""
    uncut: tuple[str, ...] = ()
    """Cuts that typed mode must not make."""
    optimize: str | None = None
    """One of `GOALS`."""
    allow_training: bool = False
    """For every model."""


def require_mode(mode: str | None) -> None:
    if mode not in (None, *MODES):
        raise InputError(f"there is no mode {mode!r}", hint=f"The modes are {', '.join(MODES)}.")
