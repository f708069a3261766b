"""Reads what `torch.save` wrote inside a program's archive. No name in it is imported or called."""

from __future__ import annotations

import io
import pickle
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Any

from selective.core.dtypes import parse_dtype
from selective.graph.ir import Type, Weight
from selective.read.pt2.archive import DAMAGE
from selective.read.ptl.archive import Archive
from selective.read.ptl.contents import Malformed, reading


@dataclass(frozen=True, eq=False)
class Entry:
    """A storage that is an entry of an open archive."""

    archive: Archive
    name: str
    where: str

    @property
    def size(self) -> int:
        return self.archive.entries[self.name].file_size

    def blocks(self) -> Iterator[bytes]:
        with reading(f"{self.where}, entry {self.name}"):
            yield from self.archive.blocks(self.name, self.size)


class Record(dict[Any, Any]):
    """Stands for an object of any class. The items are those that the pickle sets on it."""

    class_name = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *arguments: Any, **_: Any) -> Record:
        record = super().__new__(cls)
        record.arguments = arguments
        return record

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state


def read_saved(entry: Entry, files: ExitStack) -> Any:
    """The saved value, with a `Weight` for each tensor. `files` keeps those readable."""
    if not entry.size:
        return None
    # An entry cannot be read at random places, as an archive must be.
    copy = files.enter_context(TemporaryFile())  # noqa: SIM115
    copy.writelines(entry.blocks())
    where = f"{entry.where}, entry {entry.name}"
    archive = Archive(copy, where)
    with archive.open("data.pkl") as stream:
        data = stream.read()
    try:
        return _Unpickler(io.BytesIO(data), archive, where).load()
    except (*DAMAGE, pickle.UnpicklingError, EOFError, MemoryError) as error:
        raise Malformed(f"{entry.name} holds a bad pickle: {error}") from None


# The one that is written in C takes as much memory as a number in the pickle tells it to.
class _Unpickler(pickle._Unpickler):
    def __init__(self, stream: IO[bytes], archive: Archive, where: str) -> None:
        super().__init__(stream)
        self._archive, self._where = archive, where
        self._storages: dict[str, Entry] = {}

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch._utils" and name in ("_rebuild_tensor_v2", "_rebuild_tensor_v3"):
            return lambda *arguments: _weight(name, *arguments)
        if module == "torch._utils" and name.startswith("_rebuild_parameter"):
            return lambda tensor, *_: tensor
        if (module, name) == ("torch._tensor", "_rebuild_from_type_v2"):
            # A plain tensor that has attributes, as a buffer may.
            return lambda rebuild, kind, arguments, _: (
                rebuild(*arguments) if kind.class_name == "torch.Tensor" else kind()
            )
        return type("Record", (Record,), {"class_name": f"{module}.{name}"})

    def get_extension(self, code: int) -> None:
        raise ValueError("it uses an extension code")

    def persistent_load(self, identifier: Any) -> Any:
        _, kind, key, device, *_ = identifier
        name = f"data/{key:s}"
        if device != "cpu" or name not in self._archive.entries:
            return None
        entry = self._storages.setdefault(name, Entry(self._archive, name, self._where))
        return entry, kind.class_name


def _weight(function: str, stored: Any, offset: int, shape: Any, strides: Any, *rest: Any) -> Any:
    # A last dictionary marks a tensor as negated or conjugated, which its bytes are not.
    marks = rest[-1] if rest and type(rest[-1]) is dict else {}
    if stored is None or any(marks.values()):
        return Record()
    storage, kind = stored
    dtype = parse_dtype(rest[2].class_name if function.endswith("v3") else kind)
    return Weight(Type("Tensor", dtype.name, tuple(shape), tuple(strides), offset), storage)
