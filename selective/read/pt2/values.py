"""The types, constants and source locations of an exported program's JSON."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from selective.core.dtypes import DTYPES
from selective.core.errors import InputError
from selective.graph.ir import Argument, Location, Size, Symbol, Type

# torch.export numbers these in its own way. The values are c10's.
_DTYPES = {
    **{number + 1: DTYPES[number].name for number in range(12)},
    13: "BFloat16",
    28: "UInt16",
    29: "Float8_e4m3fn",
    30: "Float8_e5m2",
    31: "Float8_e4m3fnuz",
    32: "Float8_e5m2fnuz",
    34: "UInt32",
    35: "UInt64",
}
_DTYPE_NUMBERS = {dtype.name: dtype.number for dtype in DTYPES}
_LAYOUTS = {7: 0, 1: 1, 2: 2, 6: 3, 3: 4, 4: 5, 5: 6}
_MEMORY_FORMATS = {1: 0, 4: 1, 2: 2, 3: 3}
_FRAME = re.compile(r'File "(.+)", line (\d+)')
_TORCH_FILE = re.compile(r"(^|-packages[/\\])torch[/\\]")


def only_field(union: dict[str, Any]) -> tuple[str, Any]:
    """The name and the value of a union, which is saved as a map with one key."""
    ((name, value),) = union.items()
    return name, value


def tensor_type(meta: dict[str, Any], *, has_offsets: bool) -> Type:
    offset = size_of(meta["storage_offset"])
    shape, strides = tuple(map(size_of, meta["sizes"])), tuple(map(size_of, meta["strides"]))
    return Type(
        "Tensor",
        _dtype(meta["dtype"]),
        shape,
        strides if len(strides) == len(shape) else None,
        offset if isinstance(offset, int) and (offset or has_offsets) else None,
    )


def require_dense_on_cpu(meta: dict[str, Any], name: str) -> None:
    if (device := meta["device"]["type"]) != "cpu":
        hint = "Move the module and its inputs to the CPU, and export it again."
        raise InputError(f"`{name}` is on the device {device!s:.20}, not the CPU", hint=hint)
    if _LAYOUTS[meta["layout"]]:
        raise InputError(f"`{name}` is a sparse or opaque tensor", hint="Use a dense one.")


def _dtype(number: int) -> str:
    if number not in _DTYPES:
        known = "float8_e8m0fnu" if number == 33 else f"number {number!r:.20}"
        message = f"the program has the dtype {known}, which the runtime's PyTorch lacks"
        raise InputError(message, hint="Convert such tensors before exporting.")
    return _DTYPES[number]


def size_of(size: dict[str, Any]) -> Size:
    kind, value = only_field(size)
    if kind == "as_int":
        return int(value)
    example = (value.get("hint") or {}).get("as_int")
    return Symbol(str(value["expr_str"]), None if example is None else int(example))


def constant(kind: str, value: Any) -> Argument:
    """Raises `KeyError` for a kind that is not known."""
    if kind == "as_scalar_type":
        return _DTYPE_NUMBERS[_dtype(value)]
    if kind == "as_layout":
        return _LAYOUTS[value]
    if kind == "as_memory_format":
        return _MEMORY_FORMATS[value]
    if kind == "as_device":
        return str(value["type"])
    if kind == "as_complex":
        return complex(value["real"], value["imag"])
    if kind == "as_none":
        return None
    # JSON has no infinity, so newer versions write it as a string.
    converters = {"as_int": int, "as_float": float, "as_bool": bool}
    converted: Argument = {**converters, "as_string": str, "as_operator": str}[kind](value)
    return converted


@lru_cache(maxsize=2**12)
def location_in(stack_trace: str) -> Location | None:
    """The innermost frame of the user's code, or else of one of PyTorch's layers."""
    frames = [frame for frame in _FRAME.findall(stack_trace) if not frame[0].startswith("<")]
    own = [frame for frame in frames if not _TORCH_FILE.search(frame[0])]
    layers = [frame for frame in frames if re.search(r"nn[/\\]modules[/\\](?!module\.)", frame[0])]
    return next((Location.in_file(file, int(line)) for file, line in reversed(own or layers)), None)
