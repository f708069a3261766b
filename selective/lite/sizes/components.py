"""The groups of source files that sizes are reported by."""

from __future__ import annotations

from functools import cache

from selective.catalog.recipe import Recipe

ROUTES, KERNELS = "fast routes", "ATen kernels"
# By the start of a file's name. The first match counts.
_COMPONENTS = (
    ("registries/", "registries and call stubs"),
    ("selective/routes/", ROUTES),
    ("selective/operators/", "selective's operators"),
    ("selective/tuning/", "tunings"),
    ("selective/", "C API"),
    ("custom/", "custom operators"),
    ("torchvision/", "torchvision"),
    ("aten/src/ATen/native/quantized/cpu/qnnpack/", "QNNPACK"),
    ("aten/src/ATen/native/quantized/", "quantized kernels"),
    (("aten/src/ATen/native/", "generated/aten/src/ATen/Ufunc"), KERNELS),
    (("generated/aten/src/ATen/native/", "generated/aten/src/ATen/Register"), KERNELS),
    (("aten/", "generated/aten/"), "ATen core"),
    ("c10/", "c10"),
    (("torch/", "caffe2/", "third_party/miniz"), "interpreter and loader"),
    ("third_party/eigen/", "BLAS"),
)


@cache
def component_of(file: str, recipe: Recipe) -> str:
    named = (name for start, name in _COMPONENTS if file.startswith(start))
    return recipe.part_of(file) or next(named, "other libraries")
