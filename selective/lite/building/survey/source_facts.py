"""The few facts that are read from a source tree's text, because objects do not hold them."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from selective.catalog.facts import Upgrader
from selective.core.errors import InputError

_UPGRADERS = "torch/csrc/jit/mobile/upgrader_mobile.cpp"
_VERSIONS = "caffe2/serialize/versions.h"


def tree_version(tree: Path) -> str:
    """Such as `2.6.0`, without the `a0` that release tags leave in the file."""
    path = tree / "version.txt"
    match = re.match(r"\d+\.\d+\.\d+", path.read_text("utf-8").strip()) if path.is_file() else None
    if not match or not (tree / "aten/src/ATen/native/native_functions.yaml").is_file():
        raise InputError(
            "this is not a PyTorch source tree",
            where=str(tree),
            hint="Give the top folder of a checkout, which holds version.txt and aten/.",
        )
    return match[0]


def bytecode_versions(tree: Path) -> tuple[int, int]:
    text = (tree / _VERSIONS).read_text("utf-8")
    found = dict(re.findall(r"k(Min|Max)SupportedBytecodeVersion\s*=\s*(0x[\dA-Fa-f]+|\d+)", text))
    return int(found["Min"], 0), int(found["Max"], 0)


def upgraders(tree: Path) -> tuple[Upgrader, ...]:
    table, *functions = (tree / _UPGRADERS).read_text("utf-8").split("registerFunc(")
    calls = {
        function.split('"')[1]: tuple(
            f"{name}.{overload}".rstrip(".")
            for name, overload in re.findall(r'OperatorString\(\{"(.*?)", "(.*?)"', function)
        )
        for function in functions
    }
    return tuple(
        Upgrader(entry.partition('"')[0], int(low), int(high), calls[name])
        for entry in table.split('{std::string("')[1:]
        for low, high, name in re.findall(r'Upgrader\(\{(\d+), (\d+), "(\w+)"', entry)
    )


def registered_classes(source: str, known: Collection[str]) -> frozenset[str]:
    """The custom classes that a file's text registers. `known` are those that schemas name."""
    names = set(re.findall(r'(?:TORCH_SELECTIVE_CLASS|\.class_<\w+>)\(\s*"(\w+)"', source))
    if "TORCH_SELECTIVE_CLASS(" in source:
        # A template picks its name from literals elsewhere in the file.
        names.update(name for name in known if f'"{name}"' in source)
    return frozenset(names)


def unconditional_operators(source: str) -> list[str]:
    """Those that a file registers under an interned symbol, or without their namespace."""
    names = re.findall(r"\bOperator\(\s*(prim::\w+),", source)
    for library in re.split(r"\bTORCH_LIBRARY(?:_FRAGMENT)?\(", source)[1:]:
        defined = re.findall(r'\bm\.def\(\s*"([\w.]+)[("]', library)
        names += [f"{library.partition(',')[0]}::{name}" for name in defined]
    return names
