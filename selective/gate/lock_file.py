"""`selective.lock` as text: sorted YAML with one name a line, so that a diff reads well."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import msgspec
import yaml

from selective.core.errors import InputError
from selective.core.profile import Profile, grouped, paired
from selective.core.samples import SampleKey
from selective.core.values import BadValueError, Pairs, describe, text_at
from selective.gate.lock import NAME_SETS, Lock, Needs
from selective.gate.lock_records import WRITE_AGAIN, EntryRecord, LockRecord, TypedRecord, as_record
from selective.system.text import read_text, reading
from selective.system.yaml_tree import parse_documents

LOCK_VERSION = 1
_HEADING = "# Written by `selective lock`, and read by `selective check`. Commit it.\n"


def render_lock(lock: Lock) -> str:
    record = LockRecord(
        lock_version=LOCK_VERSION,
        runtime=lock.runtime,
        runtime_version=lock.runtime_version,
        mode=lock.mode,
        optimize=lock.optimize,
        sizes=dict(sorted(lock.sizes.items())),
        kernel_libraries=list(lock.kernel_libraries),
        custom_sources=dict(sorted(lock.custom_sources.items())),
        inputs={name: _entry(lock.inputs[name]) for name in sorted(lock.inputs)},
    )
    data = msgspec.to_builtins(record)
    return _HEADING + yaml.safe_dump(data, sort_keys=False, allow_unicode=True, width=2**30)


def _entry(needs: Needs) -> EntryRecord:
    names: dict[str, Any] = {name: sorted(getattr(needs, name)) for name in NAME_SETS}
    entry = EntryRecord(needs.kind, needs.fingerprint, needs.graph, **names)
    entry.samples, entry.kernels = sorted(map(str, needs.samples)), grouped(needs.kernels)
    if typed := needs.profile:
        entry.typed = TypedRecord(
            grouped(typed.inputs), sorted(typed.dtypes), grouped(typed.calls), sorted(typed.cuts)
        )
    return entry


def read_lock(path: Path) -> Lock:
    if not path.exists():
        hint = "Write it with `selective lock`, or name another with --lock."
        raise InputError("there is no such lock file", where=str(path), hint=hint)
    with reading(path):
        text = read_text(path)
        if conflict := re.search(r"^<{7} ", text, re.MULTILINE):
            at = text_at("", text.count("\n", 0, conflict.start()) + 1)
            hint = "Take either side, and run `selective lock`."
            raise BadValueError(at, "has an unresolved merge conflict", hint)
        return _parse_lock(parse_documents(text))


def _parse_lock(documents: list[object]) -> Lock:
    document = documents[0] if len(documents) == 1 else None
    pairs = document if isinstance(document, Pairs) else []
    version = next((value for key, value in pairs if key == "lock_version"), None)
    if version is None:
        raise BadValueError(document, "is not a lock file", WRITE_AGAIN)
    if version != str(LOCK_VERSION):
        message = (
            f"the lock's version is {describe(version)}, and this release reads {LOCK_VERSION}"
        )
        raise BadValueError(version, message, "Upgrade selective.")
    record = as_record(document, LockRecord)
    entries = next(value for key, value in pairs if key == "inputs")
    assert isinstance(entries, Pairs)
    return Lock(
        runtime=record.runtime,
        runtime_version=record.runtime_version,
        mode=record.mode,
        optimize=record.optimize,
        inputs={str(name): _needs(name, entry) for name, entry in entries},
        custom_sources=record.custom_sources,
        kernel_libraries=tuple(record.kernel_libraries),
        sizes=record.sizes,
    )


def _needs(name: object, tree: object) -> Needs:
    entry = as_record(tree, EntryRecord, name)
    names: dict[str, Any] = {key: frozenset(getattr(entry, key)) for key in NAME_SETS}
    return Needs(
        kind=entry.kind,
        fingerprint=entry.fingerprint,
        graph=entry.graph,
        samples=frozenset(_sample(text, name) for text in entry.samples),
        kernels=paired(entry.kernels),
        profile=_profile(entry.typed) if entry.typed else None,
        **names,
    )


def _profile(typed: TypedRecord) -> Profile:
    return Profile(
        inputs=paired(typed.input_dtypes),
        dtypes=frozenset(typed.dtypes),
        calls=paired(typed.root_dtypes),
        cuts=frozenset(typed.cuts),
    )


def _sample(text: str, name: object) -> SampleKey:
    try:
        return SampleKey.parse(text)
    except ValueError:
        message = f"{describe(name)} has {describe(text)}, which is not a sample"
        raise BadValueError(name, message, WRITE_AGAIN) from None
