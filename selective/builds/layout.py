"""The files that `build` may write into a folder, and so may replace or remove."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from selective.builds.names import (
    API_HEADER,
    LIBRARY,
    MANIFEST_NAME,
    PACKAGING,
    REGISTRIES,
    SIZES_NAME,
)
from selective.builds.publish import publish, require_ours, require_publishable, require_writable
from selective.builds.shipped import shipped_files, shipped_names
from selective.core.inputs import Inputs
from selective.core.platforms import BENCH, RUNNER
from selective.emit.header import HEADER_NAME
from selective.emit.selection_yaml import SELECTION_NAME
from selective.system import kinds
from selective.system.files import Content
from selective.system.ownership import require_no_input
from selective.toolchain.linker import DEBUG_SYMBOLS, DSYM_INFO, DSYM_SYMBOLS

# Beside our manifest, these are ours whatever they hold: nobody edits them, but they get damaged.
_OPAQUE = (
    *(LIBRARY, "lib/libselective_runtime.dylib", RUNNER, BENCH, DEBUG_SYMBOLS, SIZES_NAME),
    *(f"{PACKAGING}/libselective_jni.so", f"{PACKAGING}/parts.json", DSYM_INFO, DSYM_SYMBOLS),
)
_NAMES = (MANIFEST_NAME, HEADER_NAME, SELECTION_NAME, API_HEADER, *_OPAQUE, *REGISTRIES)


def require_free_for_build(folder: Path, inputs: Inputs) -> None:
    """Raises now, before anything is compiled, what publishing a build there would."""
    require_writable(folder)
    names = (*_NAMES, *shipped_files(inputs))
    require_no_input((folder / name for name in names), inputs.named_files)
    require_ours(folder, names, _listed(folder))


def publish_builds(
    builds: Mapping[Path, Mapping[str, Content]], spared: Collection[Path] = ()
) -> None:
    """A folder may have held a build of another selection, or for another target.

    The models that it compiled are removed, but for the `spared` ones, which are inputs now.
    """
    for folder, files in builds.items():
        require_publishable(files, folder, _listed(folder))
    for folder, files in builds.items():
        listed = _listed(folder)
        earlier = (
            name
            for names in _earlier_models(folder)
            if (folder / names[0]).resolve() not in spared
            for name in names
        )
        publish(
            files,
            folder,
            sweep=(*_NAMES, *listed, *earlier),
            listed=listed,
            executable=("bin/", "lib/"),
        )


def _listed(folder: Path) -> set[str]:
    """What a manifest vouches for, so that building again mends a damaged build."""
    return set(_OPAQUE) if kinds.MANIFEST.holds(folder / MANIFEST_NAME) else set()


def _earlier_models(folder: Path) -> list[tuple[str, str]]:
    """The files that an earlier build left for its `.pt2` inputs."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        names = json.loads((folder / MANIFEST_NAME).read_bytes())["models"]
        return [shipped_names(each) for each in names if each.endswith(".pt2") and ".." not in each]
    return []
