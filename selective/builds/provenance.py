"""What the cache remembers of a build, since its manifest holds no path of this machine."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from selective.builds.folder import open_build
from selective.builds.manifest import Manifest
from selective.core.platforms import platform_of
from selective.system.cache import cache_folder, entry_names, mark_used, recording_use
from selective.system.files import write_if_changed
from selective.toolchain.machines import Local, Machine, find_machine
from selective.toolchain.targets import load_target, target_names


@dataclass(frozen=True, kw_only=True)
class Provenance:
    source: str | None
    """None for the pinned tarballs."""
    tree: str
    """The tree's digest."""
    compiler: str
    target: str
    emulator: list[str]
    custom_sources: list[str]
    entries: list[str] = field(default_factory=list)
    """Those of the cache that it was made from."""


def record_of(manifest: Manifest) -> Path:
    return cache_folder("origins") / f"{manifest.library.sha256}.json"


def remember(manifest: Manifest, provenance: Provenance) -> None:
    write_if_changed(record_of(manifest), json.dumps(asdict(provenance)))
    mark_used(record_of(manifest))


def recall(manifest: Manifest) -> Provenance | None:
    try:
        return Provenance(**json.loads(record_of(manifest).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


@contextmanager
def used_for(manifest: Manifest) -> Iterator[None]:
    """A cache that is trimmed to this build will also keep what is used meanwhile."""
    with recording_use() as used:
        yield
    if used and (known := recall(manifest)) and known.entries:
        remember(manifest, replace(known, entries=sorted({*known.entries, *entry_names(used)})))


def machine_for_build(folder: Path) -> Machine:
    """Raises `ToolError` when nothing here can run the build."""
    build = open_build(folder)
    platform = build.platform
    if platform.is_this_machine:
        return Local()
    if (known := recall(build.manifest)) and known.emulator:
        return find_machine(load_target("host"), platform, known.emulator)
    targets = map(load_target, target_names())
    alike = (each for each in targets if each.triple and platform_of(each.triple) == platform)
    return find_machine(next(alike, load_target("host")), platform)
