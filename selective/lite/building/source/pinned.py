"""The pinned sources, or the excerpt of them that a trimmed cache has in their place."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

from selective.catalog.recipe import matches
from selective.catalog.release import Release
from selective.core.errors import ToolError
from selective.lite.building.source.fetch import fetch_sources, sources_folder
from selective.lite.building.source.tree import SourceTree, open_tree
from selective.system.cache import digest, is_complete, mark_complete, package_digest, read_index
from selective.system.reporter import Reporter

# What is read once there is a workspace: only the script that writes the registries does.
_EXCERPTED = ("aten/src/ATen/native/*.yaml", "aten/src/ATen/templates/*", "torchgen/*")
_DIGESTS = ".digests.json"
_PREFIX = "excerpt-"


def pinned_tree(release: Release, reporter: Reporter) -> SourceTree:
    """An excerpt has the whole tree's digests and list of files. See `whole_folder`."""
    whole = sources_folder(release)
    if not whole.exists() and is_complete(excerpt := excerpt_folder(whole)):
        version, files, shared, own = read_index(excerpt / _DIGESTS)
        return SourceTree(excerpt, version, release, tuple(files), shared, own, is_excerpt=True)
    return open_tree(fetch_sources(release, reporter))


def whole_folder(tree: SourceTree, reporter: Reporter) -> Path:
    """Where all of `tree.files` are, which for an excerpt means fetching them again."""
    if not tree.is_excerpt:
        return tree.path
    whole = open_tree(fetch_sources(tree.release, reporter))
    if whole.digest != tree.digest:
        hint = "Run the command again."
        shutil.rmtree(tree.path)
        raise ToolError("the sources differ from those that the cache was made from", hint=hint)
    return whole.path


def excerpt_folder(sources: Path) -> Path:
    """Each version of this program has its own, since it chooses the files and their digests."""
    if sources.name.startswith(_PREFIX):
        return sources
    return sources.with_name(_PREFIX + digest(sources.name, package_digest())[:12])


def write_excerpt(tree: SourceTree, folder: Path) -> None:
    for name in tree.files:
        if matches(name, _EXCERPTED):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(tree.path / name, folder / name)
    digests = [tree.version, tree.files, tree.shared_digest, tree.own_digests]
    (folder / _DIGESTS).write_text(json.dumps(digests))
    mark_complete(folder)
