"""Writes the pickles of a `.ptl`. Python's own pickler uses opcodes that PyTorch's reader lacks."""

from __future__ import annotations

import struct
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from selective.core.dtypes import parse_dtype
from selective.core.errors import InputError
from selective.graph.arrays import layout_of
from selective.graph.ir import Storage, Weight
from selective.graph.module import Instance


@dataclass(frozen=True)
class Numbers:
    """A list of integers, floats or bools."""

    kind: str
    items: tuple[object, ...]


@dataclass(frozen=True)
class Device:
    name: str


_LIST_BUILDERS = {"int": "build_intlist", "float": "build_doublelist", "bool": "build_boollist"}
_SHORT_TUPLES = (b")", b"\x85", b"\x86", b"\x87")


def pickled(value: object) -> tuple[bytes, list[Storage]]:
    """The pickle, and the storages that it names by their positions."""
    pickler = _Pickler()
    pickler.put(value)
    return b"\x80\x02%s." % pickler.data, list(pickler.storages)


class _Pickler:
    def __init__(self) -> None:
        self.data = bytearray()
        self.storages: dict[Storage, int] = {}
        self._memo: dict[Hashable, int] = {}

    def put(self, value: object) -> None:
        match value:
            case None | True | False:
                self.data += {None: b"N", True: b"\x88", False: b"\x89"}[value]
            case int():
                self._integer(value)
            case float():
                self.data += b"G" + struct.pack(">d", value)
            case complex():
                self._call("builtins", "complex", value.real, value.imag)
            case tuple():
                self._tuple(value)
            case Numbers(kind, items):
                self._global("torch.jit._pickle", _LIST_BUILDERS[kind])
                self.data += b"]"
                self._marked(items, b"e\x85R")
            case Device(name):
                self._call("torch", "device", name)
            case str() | Weight() | Instance():
                if not self._recalled(value):
                    self._shared(value)
                    self._remember(value)
            case _:
                raise TypeError(value)

    def _shared(self, value: str | Weight | Instance) -> None:
        if isinstance(value, str):
            text = value.encode(errors="replace")
            self.data += b"X" + struct.pack("<I", len(text)) + text
        elif isinstance(value, Weight):
            self._tensor(value)
        else:
            module, _, name = value.class_name.rpartition(".")
            self._global(module, name)
            self.data += b")\x81}"
            self._marked((each for pair in value.attributes.items() for each in pair), b"ub")

    def _integer(self, value: int) -> None:
        if 0 <= value < 1 << 8:
            self.data += b"K" + value.to_bytes(1, "little")
        elif 0 <= value < 1 << 16:
            self.data += b"M" + value.to_bytes(2, "little")
        elif -(1 << 31) <= value < 1 << 31:
            self.data += b"J" + value.to_bytes(4, "little", signed=True)
        elif -(1 << 63) <= value < 1 << 63:
            self.data += b"\x8a\x08" + value.to_bytes(8, "little", signed=True)
        else:
            raise InputError(f"the model has the integer {value}, which does not fit in 64 bits")

    def _tuple(self, items: tuple[object, ...]) -> None:
        if len(items) >= len(_SHORT_TUPLES):
            self._marked(items, b"t")
            return
        for item in items:
            self.put(item)
        self.data += _SHORT_TUPLES[len(items)]

    def _marked(self, items: Iterable[object], end: bytes) -> None:
        self.data += b"("
        for item in items:
            self.put(item)
        self.data += end

    def _global(self, module: str, name: str) -> None:
        if not self._recalled((module, name)):
            self.data += f"c{module}\n{name}\n".encode()
            self._remember((module, name))

    def _call(self, module: str, name: str, *arguments: object) -> None:
        self._global(module, name)
        self._tuple(arguments)
        self.data += b"R"

    def _tensor(self, weight: Weight) -> None:
        shape, strides, offset = layout_of(weight)
        self._global("torch._utils", "_rebuild_tensor_v2")
        self.data += b"("
        self._storage(weight)
        for each in (offset, shape, strides, False):
            self.put(each)
        self._call("collections", "OrderedDict")
        self.data += b"tR"

    def _storage(self, weight: Weight) -> None:
        """The loader reads an entry again each time that it is named, so it is named once."""
        dtype, storage = parse_dtype(weight.type.dtype or ""), weight.storage
        if self._recalled((storage, dtype)):
            return
        self.data += b"("
        self.put("storage")
        self._global("torch", dtype.storage)
        key = self.storages.setdefault(storage, len(self.storages))
        for each in (str(key), "cpu", storage.size // dtype.itemsize):
            self.put(each)
        self.data += b"tQ"
        self._remember((storage, dtype))

    def _recalled(self, key: Hashable) -> bool:
        if key in self._memo:
            self._place(self._memo[key], b"h", b"j")
        return key in self._memo

    def _remember(self, key: Hashable) -> None:
        self._place(self._memo.setdefault(key, len(self._memo)), b"q", b"r")

    def _place(self, place: int, short: bytes, long: bytes) -> None:
        self.data += short + bytes([place]) if place < 256 else long + struct.pack("<I", place)
