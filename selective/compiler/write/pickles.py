"""Writes the pickles of a `.ptl`. Python's own pickler uses opcodes that PyTorch's reader lacks."""

from __future__ import annotations

import re
import struct
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import chain

from selective.core.dtypes import parse_dtype
from selective.core.errors import InputError
from selective.graph.arrays import layout_of
from selective.graph.ir import Storage, Weight
from selective.graph.module import Device, Instance, Keyed, Listed, Special


@dataclass(frozen=True)
class Numbers:
    """A list of integers, floats or bools."""

    kind: str
    items: tuple[object, ...]


_LIST_BUILDERS = {"int": "build_intlist", "float": "build_doublelist", "bool": "build_boollist"}
_SHORT_TUPLES = (b")", b"\x85", b"\x86", b"\x87")
_STRAY_SURROGATE = re.compile("[\ud800-\udc7f\udd00-\udfff]")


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
        self._held: list[object] = []
        """So that no other value gets the id of one in the memo."""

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
            case tuple() if not any(isinstance(each, tuple) for each in value):
                self._tuple(value)
            case Numbers(kind, items):
                self._global("torch.jit._pickle", _LIST_BUILDERS[kind])
                self.data += b"]"
                self._marked(items, b"e\x85R")
            case Device(name):
                self._call("torch", "device", name)
            case _:
                key = value if isinstance(value, str) else id(value)
                if not self._recalled(key):
                    self._shared(value)
                    self._remember(key)
                    self._held.append(value)

    def _shared(self, value: object) -> None:
        match value:
            case str():
                # The other surrogates stand for bytes of a model's text that are not UTF-8.
                text = _STRAY_SURROGATE.sub("?", value).encode(errors="surrogateescape")
                self.data += b"X" + struct.pack("<I", len(text)) + text
            case tuple():
                self._tuple(value)
            case Weight() | Special():
                self._tensor(value if isinstance(value, Special) else Special(value))
            case Listed(type_name, items):
                self._tagged(type_name, b"]", items, b"e")
            case Keyed(type_name, pairs):
                self._tagged(type_name, b"}", chain.from_iterable(pairs), b"u")
            case Instance(class_name, attributes, state):
                self._global(*class_name.rpartition(".")[::2])
                self.data += b")\x81"
                if state:
                    self.put(*state)
                else:
                    self._tagged("", b"}", chain.from_iterable(attributes.items()), b"u")
                self.data += b"b"
            case _:
                raise TypeError(value)

    def _tagged(self, type_name: str, empty: bytes, items: Iterable[object], fill: bytes) -> None:
        if type_name:
            self._global("torch.jit._pickle", "restore_type_tag")
        self.data += empty
        self._marked(items, fill)
        if type_name:
            self.put(type_name)
            self.data += b"\x86R"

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

    def _tensor(self, tensor: Special) -> None:
        shape, strides, offset = layout_of(tensor.weight)
        self._global("torch._utils", "_rebuild_qtensor" if tensor.scheme else "_rebuild_tensor_v2")
        self.data += b"("
        self._storage(tensor.weight)
        for each in (offset, shape, strides):
            self.put(each)
        if tensor.scheme:
            self.data += b"("
            self._global("torch", tensor.scheme)
            for setting in tensor.settings:
                self.put(setting)
            self.data += b"t"
        self.put(tensor.requires_grad)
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
