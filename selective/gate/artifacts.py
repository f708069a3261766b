"""What `--build` names: a folder that `selective build` wrote, or a library made elsewhere."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from selective.binary.library import Library, read_library
from selective.core.platforms import PAGE_SIZE
from selective.gate.report import Failure

if TYPE_CHECKING:
    from selective.builds.folder import BuildFolder


@dataclass(frozen=True)
class Artifact:
    path: Path
    name: str
    """What the lock files its size under: a folder's target, or a library's file name."""
    library: Library
    folder: BuildFolder | None = None

    @property
    def optimize(self) -> str | None:
        """Unknown for a library by itself. The first release's builds had no goal."""
        return self.folder.manifest.optimize if self.folder else None

    def has_other_goal(self, goal: str | None) -> bool:
        return bool(goal and self.optimize and goal != self.optimize)

    def faults(self) -> Iterator[Failure]:
        for_android = bool(self.folder and self.folder.platform.system == "android")
        yield from misaligned(self.library, for_android=for_android)
        if self.folder and not self.folder.has_its_library():
            message = "it is not the library that the manifest describes"
            yield Failure("unproven", str(self.library.path), message, hint="Build it again.")


def open_artifact(path: Path) -> Artifact:
    if not path.is_dir():
        return Artifact(path, path.name, read_library(path))
    from selective.builds.folder import open_build

    folder = open_build(path)
    return Artifact(path, folder.target, read_library(folder.library), folder)


def misaligned(library: Library, *, for_android: bool = False) -> Iterator[Failure]:
    small = [each for each in library.alignments if each < PAGE_SIZE]
    if small and (library.needs_large_pages or for_android):
        yield Failure(
            "alignment",
            str(library.path),
            f"{len(small)} of {len(library.alignments)} load segments are aligned under 16 KB,"
            f" the least to {min(small):,} bytes, so it will not load with 16 KB pages",
            hint=f"Link it with -Wl,-z,max-page-size={PAGE_SIZE}.",
        )
