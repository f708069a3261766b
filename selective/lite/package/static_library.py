"""The runtime's own objects as an archive, with what PyTorch's C++ API needs besides."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from selective.builds.provenance import used_for
from selective.catalog.recipe import matches
from selective.lite.building.objects.own_sources import OPTIONAL_FUNCTIONS
from selective.lite.building.objects.variants import CPP
from selective.lite.building.origin import Reopened
from selective.packaging.resources import STATIC_LIBRARY
from selective.system.cache import scratch_folder
from selective.system.process import run
from selective.toolchain.linker import linker_for
from selective.toolchain.ninja import Job
from selective.toolchain.probe import Toolchain

# What an inline function calls depends on the app's compiler and on how much it optimises, so
# every function of these files must link.
_CALLED_BY_INLINE_CODE = ("c10/*", "aten/src/ATen/core/*", "generated/aten/src/ATen/core/*")
_LIBRARY_FLAG = r"-l[\w.+-]+"


def static_library(origin: Reopened) -> bytes:
    with used_for(origin.manifest):
        return _archive(origin)


def _archive(origin: Reopened) -> bytes:
    planner = origin.compiler.planner
    anchors, spellings = (
        planner.ours(f"selective/{name}", CPP / "static_library" / name)
        for name in ("supported_api.cpp", "other_spellings.cpp")
    )
    compiled = origin.compiler.compile(origin.resolution, users=[anchors])
    core = [job for job in compiled.jobs if matches(job.name, _CALLED_BY_INLINE_CODE)]
    compiled = origin.compiler.compile(origin.resolution, users=[anchors, *core])
    members = [*(job for job in dict.fromkeys(compiled.jobs) if job != anchors), spellings]
    origin.compiler.run(members)
    with scratch_folder() as folder:
        objects = [(job.name, job.output) for job in members]
        linker_for(planner.workspace.toolchain).archive(objects, folder / STATIC_LIBRARY)
        roots = sorted(compiled.graph.objects[anchors.name].strong)
        _check_that_it_links(anchors, roots, origin, folder)
        return (folder / STATIC_LIBRARY).read_bytes()


def _check_that_it_links(
    anchors: Job, roots: Sequence[str], origin: Reopened, folder: Path
) -> None:
    toolchain = origin.compiler.planner.workspace.toolchain
    if toolchain.platform.is_apple:
        flags = [*(f"-Wl,-u,_{symbol}" for symbol in roots), "-force_load", STATIC_LIBRARY]
        flags += apple_link_flags(toolchain)
    else:
        flags = [
            *(f"-Wl,-u,{symbol}" for symbol in roots),
            *("-Wl,--whole-archive", STATIC_LIBRARY, "-Wl,--no-whole-archive"),
            *("-Wl,--gc-sections,--exclude-libs,ALL,-z,defs", *system_libraries(toolchain)),
        ]
    driver = [str(toolchain.cxx), *toolchain.flags, *toolchain.link_flags]
    run(
        [*driver, "-shared", "-o", "check", anchors.output, *flags],
        doing="linking PyTorch's C++ API against the static library",
        cwd=folder,
    )


def apple_link_flags(toolchain: Toolchain) -> list[str]:
    """What an app needs besides -force_load. Unused code refers to what was left out."""
    words = toolchain.libraries
    frameworks = (name for flag, name in pairwise(words) if flag == "-framework")
    return [
        "-Wl,-dead_strip",
        *(f"-Wl,-U,_{symbol}" for symbol in OPTIONAL_FUNCTIONS),
        *(word for name in frameworks for word in ("-framework", name)),
        *(word for word in words if re.fullmatch(_LIBRARY_FLAG, word)),
    ]


def system_libraries(toolchain: Toolchain) -> list[str]:
    """The target's other link flags are left to the app's own toolchain."""
    named = (word for word in toolchain.libraries if re.fullmatch(_LIBRARY_FLAG, word))
    return list(dict.fromkeys([*named, "-pthread", "-ldl", "-lm"]))
