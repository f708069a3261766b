"""The files of a package for CMake and pkg-config. They name no absolute path."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from selective.builds.folder import BuildFolder
from selective.packaging.resources import (
    CMAKE_MODULES,
    fill_template,
    package_version,
)

_CMAKE, SHARE = "lib/cmake/Selective", "share/selective"
_IMPORTS = "SelectiveImports.cmake"


class StaticFlags(NamedTuple):
    """What the static library's users need, besides the flags that are the same for all."""

    definitions: list[str]
    system_libraries: list[str]


def build_system_files(build: BuildFolder, static: StaticFlags | None) -> dict[str, bytes]:
    definitions, libraries = static or StaticFlags([], [])
    # A target of the user's own can add any macro.
    define_flags = " ".join(re.sub(r"[^\w=.+-]", r"\\\g<0>", f"-D{each}") for each in definitions)
    values = {
        "version": package_version(),
        "pytorch_version": build.manifest.pytorch_version,
        "target": _cmake_string(build.target),
        "system": build.platform.system,
        "architecture": build.platform.architecture,
        "verified": str(build.manifest.verified).upper(),
        "library": Path(build.platform.library).name,
        "has_static": str(static is not None).upper(),
        "definitions": " ".join(map(_cmake_string, definitions)),
        "define_flags": define_flags,
        "libraries": " ".join(libraries),
    }
    templated = [
        *(f"{_CMAKE}/SelectiveConfig.cmake", f"{_CMAKE}/SelectiveConfigVersion.cmake"),
        "lib/pkgconfig/selective.pc",
        *(["lib/pkgconfig/selective-static.pc"] if static else []),
    ]
    files = {name: fill_template(Path(name).name, **values) for name in templated}
    files[f"{_CMAKE}/{_IMPORTS}"] = (CMAKE_MODULES / _IMPORTS).read_bytes()
    if static:
        # For `selective_add_runtime`, which defines its target before these are known. Link options
        # come before the objects, where --as-needed would drop a library.
        kept = " ".join(("-Wl,--push-state,--no-as-needed", *libraries, "-Wl,--pop-state"))
        files[f"{SHARE}/static-compile.rsp"] = f"{define_flags}\n".encode()
        files[f"{SHARE}/static-link.rsp"] = f"{kept}\n".encode()
    return files


def _cmake_string(text: str) -> str:
    return '"' + re.sub(r'[\\"$;]', r"\\\g<0>", text) + '"'
