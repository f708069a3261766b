"""A configured copy of a source tree. PyTorch's CMake is used only to learn files and flags."""

from __future__ import annotations

import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from selective.catalog.recipe import Recipe, matches
from selective.catalog.release import Release
from selective.lite.building.source.configure import GENERATED, POCKETFFT, configure
from selective.lite.building.source.pinned import whole_folder
from selective.lite.building.source.tree import SourceTree
from selective.system.cache import cache_folder, digest, made_once, read_index
from selective.system.reporter import Reporter
from selective.toolchain.probe import Toolchain
from selective.toolchain.targets import Target

__all__ = ["GENERATED", "UNITS", "Unit", "Workspace", "has_fft", "prepare_workspace", "read_units"]

UNITS = "units.json"


class Unit(NamedTuple):
    """A file that CMake would compile."""

    path: Path
    command: tuple[str, ...]
    """The compiler and its flags, without input and output."""
    library: str


@dataclass(frozen=True)
class Workspace:
    folder: Path
    tree: SourceTree
    toolchain: Toolchain
    identity: str
    """Workspaces with the same identity compile the same file to the same object."""
    units: Mapping[str, Unit]
    """By path in the tree, in CMake's link order."""

    @property
    def release(self) -> Release:
        return self.tree.release

    @property
    def source(self) -> Path:
        return self.folder / "source"


def prepare_workspace(
    tree: SourceTree, toolchain: Toolchain, target: Target, reporter: Reporter
) -> Workspace:
    recipe = tree.release.recipe
    options = {**recipe.cmake, **dict.fromkeys(recipe.cmake_off, "OFF"), **target.cmake}
    file = Path(toolchain.cmake.get("CMAKE_TOOLCHAIN_FILE", ""))
    identity = digest(
        tree.shared_digest,
        toolchain.description,
        repr(options),
        repr(target.environment),
        *toolchain.flags,
        *([file.read_bytes()] if file.is_file() else []),
    )
    key = digest(identity, tree.digest, str(toolchain.cxx), repr(recipe.edits))
    folder = cache_folder("workspaces") / key[:16]

    def make() -> None:
        whole = whole_folder(tree, reporter)
        reporter.step(f"Configuring PyTorch {tree.version} for {toolchain.description}")
        # A copy, not links: configuring writes into the tree, and would write through a link.
        for name in tree.files:
            (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(whole / name, folder / "source" / name)
        table = configure(folder, recipe, toolchain, target, options)
        (folder / UNITS).write_text(json.dumps(table))

    made_once(folder, make, reporter)
    return Workspace(folder, tree, toolchain, identity, read_units(folder, recipe))


def read_units(folder: Path, recipe: Recipe) -> dict[str, Unit]:
    commands, rows = read_index(folder / UNITS)
    commands = [tuple(word.replace("\0", str(folder)) for word in each) for each in commands]
    return {
        name: Unit(folder / path, commands[command], library)
        for name, path, command, library in rows
        if library not in recipe.unused_targets and not matches(name, recipe.unused_files)
    }


def has_fft(tree: SourceTree) -> bool:
    return POCKETFFT in tree.files
