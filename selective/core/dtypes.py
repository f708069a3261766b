"""PyTorch's scalar types, and every way to spell them."""

from __future__ import annotations

from dataclasses import dataclass

from selective.core.errors import InputError, did_you_mean


@dataclass(frozen=True, order=True)
class DType:
    number: int
    """Its value in `c10::ScalarType`, which is also how model files store it."""
    name: str
    """Its name in `c10::ScalarType`, such as `Float`."""
    itemsize: int
    python: str
    """Its name in the `torch` module, such as `float32`."""
    numpy: str | None
    """None when NumPy has no such type."""

    @property
    def is_quantized(self) -> bool:
        return self.name.startswith("Q")

    @property
    def storage(self) -> str:
        """The class that stands for it in a pickle, such as `FloatStorage`."""
        return f"{self.name}Storage"

    def __str__(self) -> str:
        return self.name


def _shared(name: str, itemsize: int, python: str) -> tuple[str, int, str, str | None]:
    return name, itemsize, python, python


def _torch_only(name: str, itemsize: int, python: str = "") -> tuple[str, int, str, str | None]:
    return name, itemsize, python or name.lower(), None


# In the order of c10/core/ScalarType.h: a type's position is its number.
_ROWS = (
    _shared("Byte", 1, "uint8"),
    _shared("Char", 1, "int8"),
    _shared("Short", 2, "int16"),
    _shared("Int", 4, "int32"),
    _shared("Long", 8, "int64"),
    _shared("Half", 2, "float16"),
    _shared("Float", 4, "float32"),
    _shared("Double", 8, "float64"),
    _torch_only("ComplexHalf", 4, "complex32"),
    _shared("ComplexFloat", 8, "complex64"),
    _shared("ComplexDouble", 16, "complex128"),
    _shared("Bool", 1, "bool"),
    _torch_only("QInt8", 1),
    _torch_only("QUInt8", 1),
    _torch_only("QInt32", 4),
    _torch_only("BFloat16", 2),
    _torch_only("QUInt4x2", 1),
    _torch_only("QUInt2x4", 1),
    *(_torch_only(f"Bits{packing}", 1) for packing in ("1x8", "2x4", "4x2", "8")),
    _torch_only("Bits16", 2),
    *(_torch_only(f"Float8_{kind}", 1) for kind in ("e5m2", "e4m3fn", "e5m2fnuz", "e4m3fnuz")),
    *(_shared(f"UInt{bits}", bits // 8, f"uint{bits}") for bits in (16, 32, 64)),
    *(_torch_only(f"UInt{bits}", 1) for bits in range(1, 8)),
    *(_torch_only(f"Int{bits}", 1) for bits in range(1, 8)),
)
DTYPES = tuple(DType(number, *row) for number, row in enumerate(_ROWS))

_BY_NUMPY = {dtype.numpy: dtype for dtype in DTYPES if dtype.numpy}
_BY_SPELLING = {
    spelling.lower(): dtype
    for dtype in DTYPES
    for spelling in (dtype.name, dtype.python, dtype.storage, f"{dtype.name}Tensor")
}
_ALIASES = {"bit": "uint1", "chalf": "complex32", "cfloat": "complex64", "cdouble": "complex128"}
_PREFIXES = ("torch.", "at::", "c10::", "torch::", "scalartype::")


def parse_dtype(text: str, *, where: str | None = None) -> DType:
    """The dtype that `Float`, `torch.float32`, `float` or `FloatStorage` means, in any case."""
    spelling = text.strip().lower()
    if spelling.startswith(("numpy.", "np.")):
        # NumPy's short names are not PyTorch's: its `byte` is signed.
        return dtype_from_numpy(spelling.partition(".")[2], where=where)
    for prefix in _PREFIXES:
        spelling = spelling.removeprefix(prefix)
    spelling = _ALIASES.get(spelling, spelling)
    if spelling in _BY_SPELLING:
        return _BY_SPELLING[spelling]
    raise InputError(f"unknown dtype {text!r}", where=where, hint=_suggest(spelling))


def dtype_from_number(number: int, *, where: str | None = None) -> DType:
    if 0 <= number < len(DTYPES):
        return DTYPES[number]
    raise InputError(
        f"unknown dtype number {number}",
        where=where,
        hint=f"The runtime has dtypes 0 to {len(DTYPES) - 1}. Convert the tensor to one of them.",
    )


def dtype_from_numpy(name: str, *, where: str | None = None) -> DType:
    """The dtype of an array whose `dtype.name` is `name`."""
    if name in _BY_NUMPY:
        return _BY_NUMPY[name]
    raise InputError(
        f"NumPy's {name} has no PyTorch dtype",
        where=where,
        hint=f"Use one of {', '.join(_BY_NUMPY)}.",
    )


def _suggest(spelling: str) -> str:
    names = {name.lower(): name for dtype in DTYPES for name in (dtype.python, dtype.name)}
    hint = did_you_mean(spelling.capitalize(), names.values())
    return hint or "Use a ScalarType name such as Float, or a Python one such as torch.float32."
