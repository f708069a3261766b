"""A folder that `selective build` wrote."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import realpath
from pathlib import Path

from selective.builds.manifest import BUILD_AGAIN, NOT_A_BUILD, Manifest, read_manifest
from selective.builds.names import MANIFEST_NAME
from selective.core.errors import InputError
from selective.core.platforms import RUNNER, Platform


@dataclass(frozen=True)
class BuildFolder:
    path: Path
    manifest: Manifest

    @property
    def target(self) -> str:
        return self.manifest.target

    @property
    def platform(self) -> Platform:
        return self.manifest.platform.as_platform()

    @property
    def library(self) -> Path:
        return self.path / self.platform.library

    @property
    def runner(self) -> Path:
        return self.path / RUNNER

    def read(self, name: str) -> bytes:
        try:
            return (self.path / name).read_bytes()
        except OSError as error:
            message = f"cannot be read: {error.strerror}"
            raise InputError(message, where=str(self.path / name), hint=BUILD_AGAIN) from error

    def read_library(self) -> bytes:
        return self.read(self.platform.library)

    def has_its_library(self) -> bool:
        """Whether it is the one in the manifest. Raises `InputError` if there is none."""
        digest = hashlib.sha256(self.read_library()).hexdigest()
        return digest == self.manifest.library.sha256


def open_build(path: Path) -> BuildFolder:
    return BuildFolder(path, read_manifest(path / MANIFEST_NAME))


def open_builds(folders: Sequence[str | Path]) -> list[BuildFolder]:
    """Each folder is a build, or holds one for each target. The result is sorted by target.

    Each library is checked against its manifest.
    """
    if isinstance(folders, str):
        raise TypeError("expected a list of folders, not one string")
    if not folders:
        raise InputError("no build was given", hint=NOT_A_BUILD)
    found = {realpath(each): each for folder in folders for each in _builds_in(Path(folder))}
    builds: dict[str, BuildFolder] = {}
    for build in map(open_build, found.values()):
        if build.manifest.optimize is None:
            message = "was built by the first release, and lacks parts of today's runtime"
            raise InputError(message, where=str(build.path), hint=BUILD_AGAIN)
        if not build.has_its_library():
            message = f"is not the library that {MANIFEST_NAME} describes"
            raise InputError(message, where=str(build.library), hint=BUILD_AGAIN)
        if other := builds.get(build.target):
            raise InputError(
                f"is a second build for {build.target}, after {other.path}",
                where=str(build.path),
                hint="A package holds one runtime for each target. Build all its models together.",
            )
        builds[build.target] = build
    return [builds[target] for target in sorted(builds)]


def _builds_in(folder: Path) -> list[Path]:
    inside = [path.parent for path in sorted(folder.glob(f"[!.]*/{MANIFEST_NAME}"))]
    if inside and (folder / MANIFEST_NAME).exists():
        raise InputError(
            f"is a build, and holds another in {inside[0].name}",
            where=str(folder),
            hint="One of them is probably out of date. Remove it, or name the inner folders.",
        )
    return inside or [folder]
