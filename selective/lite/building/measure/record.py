"""What each byte of a linked library is there for."""

from __future__ import annotations

import hashlib
import struct
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path

from selective.binary.link_map import Placement
from selective.binary.linked import read_linked
from selective.builds.names import SIZES_NAME
from selective.catalog.release import Release
from selective.core.shares import Share
from selective.lite.building.measure.attribution import attribute
from selective.lite.building.objects.compiled import Compiled
from selective.lite.building.source.workspace import Workspace
from selective.lite.resolve.resolution import Resolution
from selective.lite.sizes.sizes_file import Measurement, render_sizes
from selective.system.files import write_if_changed
from selective.toolchain.linker import placements_in

# With less accounted for, the map was misread. Linkers' own tables and padding are far smaller.
_LEAST_ATTRIBUTED = 0.25


def record_sizes(
    folder: Path, workspace: Workspace, compiled: Compiled, needs: Mapping[str, Resolution]
) -> None:
    """`folder` holds the linked library and its link map. `needs` has each input's own share."""
    placements = placements_in(folder)
    library = (folder / workspace.toolchain.platform.library).read_bytes()
    shares = _measure(library, placements, compiled, workspace.release)
    own = {name: _with_own_parts(need, needs.keys() - {name}) for name, need in needs.items()}
    measurement = Measurement(hashlib.sha256(library).hexdigest(), shares, own)
    write_if_changed(folder / SIZES_NAME, render_sizes(measurement))


def _with_own_parts(need: Resolution, other_inputs: Set[str]) -> Resolution:
    """A trace comes with every part of the library that it ran on, other inputs' too."""
    parts = {
        name: reason
        for name, reason in need.parts.items()
        if reason.kind != "needed" or reason.source not in other_inputs
    }
    return replace(need, parts=parts)


def _measure(
    library: bytes, placements: Sequence[Placement], compiled: Compiled, release: Release
) -> list[Share]:
    """Nothing, if the linker's output cannot be read: the library itself is none the worse."""
    if not placements:
        return []
    try:
        shares = attribute(read_linked(library), placements, compiled, release)
    except (OSError, ValueError, struct.error):
        return []
    attributed = sum(share.size for share in shares) / len(library)
    return shares if _LEAST_ATTRIBUTED <= attributed <= 1 else []
