"""The bytes of a model's tensors, which reading the model skips.

The runtime checks none of this: it ignores checksums, and trusts each size in the file.
"""

from __future__ import annotations

import hashlib
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial

from selective.core.bytecode import Contents, Storage, Tensor
from selective.core.model import Model
from selective.read.model_formats import ZIP
from selective.read.ptl import contents
from selective.read.ptl.archive import Archive, BoundedFile
from selective.read.ptl.contents import Budget, Malformed
from selective.read.ptl.flatbuffer import storage_spans
from selective.read.ptl.tables import open_flatbuffer
from selective.system.text import reading

_EXTRA = "extra/"
_ITEMS_IN_A_BYTE = {"QUInt4x2": 2, "QUInt2x4": 4}
Blocks = Callable[[Storage], Iterator[bytes]]


@dataclass(frozen=True)
class Weights:
    digest: str
    """A SHA-256 of the values alone, so that saving the model again does not change it."""
    damage: Mapping[str, str]
    """What is wrong with each damaged tensor, by its name."""


def read_weights(model: Model) -> Weights:
    """Reads all of the file, once for a command."""
    return _read_weights(model, model.code)


# Models with other weights are equal. What was read of them is not.
@lru_cache(maxsize=64)
def _read_weights(model: Model, _code: Contents | None) -> Weights:
    hashed, damage, done = hashlib.sha256(), {}, set()
    with reading(model.file), opened(model) as (blocks_of, _):
        for each in model.tensors:
            if not (each.stored and (storage := each.stored.storage)):
                continue
            try:
                require_within(each.stored, storage)
                if storage.size and storage not in done:
                    for block in blocks_of(storage):
                        hashed.update(block)
                    done.add(storage)
            except Malformed as error:
                damage[each.name] = str(error)
    return Weights(hashed.hexdigest(), damage)


def stored_bytes(model: Model, tensors: Sequence[Tensor]) -> list[bytes]:
    """The start of each one's storage, which is all of a small tensor. Empty if it is damaged."""
    found = [b""] * len(tensors)
    with reading(model.file), opened(model) as (blocks_of, _):
        for place, tensor in enumerate(tensors):
            if tensor.storage and tensor.storage.size:
                with suppress(Malformed):
                    found[place] = b"%d:" % tensor.offset + next(blocks_of(tensor.storage))
    return found


def require_within(tensor: Tensor, storage: Storage) -> None:
    shape, strides, offset = tensor.shape, tensor.strides, tensor.offset
    if len(shape) != len(strides) or min(offset, storage.size, *shape, *strides) < 0:
        raise Malformed(f"no tensor has the shape {shape}, strides {strides} and offset {offset}")
    items = offset + 1 + sum((size - 1) * step for size, step in zip(shape, strides, strict=True))
    end = -(-items // _ITEMS_IN_A_BYTE.get(tensor.dtype.name, 1)) * tensor.dtype.itemsize
    if 0 not in shape and end > storage.size:
        raise Malformed(f"it reaches byte {end:,} of a storage of {storage.size:,}")


@contextmanager
def opened(model: Model) -> Iterator[tuple[Blocks, dict[str, Storage]]]:
    """What reads a storage, and the storage of each extra file, by its name."""
    if model.format == ZIP:
        with BoundedFile(io.FileIO(model.file)) as file:
            archive = Archive(file, str(model.file))
            extras = {
                name.removeprefix(_EXTRA): Storage(name, entry.file_size)
                for name, entry in archive.entries.items()
                if name.startswith(_EXTRA) and not entry.is_dir()
            }
            yield partial(_entry_blocks, archive), extras
    else:
        with open_flatbuffer(model.file, Budget()) as module:
            spans, extras = storage_spans(module), {}
            with contents.reading(str(model.path)):
                for each in module.tables(1):
                    spans.append(each.span(1, 1))
                    extras[each.name(0)] = Storage(str(len(spans) - 1), len(spans[-1]))
            yield (lambda storage: module.buffer.blocks(spans[int(storage.name)])), extras


def _entry_blocks(archive: Archive, storage: Storage) -> Iterator[bytes]:
    try:
        yield from archive.blocks(storage.name, storage.size)
    except Malformed as error:
        raise Malformed(f"{storage.name[:100]}: {error}") from None
