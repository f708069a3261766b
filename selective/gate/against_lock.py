"""Whether the runtime that a lock stands for still serves the inputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from selective.core.errors import InputError, first_few
from selective.core.project import TRACED
from selective.core.samples import unrecorded
from selective.gate.lock import LIST, MODEL, TRACE, Lock, Needs, Subject, lacking, united
from selective.gate.report import Failure

RELOCK = "If the change is meant, run `selective lock`, and ship a new runtime with it."
_PROVE = "Give --build DIR to try it on the shipped runtime, or run `selective lock` and rebuild."


def left_the_lock(
    subjects: Sequence[Subject], current: Lock, locked: Lock, path: Path, unlisted: frozenset[str]
) -> Iterator[Failure]:
    """`current` is what `selective lock` would write for the subjects.

    `unlisted` are inner operators that the runtime has besides those in the lock.
    """
    yield from changed_settings(current, locked, path)
    offer = united(locked.inputs.values())
    offer = replace(offer, inner_operators=offer.inner_operators | unlisted)
    for subject in subjects:
        file = subject.file or path
        if missing := lacking(subject, offer, has_all_kernels=locked.has_all_kernels):
            message = f"needs what {path.name} does not have"
            yield Failure("lock", subject.name, message, tuple(missing), RELOCK, file)
        elif (
            locked.mode == TRACED
            and locked.is_trimmed
            and (doubt := _doubt(subject.needs, locked, offer))
        ):
            yield Failure("unproven", subject.name, doubt, hint=_PROVE, file=file)


def changed_settings(current: Lock, locked: Lock, path: Path) -> Iterator[Failure]:
    if locked.runtime != current.runtime:
        raise InputError(
            f"is a lock for the {locked.runtime} runtime, and the inputs are for {current.runtime}",
            where=str(path),
            hint="Keep a lock for each runtime, and choose it with --lock.",
        )
    for message in _changes(current, locked):
        yield Failure("lock", path.name, message, hint=RELOCK, file=path)


def _changes(current: Lock, locked: Lock) -> Iterator[str]:
    if current.runtime_version != locked.runtime_version:
        yield f"it is for version {locked.runtime_version}, not {current.runtime_version}"
    if current.mode != locked.mode:
        yield f"it is for {locked.mode} mode, not {current.mode}"
    elif current.mode == TRACED and current.is_trimmed and not locked.is_trimmed:
        # Left alone, the lock would vouch for graphs that the next build does not keep.
        yield "it was written with no samples, so it stands for a safe runtime; now there are some"
    if locked.optimize not in (None, current.optimize):
        yield f"it is optimized for {locked.optimize}, not {current.optimize}"
    for name, digest in sorted(current.custom_sources.items()):
        if digest not in locked.custom_sources.values():
            yield f"the custom source {name} is new or has changed"


def _doubt(needs: Needs, locked: Lock, offer: Needs) -> str | None:
    """Why having the same operators proves nothing here, in a runtime that was traced."""
    entries = locked.inputs.values()
    if needs.kind == LIST:
        whole = united(each for each in entries if each.kind != TRACE and not each.samples)
        if traced := sorted(needs.roots - whole.roots):
            return f"the locked runtime keeps {first_few(traced)} only as far as they were traced"
    if needs.kind != MODEL:
        return None
    same = [each for each in entries if needs.has_graph_of(each)]
    if not same:
        dtypes = sorted(needs.tensor_dtypes - offer.tensor_dtypes)
        stores = f", and it stores {first_few(dtypes)} tensors" if dtypes else ""
        why = "The same operators can take other kernel paths"
        is_quantized = "QuantizedCPU" in needs.backends and needs.graph
        if is_quantized and any(e.roots == needs.roots and not e.graph for e in entries):
            why = "A lock from an earlier release cannot tell a new calibration from a new graph"
        return f"its graph is not one that the lock was traced with{stores}. {why}"
    # A model with no samples is kept whole, so any shape works.
    new = [str(key) for key in unrecorded(needs.samples, united(same).samples)]
    if new and all(each.samples for each in same):
        return f"the lock was not traced with {first_few(new)}"
    return None


def with_scalars_of(current: Lock, locked: Lock) -> Lock:
    """The first release's locks record no scalars. To fail one would fail its own samples too."""
    keys = united(current.inputs.values()).samples

    def completed(needs: Needs) -> Needs:
        alike = {key for key in keys if key.gives_scalars and key.without_scalars in needs.samples}
        return replace(needs, samples=needs.samples | alike)

    return replace(locked, inputs={name: completed(each) for name, each in locked.inputs.items()})


def unused_note(current: Lock, locked: Lock) -> str | None:
    unused = sorted(united(locked.inputs.values()).roots - united(current.inputs.values()).roots)
    if not unused:
        return None
    return f"these inputs do not need {first_few(unused)}, which `selective lock` would drop"
