"""The kernel libraries that a lock stands for."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from selective.core.runtimes import BUILT_IN_KERNELS
from selective.executorch.libraries import Offer, load_offer, named_libraries
from selective.gate.lock import Lock
from selective.system.text import read_text


def library_digests(libraries: Sequence[str | Path]) -> dict[str, str]:
    """Of the text of each YAML file."""
    return {
        name: hashlib.sha256(read_text(spec).encode()).hexdigest()
        for name, spec in named_libraries(libraries)
        if isinstance(spec, Path)
    }


def changed_libraries(current: Lock, locked: Lock, *, are_given: bool) -> Iterator[str]:
    """The order counts, since later ones override. A file that is only renamed is the same."""
    if _is_taken_on_trust(locked, are_given=are_given):
        return
    if locked.kernel_libraries:
        if _contents(current) != _contents(locked):
            old, new = (", ".join(each.kernel_libraries) for each in (locked, current))
            change = f"other versions of {old}" if old == new else f"{old}, not {new}"
            yield f"it is for the kernel libraries {change}"
        return
    # The first release recorded the files alone.
    for name, digest in sorted(locked.custom_sources.items()):
        if name not in current.custom_sources and digest not in current.custom_sources.values():
            yield f"it is for the kernel library {name}, which is not among these"


def locked_offer(locked: Lock, offer: Offer, *, are_given: bool) -> Offer:
    """The kernels that its runtime certainly had on offer."""
    if not (locked.kernel_libraries and _is_taken_on_trust(locked, are_given=are_given)):
        return offer
    built_in = [name for name in _contents(locked) if name in BUILT_IN_KERNELS]
    return load_offer(built_in) if built_in else Offer((), {}, {})


def _is_taken_on_trust(locked: Lock, *, are_given: bool) -> bool:
    """A check need not have the YAML files at hand."""
    return bool(locked.custom_sources) and not are_given


def _contents(lock: Lock) -> list[str]:
    return [lock.custom_sources.get(name, name) for name in lock.kernel_libraries]
