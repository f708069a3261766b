"""What each of a model's weights costs in its file, and what it would cost if it were narrower."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from math import prod

from selective.core.bytecode import WeightNote
from selective.core.model import Model

BYTES_OF_A_VALUE = {"float16": 2.0, "int8": 1.0, "int4": 9 / 16}
"""With its share of the scale of a block."""
LEAST_VALUES = 1024
"""A smaller tensor is not narrowed, and not listed by itself."""
PLAIN = "plain"
WAYS = {
    "integers": "integer activations",
    "floats": "float32 activations",
    "lookup": "rows looked up",
    PLAIN: "widened on every call",
}
_FORMATS = {"Float": "float32", "Half": "float16", "Double": "float64", "Char": "int8"}


@dataclass(frozen=True)
class WeightSize:
    name: str
    format: str
    size: int
    count: int
    """Of the values that narrowing could shrink. None are in a vector, or are ids or flags."""
    way: str = ""
    """For a narrow one, a key of `WAYS`."""

    def saving(self, format_: str) -> int:
        """About how many bytes fewer it would take."""
        is_wider = BYTES_OF_A_VALUE.get(self.format, 4) > BYTES_OF_A_VALUE[format_]
        narrow = round(self.count * BYTES_OF_A_VALUE[format_])
        return max(self.size - narrow, 0) if is_wider and self.count else 0


def weight_sizes(model: Model) -> tuple[WeightSize, ...]:
    """The largest first. Small ones are summed by their format, and a shared one counts once."""
    notes: dict[str, WeightNote] = model.code.weight_notes if model.code else {}
    tensors = {
        e.stored.storage: e for e in reversed(model.tensors) if e.stored and e.stored.storage
    }
    large, small = [], dict[str, int]()
    for storage, tensor in tensors.items():
        assert storage
        name, format_, count, way = notes.get(storage.name, WeightNote(tensor.name))
        if not format_:
            format_ = _FORMATS.get(tensor.dtype, tensor.dtype.lower())
            is_matrix = len(tensor.shape) > 1 and "float" in format_
            count = prod(tensor.shape) if is_matrix else 0
        if way or count >= LEAST_VALUES or storage.size >= 16 * LEAST_VALUES:
            large.append(WeightSize(name, format_, storage.size, count, way))
        else:
            small[format_] = small.get(format_, 0) + storage.size
    large += (WeightSize("small tensors", format_, size, 0) for format_, size in small.items())
    return tuple(sorted(large, key=lambda each: (-each.size, each.name, each.format)))


def file_bytes(models: Iterable[Model | None]) -> int:
    """Those that an app ships. A `.pt2` counts as what it compiles to."""
    return sum(each.file.stat().st_size for each in models if each)
