"""`selective.lock` as text: sorted YAML with one name a line, so that a diff reads well."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from selective.core import profile as profiles
from selective.core.errors import InputError
from selective.core.project import GOALS, MODES
from selective.core.samples import SampleKey
from selective.core.sizes import parse_size
from selective.core.values import (
    BadValueError,
    Pairs,
    as_list,
    as_pairs,
    as_text,
    describe,
    known_key,
    text_at,
)
from selective.gate.lock import LIST, MODEL, NAME_SETS, TRACE, Lock, Needs
from selective.system.text import read_text, reading
from selective.system.yaml_tree import parse_documents

LOCK_VERSION = 1
_HEADING = "# Written by `selective lock`, and read by `selective check`. Commit it.\n"
_REQUIRED = ("lock_version", "runtime", "runtime_version", "mode", "inputs")
_OPTIONAL = ("optimize", "sizes", "kernel_libraries", "custom_sources")
_FINGERPRINTS = ("fingerprint", "graph")
_WRITE_AGAIN = "Restore it from version control, or delete it and run `selective lock`."


def render_lock(lock: Lock) -> str:
    data = {
        "lock_version": LOCK_VERSION,
        "runtime": lock.runtime,
        "runtime_version": lock.runtime_version,
        "mode": lock.mode,
        "optimize": lock.optimize,
        "sizes": dict(sorted(lock.sizes.items())),
        "kernel_libraries": list(lock.kernel_libraries),
        "custom_sources": dict(sorted(lock.custom_sources.items())),
        "inputs": {name: _entry(lock.inputs[name]) for name in sorted(lock.inputs)},
    }
    kept = {key: value for key, value in data.items() if value}
    return _HEADING + yaml.safe_dump(kept, sort_keys=False, allow_unicode=True, width=2**30)


def _entry(needs: Needs) -> dict[str, object]:
    entry = {
        "kind": needs.kind,
        "fingerprint": needs.fingerprint,
        "graph": needs.graph,
        **{name: sorted(getattr(needs, name)) for name in NAME_SETS},
        "samples": sorted(map(str, needs.samples)),
        "kernels": _table(needs.kernels),
        "typed": needs.profile and _typed_entry(needs.profile),
    }
    return {key: value for key, value in entry.items() if value}


def _typed_entry(profile: profiles.Profile) -> dict[str, object]:
    return {
        "input_dtypes": _table(profile.inputs),
        "dtypes": sorted(profile.dtypes),
        "root_dtypes": _table(profile.calls),
        "cuts": sorted(profile.cuts),
    }


def _table(pairs: profiles.Pairs) -> dict[str, list[str]]:
    return {key: list(values) for key, values in profiles.grouped(pairs).items()}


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
        raise BadValueError(document, "is not a lock file", _WRITE_AGAIN)
    if version != str(LOCK_VERSION):
        message = (
            f"the lock's version is {describe(version)}, and this release reads {LOCK_VERSION}"
        )
        raise BadValueError(version, message, "Upgrade selective.")
    fields = _fields(document, "the lock", (*_REQUIRED, *_OPTIONAL))
    for key in _REQUIRED:
        if not fields.get(key):
            raise BadValueError(document, f"has no {key}", _WRITE_AGAIN)
    sources, sizes = (_fields(fields.get(key), key) for key in ("custom_sources", "sizes"))
    libraries = as_list(fields.get("kernel_libraries"), "kernel_libraries")
    return Lock(
        runtime=as_text(fields["runtime"], "a runtime"),
        runtime_version=as_text(fields["runtime_version"], "a version"),
        mode=_one_of(fields["mode"], MODES, "a mode"),
        optimize=_one_of(fields["optimize"], GOALS, "a goal") if "optimize" in fields else None,
        inputs={k: _parse_entry(v, k) for k, v in _fields(fields["inputs"], "inputs").items()},
        custom_sources={name: as_text(value, "a digest") for name, value in sources.items()},
        kernel_libraries=tuple(as_text(each, "a library") for each in libraries),
        sizes={target: parse_size(value) for target, value in sizes.items()},
    )


def _parse_entry(entry: object, name: str) -> Needs:
    fields = _fields(
        entry, name, ("kind", *_FINGERPRINTS, *NAME_SETS, "samples", "kernels", "typed")
    )
    if "kind" not in fields:
        raise BadValueError(entry, f"{describe(name)} has no kind", _WRITE_AGAIN)
    sets: dict[str, Any] = {key: _names(fields.get(key), key) for key in NAME_SETS}
    digests = (key for key in _FINGERPRINTS if fields.get(key) is not None)
    sets |= {key: as_text(fields[key], "a fingerprint") for key in digests}
    return Needs(
        kind=_one_of(fields["kind"], (MODEL, LIST, TRACE), "a kind of input"),
        samples=frozenset(map(_sample, as_list(fields.get("samples"), "samples"))),
        kernels=_pairs(fields.get("kernels"), "kernels"),
        profile=_parse_typed(fields["typed"]) if "typed" in fields else None,
        **sets,
    )


def _parse_typed(entry: object) -> profiles.Profile:
    fields = _fields(entry, "typed", ("input_dtypes", "dtypes", "root_dtypes", "cuts"))
    return profiles.Profile(
        inputs=_pairs(fields.get("input_dtypes"), "input_dtypes"),
        dtypes=_names(fields.get("dtypes"), "dtypes"),
        calls=_pairs(fields.get("root_dtypes"), "root_dtypes"),
        cuts=_names(fields.get("cuts"), "cuts"),
    )


def _pairs(value: object, what: str) -> profiles.Pairs:
    return profiles.paired({key: _names(names, key) for key, names in _fields(value, what).items()})


def _fields(value: object, what: str, choices: Collection[str] = ()) -> dict[str, object]:
    fields: dict[str, object] = {}
    for key, item in as_pairs(value, what):
        name = known_key(key, choices) if choices else as_text(key, "a name")
        if name in fields:
            raise BadValueError(key, f"{describe(name)} is given twice", _WRITE_AGAIN)
        fields[name] = item
    return fields


def _names(value: object, key: str) -> frozenset[str]:
    return frozenset(as_text(item, "a name") for item in as_list(value, key))


def _sample(value: object) -> SampleKey:
    try:
        return SampleKey.parse(as_text(value, "a sample"))
    except ValueError:
        raise BadValueError(value, f"{describe(value)} is not a sample", _WRITE_AGAIN) from None


def _one_of(value: object, choices: Collection[str], what: str) -> str:
    if (text := as_text(value, what)) not in choices:
        raise BadValueError(value, f"{describe(value)} is not {what}", _WRITE_AGAIN)
    return text
