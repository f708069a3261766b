"""What a module remembers from one call to the next."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from selective.export.borrowing import MISSING, Slot, Snapshot
from selective.export.values import leaves, tensors_in

Call = Callable[[], Any]


@dataclass(frozen=True)
class State:
    kept: tuple[Slot, ...]
    """The tensors that must become buffers of the saved model, for export to see them change."""
    others: tuple[str, ...]
    """What else calls assign. It may be only a cache, and then the answers show no difference."""
    lost: tuple[str, ...]
    """State that no buffer can hold, such as a number. It may show only after many calls."""


class Watcher:
    """Notes what calls do to a borrowed module. Each starts with its attributes as they came."""

    def __init__(self, module: torch.nn.Module) -> None:
        self._module, self._start = module, Snapshot(module)
        # Export sees for itself what is written into a parameter.
        self._contents = [
            (slot, tensor, tensor.clone())
            for slot, tensor in self._start.tensors()
            if tensor.layout == torch.strided and not is_traceable_wrapper_subclass(tensor)
            if not isinstance(tensor, torch.nn.Parameter)
        ]
        self._written: dict[Slot, None] = {}
        self._assigned: dict[Slot, bool] = {}
        """Whether each has been given tensors like its first."""
        self._calls: list[Call] = []

    def run(self, call: Call) -> Any:
        try:
            result = call()
            self._calls.append(call)
            self._written |= {slot: None for slot, now, old in self._contents if not now.equal(old)}
            for slot, old, new in self._start.changes():
                is_alike = bool(tensors_in(old)) and layout_of(old) == layout_of(new)
                self._assigned[slot] = self._assigned.get(slot, False) or is_alike
            return result
        finally:
            self._start.restore()

    def state(self, examples: Sequence[Call]) -> State:
        alike = [slot for slot, is_alike in self._assigned.items() if is_alike]
        read = self._read() if alike else set()
        kept = [slot for slot in alike if read & set(map(id, tensors_in(slot.get())))]
        kept += [slot for slot in self._written if not slot.is_registered]
        others = [slot.name for slot in self._assigned if slot not in kept]
        carried = [slot for call in examples for slot in self._carried(call)] if others else []
        lost = dict.fromkeys(slot.name for slot in carried if slot not in kept)
        return State(tuple(dict.fromkeys(kept)), tuple(others), tuple(lost))

    def _read(self) -> set[int]:
        """The `id` of each tensor that a call computes with, returns or moves to another slot."""
        reads = _Reads()
        for call in self._calls:
            try:
                with reads:
                    result = call()
                moved = [new for _, _, new in self._start.changes()]
                reads.seen.update(map(id, tensors_in([result, moved])))
            except Exception:
                continue  # Its buffers have moved on since it took these inputs.
            finally:
                self._start.restore()
        return reads.seen

    def _carried(self, call: Call) -> Iterator[Slot]:
        """What a second call changes again, from what the first left. A cache stays as it is."""
        reads = _Reads()
        try:
            call()
            warm = Snapshot(self._module)
            with reads:
                call()
            changes = list(warm.changes())
        except Exception:
            changes = []  # It cannot be called twice, so nothing is carried.
        self._start.restore()
        for slot, old, new in changes:
            if old is MISSING:
                yield replace(slot, name=slot.name.rpartition(".")[0] or slot.name)
            elif (isinstance(new, int | float | str) and new != old) or reads.seen & set(
                map(id, tensors_in(old))
            ):
                yield slot


class _Reads(TorchFunctionMode):
    def __init__(self) -> None:
        self.seen: set[int] = set()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.seen.update(map(id, tensors_in([args, kwargs])))
        return func(*args, **(kwargs or {}))


def layout_of(value: Any) -> list[tuple[str, Any]]:
    """The same for two values if one can be copied into the other."""
    return [
        (name, (leaf.dtype, leaf.ndim, leaf.shape) if isinstance(leaf, torch.Tensor) else id(leaf))
        for name, leaf in leaves(value)
    ]
