"""What a command was given, once read."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from selective.core.builder import SelectiveBuilder
from selective.core.model import Model
from selective.core.program import Program
from selective.core.project import Project
from selective.core.runtimes import LITE


@dataclass(frozen=True)
class Sample:
    """An `.npz` file of inputs, and perhaps expected outputs, for one method."""

    path: Path
    method: str = "forward"
    is_example: bool = False
    """A temporary file, with the example inputs that a `.pt2` holds."""


@dataclass(frozen=True)
class Source:
    """One input file."""

    name: str
    """What outputs call it. Unique among the inputs, and never an absolute path."""
    selection: SelectiveBuilder
    is_traced: bool = False
    """An operator file that lists inner operators and kernel dtypes, and so needs no closure."""
    model: Model | None = None
    samples: tuple[Sample, ...] = ()
    program: Program | None = None
    """Set in place of `model` for a `.pte` file."""
    dtypes: tuple[str, ...] = ()
    """What the project file says that the model's tensor arguments may hold."""
    rtol: float | None = None
    atol: float | None = None
    """The model's own tolerances."""
    allow_training: bool = False
    """Whether the project file says that live dropout or batch statistics are meant."""


@dataclass(frozen=True)
class Inputs:
    sources: tuple[Source, ...]
    """Sorted by name, so that the order of the arguments changes no output."""
    selection: SelectiveBuilder
    """The union of the sources' selections."""
    project: Project | None = None
    notes: tuple[str, ...] = ()
    """What the user should be told, such as which input forced all dtypes."""
    file_notes: tuple[str, ...] = ()
    """Those of the notes that are about one file or folder, and not about their union."""
    runtime: str = LITE
    """`lite` or `executorch`."""
    kernels: tuple[str | Path, ...] = ()
    """ExecuTorch's kernel libraries on offer, as names or YAML files. Empty means its defaults."""
    named_files: frozenset[Path] = frozenset()
    """The inputs, but for those that were found in a folder, which may be an earlier output."""
    is_portable: bool = False
    """Whether each `.pt2` was compiled with only PyTorch's own operators."""


@dataclass(frozen=True)
class Generated:
    """What `gen` made of the inputs."""

    selection: SelectiveBuilder
    summary: str
