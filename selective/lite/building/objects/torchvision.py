"""Compiling the kernels of the torchvision operators that a selection has."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from selective.lite.building.objects.jobs import JobPlanner
from selective.lite.building.objects.slices import Slicer
from selective.lite.building.objects.variants import CPP
from selective.lite.building.source.torchvision import fetch_torchvision
from selective.lite.resolve.resolution import Resolution
from selective.system.reporter import Reporter
from selective.toolchain.ninja import Job

# The variable that TORCH_LIBRARY(torchvision, ...) and its kind define.
_REGISTERS = re.compile(rb"TORCH_LIBRARY\w*_static_init_torchvision(?![A-Za-z])")


def has_own_torchvision(compiled: Iterable[Job]) -> bool:
    """Whether a project's own files register them. A second registration would abort."""
    return any(_REGISTERS.search(job.output.read_bytes()) for job in compiled)


def torchvision_jobs(
    planner: JobPlanner, resolution: Resolution, reporter: Reporter
) -> Iterator[Job]:
    release = planner.workspace.release
    library, slicer = release.torchvision, Slicer(resolution, release.catalog)
    for name in sorted(library.operators.keys() & resolution.operators.keys()):
        operator = library.operators[name]
        folder = fetch_torchvision(release, reporter) / library.source.into
        named = {"KERNELS": operator.file, "SCHEMA": operator.schema}
        defines = [f'-DSELECTIVE_{macro}="{text}"' for macro, text in named.items()]
        # The slice leaves out the gradients' kernels, which are in the same file.
        header = slicer.header(operator.path, reads_allowlists=True)
        yield planner.of_library(
            operator.path, CPP / "torchvision.cpp", header, defines, folder, library.source.sha256
        )
