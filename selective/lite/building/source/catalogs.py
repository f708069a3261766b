"""Which catalog goes with a source tree."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from selective.core.errors import InputError
from selective.lite.building.source.tree import SourceTree, open_tree
from selective.system.cache import cache_folder

# What a build relies on in any version, each with a word that its file must hold.
RELIED_ON = {
    "CMakeLists.txt": b"BUILD_PYTORCH_MOBILE_WITH_HOST_TOOLCHAIN",
    "aten/src/ATen/Dispatch.h": b"AT_PRIVATE_CHECK_SELECTIVE_BUILD",
    "torch/csrc/jit/mobile/upgrader_mobile.cpp": b"getUpgraderBytecodeList",
    "torchgen/gen.py": b"get_native_function_definitions",
}


def require_buildable(tree: SourceTree) -> None:
    for name, word in RELIED_ON.items():
        if name not in tree.files or word not in (tree.path / name).read_bytes():
            raise InputError(
                f"PyTorch {tree.version} cannot be built: it has no {word.decode()} in {name}",
                where=str(tree.path),
                hint=f"Use {tree.release.version}.",
            )


def catalog_path(tree: SourceTree) -> Path:
    """Where `selective catalog` leaves this tree's own catalog."""
    return cache_folder("catalogs") / f"{tree.digest}.json.gz"


def open_source(path: Path) -> SourceTree:
    """A tree of the user's. Its release has the tree's own catalog, if one was made."""
    tree = open_tree(path)
    if catalog_path(tree).exists():
        own = tree.release.with_catalog(tree.version, catalog_path(tree))
        return replace(tree, release=own)
    if tree.version != (shipped := tree.release.version):
        require_buildable(tree)
        raise InputError(
            f"this is PyTorch {tree.version}, and the built-in catalog is of {shipped}",
            where=str(tree.path),
            hint=f"Use {shipped}, or first run: selective catalog --source {tree.path}",
        )
    return tree
