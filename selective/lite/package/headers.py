"""PyTorch's headers, and the macros that they must be compiled with."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path

from selective.lite.building.source.workspace import GENERATED, Workspace

# The folders that `#include <...>` starts from, in the order of the library's own flags.
_ROOTS = (
    *(f"{GENERATED}/aten/src", "source/aten/src", GENERATED, "source"),
    "source/torch/csrc/api/include",
    *(f"source/third_party/{name}/include" for name in ("fmt", "pthreadpool")),
)
# These and all that they include are shipped.
_PUBLIC = (
    *("ATen/*.h", "ATen/core/**/*.h", "ATen/ops/*.h"),
    *(f"c10/{name}/**/*.h" for name in ("core", "macros", "mobile", "util")),
    *("caffe2/serialize/*.h", "caffe2/utils/threadpool/*.h"),
    *("caffe2/core/timer.h", "caffe2/utils/string_utils.h"),
    *("torch/*.h", "torch/csrc/jit/mobile/**/*.h"),
)
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)[>"]', re.MULTILINE)
# The compiler's path and flags on this machine, which only `torch.__config__` prints.
_BUILD_STRINGS = re.compile(rb"#define CAFFE2_BUILD_STRINGS \{.*?\n\}", re.DOTALL)
_A_FILE_OF_THE_INTERPRETER = "torch/csrc/jit/mobile/module.cpp"
# An app chooses its own assertions and hardening, and its own kernels keep all their dtypes.
_NOT_FOR_APPS = re.compile(r"NDEBUG|CAFFE2_BUILD_MAIN_LIB|TEMPLATE_SELECTIVE_BUILD|_FORTIFY_SOURCE")


def pytorch_headers(workspace: Workspace) -> dict[str, bytes]:
    """By the name that they are included as."""
    roots = [workspace.folder / root for root in _ROOTS]
    public = (path for root in roots for pattern in _PUBLIC for path in root.glob(pattern))
    headers: dict[str, bytes] = {}
    found = with_includes(public, roots)
    for root in roots:
        for path in (path for path in found if path.is_relative_to(root)):
            # `source` holds some other roots, whose files go by their shorter names.
            if not (name := path.relative_to(root).as_posix()).startswith(
                ("aten/", "third_party/")
            ):
                content = _BUILD_STRINGS.sub(b"#define CAFFE2_BUILD_STRINGS {}", found[path])
                headers.setdefault(name, content)
    return headers


def with_includes(files: Iterable[Path], roots: Sequence[Path]) -> dict[Path, bytes]:
    """The files and all that they include, under any `#if`, from beside them or from a root."""
    found: dict[Path, bytes] = {}
    in_roots: dict[str, Path | None] = {}
    first_file = partial(_first_file, names_in=cache(os.listdir))
    pending = list(files)
    while pending:
        if (path := pending.pop()) in found:
            continue
        found[path] = path.read_bytes()
        for name in map(os.fsdecode, _INCLUDE.findall(found[path])):
            if name not in in_roots:
                in_roots[name] = first_file(name, roots)
            if included := in_roots[name] or first_file(name, [path.parent]):
                pending.append(included)
    return found


def _first_file(
    name: str, folders: Iterable[Path], names_in: Callable[[Path], list[str]]
) -> Path | None:
    """On a Mac's disk, <math.h> would otherwise be taken for the Math.h beside a header."""
    paths = (Path(os.path.normpath(folder / name)) for folder in folders)
    return next((p for p in paths if p.is_file() and p.name in names_in(p.parent)), None)


def pytorch_definitions(workspace: Workspace) -> list[str]:
    """They decide the layout of classes, so an app's inline code must share them."""
    command = workspace.units[_A_FILE_OF_THE_INTERPRETER].command
    definitions = {word.removeprefix("-D") for word in command if word.startswith("-D")}
    return sorted(each for each in definitions if not _NOT_FOR_APPS.fullmatch(each.split("=")[0]))
