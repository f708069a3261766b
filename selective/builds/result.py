"""A verified build, before and after it is written to its folder."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from selective.builds.manifest import Manifest
from selective.builds.provenance import Provenance
from selective.builds.verify import Check
from selective.toolchain.targets import Target


@dataclass(frozen=True, kw_only=True)
class Built:
    target: Target
    files: Mapping[str, bytes]
    manifest: Manifest
    checks: Sequence[Check]
    is_runnable: bool
    provenance: Provenance


@dataclass(frozen=True, kw_only=True)
class BuildResult:
    library: Path
    size: int
    """Of the stripped library, in bytes."""
    shared_libraries: Mapping[str, int]
    """The sizes of any libraries that must ship beside it. There are none."""
    mode: str
    optimize: str | None = None
    operators: int
    roots: int
    checks: Sequence[Check]
    target: str = "host"
    tested_target: bool = True
    """False for a target that this project has not yet been able to run."""
    is_runnable: bool = True
    """False when nothing here could run the library, so that there are no checks."""
    traced_on: str | None = None
    is_rig: bool = False
    """The checks ran on a rig, and the library does not run on the platform itself."""
    models: Mapping[str, Path] = field(default_factory=dict)
    """For each `.pt2` among the inputs, the compiled file to ship."""
