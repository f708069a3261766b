"""Reads the flatbuffer form of a `.ptl` file, skipping the weights.

A field's number is its position in torch/csrc/jit/serialization/mobile_bytecode.fbs.
"""

from __future__ import annotations

import struct
from dataclasses import replace
from enum import IntEnum
from pathlib import Path

from selective.core.bytecode import (
    OPCODES,
    Contents,
    Dictionary,
    Function,
    Items,
    Object,
    Storage,
    Tensor,
)
from selective.core.dtypes import dtype_from_number
from selective.read.model_formats import FLATBUFFER
from selective.read.ptl.contents import Budget, Malformed, expect
from selective.read.ptl.tables import Table, open_flatbuffer

_OPCODE_NAMES = dict(enumerate(OPCODES))
_CLASS_WITH_FIELDS = 1


class _Kind(IntEnum):
    """The members of IValueUnion."""

    NONE, INT, BOOL, DOUBLE, COMPLEX, TENSOR, STRING, LIST, TUPLE, DICT, OBJECT = range(11)
    INT_LIST, DOUBLE_LIST, BOOL_LIST, DEVICE, ENUM, FUNCTION = range(11, 17)


_STRUCTS = {_Kind.INT: "q", _Kind.BOOL: "?", _Kind.DOUBLE: "d"}
_PLAIN_LISTS = {
    _Kind.INT_LIST: ("q", "List[int]"),
    _Kind.DOUBLE_LIST: ("d", "List[float]"),
    _Kind.BOOL_LIST: ("?", "List[bool]"),
}
# In the order of c10/core/QScheme.h.
_SCHEMES = {0: "per_tensor_affine", 1: "per_channel_affine", 4: "per_channel_affine_float_qparams"}


def read_flatbuffer(path: Path, budget: Budget) -> Contents:
    with open_flatbuffer(path, budget) as module:
        return _ModuleReader(module).read()


def storage_spans(module: Table) -> list[range]:
    """Where the weights are. Raises `Malformed` if they are cut short."""
    return [storage.span(0, 1) for storage in module.tables(6)]


class _ModuleReader:
    def __init__(self, module: Table) -> None:
        self.module = module
        self.object_types = module.tables(7)
        self.storages = storage_spans(module)
        self.values: list[object] = []
        self.functions: list[Function] = []
        self.type_names: set[str] = set()

    def read(self) -> Contents:
        # Values past this count serve full TorchScript, and the lite loader skips them.
        mobile_count = self.module.integer(11) or None
        for entry in self.module.tables(4)[:mobile_count]:
            self.values.append(self.parse(entry))
        return Contents(
            FLATBUFFER,
            bytecode_version=self.module.integer(0),
            operator_version=self.module.integer(10),
            functions=self.functions,
            module=expect(self.value(self.module.integer(3)), Object, "a module"),
            type_names=self.type_names,
        )

    def value(self, index: int) -> object:
        if index >= len(self.values):
            raise Malformed(f"value {index} is used before it is defined")
        return self.values[index]

    def values_in(self, table: Table, field: int) -> list[object]:
        return [self.value(index) for index in table.scalars(field, "I")]

    def parse(self, entry: Table) -> object:
        buffer = entry.buffer
        match kind := entry.integer(0, "B"):
            case _Kind.NONE:
                return None
            case _Kind.INT | _Kind.BOOL | _Kind.DOUBLE:
                return buffer.scalar(entry.target(1), _STRUCTS[_Kind(kind)])
            case _Kind.COMPLEX:
                return complex(*struct.unpack("<2d", buffer.read(entry.target(1), 16)))
        table = entry.table(1)
        match kind:
            case _Kind.TENSOR:
                return _tensor(table, self.storages)
            # A fingerprint has a device as its name.
            case _Kind.DEVICE if buffer.budget.keeps_text:
                return Object("torch.device", (table.text(0),))
            case _Kind.STRING | _Kind.DEVICE:
                return table.text(0)
            case _Kind.INT_LIST | _Kind.DOUBLE_LIST | _Kind.BOOL_LIST:
                code, type_name = _PLAIN_LISTS[_Kind(kind)]
                return _items(table.scalars(0, code), type_name)
            case _Kind.TUPLE:
                return tuple(self.values_in(table, 0))
            case _Kind.LIST:
                self.type_names.add(table.name(1))
                return _items(self.values_in(table, 0), table.name(1))
            case _Kind.DICT:
                self.type_names.add(table.name(2))
                return _dictionary(
                    self.values_in(table, 0), self.values_in(table, 1), table.name(2)
                )
            case _Kind.ENUM:
                return Object(table.name(0), self.value(table.integer(1)))
            case _Kind.OBJECT:
                return self.instance(table)
            case _Kind.FUNCTION:
                self.functions.append(self.function(table))
                return None
        raise Malformed(f"PyTorch does not write values of kind {kind}")

    def instance(self, table: Table) -> Object:
        if (index := table.integer(0)) >= len(self.object_types):
            raise Malformed(f"class {index} is not defined")
        object_type = self.object_types[index]
        type_name = object_type.name(0)
        self.type_names.add(type_name)
        if object_type.integer(1, "B") == _CLASS_WITH_FIELDS:
            return Object(type_name, _dictionary([*object_type.names(2)], self.values_in(table, 2)))
        return Object(type_name, self.value(table.integer(1)))

    def function(self, table: Table) -> Function:
        arguments, results = None, []
        if table.has(6):
            schema = table.table(6)
            arguments = [(a.name(0), a.name(1), self.value(a.integer(2))) for a in schema.tables(0)]
            results = [result.name(1) for result in schema.tables(1)]
            self.type_names.update(results)
        return Function(
            table.name(0),
            [(_OPCODE_NAMES.get(op, str(op)), x, n) for op, n, x in table.structs(1, "bxHi")],
            [(op.name(0), op.name(1), op.integer(2, "i", default=-1)) for op in table.tables(2)],
            self.values_in(table, 3),
            table.names(4),
            arguments,
            *results[:1],
        )


def _tensor(table: Table, storages: list[range], *, is_part: bool = False) -> Tensor:
    parts: tuple[Tensor, ...] = ()
    quantizer: tuple[object, ...] = ()
    if table.has(6) and not is_part:
        scheme = table.table(6)
        parts = tuple(
            _tensor(scheme.table(f), storages, is_part=True) for f in (3, 4) if scheme.has(f)
        )
        per_tensor = (scheme.real(1), scheme.integer(2, "i"))
        settings = (*parts, scheme.integer(5, "i")) if parts else per_tensor
        quantizer = (_SCHEMES.get(scheme.integer(0, "b")), *settings)
    shape, strides = (tuple(table.scalars(field, "i")) for field in (3, 4))
    number, dtype = table.integer(0), dtype_from_number(table.integer(1, "b"))
    storage = Storage(str(number), len(storages[number]) if number < len(storages) else 0)
    tensor = Tensor(
        dtype, shape, strides, parts=parts, storage=storage, offset=table.integer(2, "i")
    )
    return replace(tensor, quantizer=quantizer, requires_grad=bool(table.integer(5, "?")))


def _dictionary(keys: list[object], values: list[object], type_name: str = "") -> Dictionary:
    if len(keys) != len(values):
        raise Malformed("a dictionary's keys and values differ in number")
    return Dictionary(list(zip(keys, values, strict=True)), type_name)


def _items(values: list[object], type_name: str) -> Items:
    items = Items(values)
    items.type_name = type_name
    return items
