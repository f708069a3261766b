"""Reads the pickles in a `.ptl` archive as data. A name in them is never imported or called."""

from __future__ import annotations

import struct
from dataclasses import dataclass, replace
from typing import IO

from selective.core.backends import STRIDED, layout_from_number
from selective.core.bytecode import Blob, Dictionary, Items, Object, Storage, Tensor
from selective.core.dtypes import DType, parse_dtype
from selective.read.ptl.contents import BYTES_PER_VALUE, MAX_KEPT_STRING, Budget, Malformed, expect

# The opcodes are those of torch/csrc/jit/serialization/unpickler.cpp; each size is in bytes.
_CONSTANTS = {b"N": None, b"\x88": True, b"\x89": False, b")": ()}
_UNSIGNED = {b"K": 1, b"M": 2}
_STRINGS = {b"X": 4, b"\x8d": 8}
_MEMO_PUTS = {b"q": 1, b"r": 4}
_MEMO_GETS = {b"h": 1, b"j": 4}
# Containers and objects take several times the memory and time of a number.
_CONTAINER_COST = 4

_TYPED_LISTS = {
    f"torch.jit._pickle.build_{kind}list": f"List[{item}]"
    for kind, item in (("int", "int"), ("double", "float"), ("bool", "bool"), ("tensor", "Tensor"))
}


@dataclass(frozen=True)
class Global:
    name: str


@dataclass(frozen=True)
class _Storage:
    dtype: DType
    device: str
    place: Storage


def read_pickle(
    stream: IO[bytes], budget: Budget, type_names: set[str], folder: str = ""
) -> object:
    """The pickled value. Adds the classes and container types that it names to `type_names`.

    `folder` starts the names of the entries that hold its tensors.
    """
    try:
        return _Machine(stream, budget, type_names, folder).run()
    except (IndexError, KeyError):
        raise Malformed("the pickle refers to a value that it does not hold") from None


class _Machine:
    def __init__(
        self, stream: IO[bytes], budget: Budget, type_names: set[str], folder: str
    ) -> None:
        self.stream = stream
        self.folder = folder
        self.budget = budget
        self.type_names = type_names
        self.stack: list[object] = []
        self.marks: list[int] = []

    def run(self) -> object:
        if self.read(2) != b"\x80\x02":
            raise Malformed("expected a pickle of protocol 2")
        # The common opcodes are handled here without calls: this loop is most of the time.
        stack, read, spend = self.stack, self.stream.read, self.budget.spend
        memo: dict[bytes, object] = {}  # By index, without the padding of its long form.
        while (opcode := read(1)) != b".":
            spend(1)
            if opcode in _UNSIGNED:
                stack.append(int.from_bytes(read(_UNSIGNED[opcode]), "little"))
            elif opcode in _MEMO_GETS:
                stack.append(memo[read(_MEMO_GETS[opcode]).rstrip(b"\0")])
            elif opcode == b"\x87":  # TUPLE3
                stack[-3:] = [(stack[-3], stack[-2], stack[-1])]
            elif opcode in _MEMO_PUTS:
                memo[read(_MEMO_PUTS[opcode]).rstrip(b"\0")] = stack[-1]
            elif opcode == b"(":  # MARK
                self.marks.append(len(stack))
            elif opcode in _CONSTANTS:
                stack.append(_CONSTANTS[opcode])
            elif opcode in _STRINGS:
                stack.append(self.string(self.number(_STRINGS[opcode])))
            elif opcode == b"G":  # BINFLOAT
                stack.append(struct.unpack(">d", self.read(8))[0])
            elif opcode == b"J":  # BININT
                stack.append(int.from_bytes(read(4), "little", signed=True))
            else:
                spend(_CONTAINER_COST)
                self.step(opcode)
        return stack.pop()

    def step(self, opcode: bytes) -> None:
        stack = self.stack
        match opcode:
            case b"\x85" | b"\x86":  # TUPLE1, TUPLE2
                stack.append(tuple(self.pop(1 if opcode == b"\x85" else 2)))
            case b"t":  # TUPLE
                stack.append(tuple(self.pop_marked()))
            case b"]" | b"l":  # EMPTY_LIST, LIST
                stack.append(Items(self.pop_marked() if opcode == b"l" else ()))
            case b"}" | b"d":  # EMPTY_DICT, DICT
                stack.append(Dictionary(_pairs(self.pop_marked() if opcode == b"d" else [])))
            case b"a" | b"e":  # APPEND, APPENDS
                values = self.pop_marked() if opcode == b"e" else self.pop(1)
                expect(stack[-1], list, "a list").extend(values)
            case b"s" | b"u":  # SETITEM, SETITEMS
                values = self.pop_marked() if opcode == b"u" else self.pop(2)
                expect(stack[-1], Dictionary, "a dictionary").items.extend(_pairs(values))
            case b"\x8a":  # LONG1
                if (size := self.number(1)) > 8:
                    raise Malformed("an integer has more than 64 bits")
                stack.append(int.from_bytes(self.read(size), "little", signed=True))
            case b"c":  # GLOBAL
                stack.append(Global(f"{self.line()}.{self.line()}"))
            case b"\x81":  # NEWOBJ
                type_name = expect(self.pop(2)[0], Global, "a class").name
                self.type_names.add(type_name)
                stack.append(Object(type_name))
            case b"b":  # BUILD
                state = stack.pop()
                expect(stack[-1], Object, "an object").state = state
            case b"R":  # REDUCE
                stack.append(self.reduce(*self.pop(2)))
            case b"Q":  # BINPERSID
                stack.append(_storage(stack.pop(), self.folder))
            case b"":
                raise Malformed("the pickle ends early")
            case _:
                raise Malformed(f"PyTorch does not write the pickle opcode 0x{opcode.hex()}")

    def reduce(self, function: object, arguments: object) -> object:
        """What PyTorch's loader would make of this call."""
        name = expect(function, Global, "a function").name
        match name, arguments:
            case "torch._tensor._rebuild_from_type_v2", (Global(rebuild), _, tuple(inner), _):
                return self.tensor(rebuild, inner)
            case _, tuple(values) if name.startswith("torch._utils._rebuild_"):
                return self.tensor(name, values)
            case "torch.jit._pickle.restore_type_tag", (value, str(type_name)):
                self.type_names.add(type_name)
                return _tagged(value, type_name)
            case _, (value,) if name in _TYPED_LISTS:
                return _tagged(value, _TYPED_LISTS[name])
        # An enum, a device, a complex number, or the tensor's unused OrderedDict of hooks.
        self.type_names.add(name)
        return Object(name, arguments)

    def tensor(self, function: str, arguments: tuple[object, ...]) -> Tensor:
        match function.removeprefix("torch._utils._rebuild_"), arguments[:7]:
            case "tensor_v2", (_Storage() as storage, int(offset), shape, strides, *rest):
                tensor = _view(storage, offset, self.sizes(shape), self.sizes(strides))
                return replace(tensor, requires_grad=rest[:1] == [True], is_lazy=len(rest) > 2)
            case "qtensor", (_Storage() as storage, int(offset), shape, strides, tuple(scheme), *_):
                tensor = _view(storage, offset, self.sizes(shape), self.sizes(strides))
                parts = tuple(part for part in scheme[:3] if isinstance(part, Tensor))
                named = (e.name.rpartition(".")[2] if type(e) is Global else e for e in scheme[:4])
                return replace(tensor, parts=parts, quantizer=tuple(named))
            case "sparse_tensor", (int(number), shape, _, *rest):
                parts = tuple(part for part in rest if isinstance(part, Tensor))
                values, layout = parts[-1], layout_from_number(number)
                return Tensor(values.dtype, self.sizes(shape), (), values.device, layout, parts)
        raise Malformed(f"{function!r} is not given a tensor that the loader can build")

    def sizes(self, value: object) -> tuple[int, ...]:
        sizes = expect(value, tuple, "a tensor's sizes")
        self.budget.spend(len(sizes))
        return tuple(expect(size, int, "a tensor's size") for size in sizes)

    def pop(self, count: int) -> list[object]:
        start = len(self.stack) - count
        if not 0 <= start <= len(self.stack):
            raise Malformed("the pickle takes more values than it has made")
        values = self.stack[start:]
        del self.stack[start:]
        return values

    def pop_marked(self) -> list[object]:
        return self.pop(len(self.stack) - self.marks.pop())

    def read(self, size: int) -> bytes:
        data = self.stream.read(size)
        if len(data) < size:
            raise Malformed("the pickle ends early")
        return data

    def number(self, size: int) -> int:
        return int.from_bytes(self.read(size), "little")

    def line(self) -> str:
        line = self.stream.readline(MAX_KEPT_STRING)
        if not line.endswith(b"\n"):
            raise Malformed("a name in the pickle has no end")
        self.budget.spend(1 + len(line) // BYTES_PER_VALUE)
        return line[:-1].decode(errors="replace")

    def string(self, size: int) -> str | Blob:
        if self.budget.skips(size):
            for start in range(0, size, MAX_KEPT_STRING):
                self.read(min(MAX_KEPT_STRING, size - start))
            return Blob(size)
        self.budget.spend(size // BYTES_PER_VALUE)
        return self.budget.text(self.read(size))


def _pairs(values: list[object]) -> list[tuple[object, object]]:
    if len(values) % 2:
        raise Malformed("a dictionary has a key with no value")
    return list(zip(values[::2], values[1::2], strict=True))


def _tagged(value: object, type_name: str) -> object:
    if isinstance(value, Items | Dictionary):
        value.type_name = type_name
    return value


def _view(
    storage: _Storage, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]
) -> Tensor:
    place = None if storage.device == "meta" else storage.place
    return Tensor(storage.dtype, shape, strides, storage.device, STRIDED, (), place, offset)


def _storage(identifier: object, folder: str) -> _Storage:
    match identifier:
        case ("storage", Global(storage_class), str(key), str(device), int(count), *_):
            dtype = parse_dtype(storage_class)
            return _Storage(dtype, device, Storage(folder + key, count * dtype.itemsize))
    raise Malformed("expected a tensor's storage")
