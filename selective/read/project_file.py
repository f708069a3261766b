"""The project file, `selective.yaml`."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from selective.core.errors import did_you_mean
from selective.core.names import parse_operator_name
from selective.core.project import GOALS, MODES, PROJECT_VERSION, Growth, Project, ProjectModel
from selective.core.runtimes import BUILT_IN_KERNELS, RUNTIMES
from selective.core.selection_schema import parse_dtype_name
from selective.core.sizes import parse_size
from selective.core.values import (
    BadValueError,
    Pairs,
    as_flag,
    as_list,
    as_text,
    describe,
    known_key,
    text_at,
)
from selective.read.lists.documents import keys_of
from selective.read.lists.operator_file import OPERATOR_FILE_KEYS
from selective.system.text import missing_file_hint

_LISTS = (
    *("models", "operators", "deny", "targets", "custom_sources", "parts", "kernels"),
    *("dtypes", "uncut"),
)
_SETTINGS = (
    *(
        "version",
        "mode",
        "optimize",
        "rtol",
        "atol",
        "max_size",
        "max_total_size",
        "max_growth",
        "runtime",
    ),
    "allow_training",
)
_MODEL_KEYS = ("path", "samples", "methods", "dtypes", "rtol", "atol", "allow_training")


def is_project(document: object) -> bool:
    """Both kinds of file may have `operators`, so the other keys decide."""
    keys = keys_of(document) - {"operators"}
    return len(keys & {*_LISTS, *_SETTINGS}) >= max(1, len(keys & {*OPERATOR_FILE_KEYS}))


def parse_project(documents: list[object], path: Path) -> Project:
    document, *others = documents
    if others or not isinstance(document, Pairs):
        hint = "Keep one map in it, and list operator files under `models`."
        raise BadValueError(documents[-1], "a project file holds one document", hint)
    # First, since a later version may have keys that this one does not know.
    _check_version(document)
    folder = path.parent
    parsers: dict[str, Callable[[object], object]] = {
        "models": lambda value: _parse_model(value, folder),
        "operators": parse_operator_name,
        "deny": parse_glob,
        "targets": lambda value: as_text(value, "a target name").strip(),
        "parts": lambda value: as_text(value, "a part's name").strip(),
        "uncut": lambda value: as_text(value, "a cut's name").strip(),
        "dtypes": parse_dtype_name,
        "custom_sources": lambda value: _existing_path(value, folder),
        "kernels": lambda v: str(v) if v in BUILT_IN_KERNELS else _existing_path(v, folder),
        "runtime": lambda value: _parse_choice(value, "runtime", RUNTIMES),
        "mode": lambda value: _parse_choice(value, "mode", MODES),
        "optimize": lambda value: _parse_choice(value, "goal", GOALS),
        "rtol": _parse_tolerance,
        "atol": _parse_tolerance,
        "allow_training": lambda value: _parse_training(value),
        "max_size": parse_size,
        "max_total_size": parse_size,
        "max_growth": parse_growth,
    }
    fields: dict[str, Any] = {}
    for name, (key, value) in _unique_keys(document, (*_LISTS, *_SETTINGS)).items():
        if name in _LISTS:
            fields[name] = tuple(map(parsers[name], as_list(value, key)))
        elif name != "version" and value is not None:
            fields[name] = parsers[name](value)
    return Project(path, **fields)


def _check_version(document: Pairs) -> None:
    found = [(key, value) for key, value in document if key == "version"]
    if not found:
        _unique_keys(document, (*_LISTS, *_SETTINGS))
        raise BadValueError(document, "has no version", f"Add `version: {PROJECT_VERSION}`.")
    key, version = found[0]
    if version != str(PROJECT_VERSION):
        message = f"the version is {describe(version)}, and this release reads {PROJECT_VERSION}"
        raise BadValueError(key, message, "Correct the version, or upgrade selective.")


def _unique_keys(pairs: Pairs, choices: Collection[str]) -> dict[str, tuple[object, object]]:
    entries: dict[str, tuple[object, object]] = {}
    for key, value in pairs:
        name = known_key(key, choices)
        if name in entries:
            raise BadValueError(key, f"{name} is given twice", "Join the two, or remove one.")
        entries[name] = key, value
    return entries


def parse_growth(value: object) -> Growth:
    """From `5%`, `100 kB` or `0`."""
    text = as_text(value, "a size or a percentage").strip()
    if percent := re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?)\s*%", text, re.ASCII):
        return Growth(float(percent[1]), is_percent=True)
    try:
        return Growth(0 if text == "0" else parse_size(value))
    except BadValueError:
        hint = "Write a percentage or a size, as in 5% or 100 kB. 0 allows no growth."
        raise BadValueError(value, f"{describe(value)} is not a growth budget", hint) from None


def _parse_model(entry: object, folder: Path) -> ProjectModel:
    if not isinstance(entry, Pairs):
        return ProjectModel(_existing_path(entry, folder))
    details = _unique_keys(entry, _MODEL_KEYS)
    _, path = details.get("path", (entry, None))
    if path is None:
        raise BadValueError(entry, "this model has no path", "Add `path: model.ptl`.")
    key, given = details.get("samples", (entry, None))
    samples: dict[str, tuple[Path, ...]] = {}
    for method, files in given if isinstance(given, Pairs) else [("forward", given)]:
        name = as_text(method, "a method name").strip()
        if paths := tuple(_existing_path(file, folder) for file in as_list(files, key)):
            samples[name] = samples.get(name, ()) + paths

    def listed(name: str, parse: Callable[[object], str]) -> tuple[str, ...]:
        key, value = details.get(name, (entry, None))
        return tuple(map(parse, as_list(value, key)))

    def tolerance(name: str) -> float | None:
        _, value = details.get(name, (entry, None))
        return None if value is None else _parse_tolerance(value)

    return ProjectModel(
        _existing_path(path, folder),
        samples,
        methods=listed("methods", lambda value: as_text(value, "a method name").strip()),
        dtypes=listed("dtypes", parse_dtype_name),
        rtol=tolerance("rtol"),
        atol=tolerance("atol"),
        allow_training=_parse_training(details.get("allow_training", (entry, None))[1]),
    )


def _existing_path(value: object, folder: Path) -> Path:
    text = as_text(value, "a path")
    # A project file written on Windows may have backslashes.
    candidates = [folder / text, folder / text.strip().replace("\\", "/")]
    for path in candidates:
        if text.strip() and path.exists():
            return path
    hint = f"{missing_file_hint(path)} Paths start from the project file's folder."
    raise BadValueError(value, f"{describe(value)} does not exist", hint)


def parse_glob(value: object) -> str:
    glob = as_text(value, "an operator pattern").strip()
    # With no namespace and no wildcard, a pattern would silently deny nothing.
    if not re.fullmatch(r"[\w:.*?\[\]!-]+", glob, re.ASCII) or not re.search(r"::|\*", glob):
        hint = "Write a name or a glob, such as aten::fft_* or quantized::*."
        raise BadValueError(value, f"{describe(value)} is not an operator pattern", hint)
    return glob


def _parse_choice(value: object, what: str, choices: Collection[str]) -> str:
    choice = as_text(value, f"a {what}").strip().lower()
    if choice not in choices:
        hint = did_you_mean(choice[:80], choices) or f"The {what}s are {', '.join(choices)}."
        raise BadValueError(value, f"{describe(value)} is not a {what}", hint)
    return choice


def _parse_training(value: object) -> bool:
    key = text_at("allow_training", getattr(value, "line", 1))
    return value is not None and as_flag(value, key)


def _parse_tolerance(value: object) -> float:
    try:
        tolerance = float(as_text(value, "a number"))
    except ValueError:
        tolerance = math.nan
    if not 0 <= tolerance < math.inf:
        hint = "Write zero or a positive number, such as 1e-4."
        raise BadValueError(value, f"{describe(value)} is not a tolerance", hint)
    return tolerance
