"""The lapack part: Eigen's routines, and PyTorch's files that call them, with LAPACK turned on."""

from __future__ import annotations

from pathlib import Path

from selective.lite.building.objects.jobs import JobPlanner
from selective.lite.building.objects.variants import CPP
from selective.lite.resolve.parts import LAPACK
from selective.lite.resolve.resolution import Resolution
from selective.toolchain.ninja import Job

_FOLDER = CPP / "lapack"
_WRAPPERS = {
    f"aten/src/ATen/native/{name}": _FOLDER / name
    for name in ("BatchLinearAlgebra.cpp", "BatchLinearAlgebraKernel.cpp")
}
# Eigen's name for its file of each dtype, LAPACK's letter, and the C++ type.
_SCALARS = {
    "Float": ("single", "s", "float"),
    "Double": ("double", "d", "double"),
    "ComplexFloat": ("complex_single", "c", "std::complex<float>"),
    "ComplexDouble": ("complex_double", "z", "std::complex<double>"),
}


def lapack_wrapper(name: str, resolution: Resolution) -> Path | None:
    return _WRAPPERS.get(name) if LAPACK in resolution.parts else None


def lapack_jobs(planner: JobPlanner, resolution: Resolution) -> list[Job]:
    if LAPACK not in resolution.parts:
        return []
    files = planner.workspace.release.catalog.files
    tags = {tag for name in _WRAPPERS for tag in files[name].tags}
    kept = {dtype for tag, dtype in resolution.dtypes if tag in tags}
    dtypes = [each for each in _SCALARS if resolution.keeps_all_dtypes or each in kept]
    absent = planner.standalone("selective/lapack/absent.cpp", _FOLDER / "absent.cpp")
    return [absent, *(_routines_job(planner, dtype) for dtype in dtypes)]


def _routines_job(planner: JobPlanner, dtype: str) -> Job:
    stem, letter, scalar = _SCALARS[dtype]
    defines = (
        f"-DSCALAR={scalar}",
        f"-DSCALAR_SUFFIX={letter}",
        f'-DSCALAR_SUFFIX_UP="{letter.upper()}"',
        f"-DISCOMPLEX={int(dtype.startswith('Complex'))}",
    )
    return planner.with_eigen(
        f"third_party/eigen/lapack/{stem}.cpp", _FOLDER / "routines.cpp", defines
    )
