"""Tensor layouts, and the backend whose kernels a tensor is dispatched to."""

from __future__ import annotations

from dataclasses import dataclass

from selective.core.dtypes import DType
from selective.core.errors import InputError, did_you_mean


@dataclass(frozen=True, order=True)
class Layout:
    number: int
    """Its value in `c10::Layout`."""
    name: str
    """Its name in `c10::Layout`, such as `Sparse`."""
    python: str
    """Its name in the `torch` module, such as `sparse_coo`."""
    backend_prefix: str
    """What it puts before the device in a backend's name."""


LAYOUTS = (
    Layout(0, "Strided", "strided", ""),
    Layout(1, "Sparse", "sparse_coo", "Sparse"),
    Layout(2, "SparseCsr", "sparse_csr", "SparseCsr"),
    Layout(3, "Mkldnn", "_mkldnn", "Mkldnn"),
    Layout(4, "SparseCsc", "sparse_csc", "SparseCsr"),
    Layout(5, "SparseBsr", "sparse_bsr", "SparseCsr"),
    Layout(6, "SparseBsc", "sparse_bsc", "SparseCsr"),
    Layout(7, "Jagged", "jagged", ""),
)
STRIDED = LAYOUTS[0]

BACKENDS = ("CPU", "QuantizedCPU")
"""Those that a runtime is built with."""
CPU_BACKENDS = frozenset({"CPU", "QuantizedCPU", "SparseCPU", "SparseCsrCPU", "MkldnnCPU"})

_DEVICES = {
    name.lower(): name
    for name in ("CPU", "CUDA", "HIP", "XLA", "MPS", "IPU", "XPU", "HPU", "VE", "Lazy", "Meta")
} | {"mtia": "MTIA", "privateuseone": "PrivateUse1"}
# These have one backend each, whatever the dtype, and no sparse one.
_DENSE_DEVICES = {name.lower(): name for name in ("FPGA", "MAIA", "Vulkan", "Metal")}


def layout_from_number(number: int, *, where: str | None = None) -> Layout:
    if 0 <= number < len(LAYOUTS):
        return LAYOUTS[number]
    raise InputError(
        f"unknown layout number {number}",
        where=where,
        hint=f"The runtime has layouts 0 to {len(LAYOUTS) - 1}. Convert it with to_dense().",
    )


def backend_of(device: str, layout: Layout, dtype: DType, *, where: str | None = None) -> str:
    """The dispatch key of a tensor, such as `QuantizedCPU`. `device` is `cpu`, `cuda:0`..."""
    kind = device.strip().lower().partition(":")[0]
    if kind in _DENSE_DEVICES and not layout.backend_prefix:
        return _DENSE_DEVICES[kind]
    if kind not in _DEVICES and kind not in _DENSE_DEVICES:
        hint = did_you_mean(kind, [*_DEVICES, *_DENSE_DEVICES]) or "Move the tensor to the CPU."
        raise InputError(f"unknown device {device!r}", where=where, hint=hint)
    if kind in _DENSE_DEVICES or (layout.name == "Mkldnn" and kind != "cpu"):
        raise InputError(
            f"no backend has {layout.python} tensors on {kind}",
            where=where,
            hint="Convert the tensor with to_dense(), or move it to the CPU.",
        )
    prefix = layout.backend_prefix or ("Quantized" if dtype.is_quantized else "")
    return prefix + _DEVICES[kind]
