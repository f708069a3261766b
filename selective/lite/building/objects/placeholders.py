"""Definitions for the symbols of what was left out. Reaching one is an error that names it.

Kernels refer to far more than a model runs. A placeholder is a few bytes, where the real
function would bring in everything behind it.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version

from selective.binary.mangling import is_kernel_pointer
from selective.catalog.release import Release
from selective.emit.header import string_literal
from selective.lite.building.objects.older_calls import older_call_texts
from selective.lite.resolve.resolution import Resolution

_VTABLE_SLOTS = 32

# The arguments and the result do not matter: these functions throw. See cpp/api_errors.cpp.
_PREAMBLE = """\
#ifdef __APPLE__
#define PREFIX "_"
#else
#define PREFIX ""
#endif
namespace selective {
[[noreturn]] void operator_not_selected(const char* name);
[[noreturn]] void was_cut(const char* what, const char* cut);
[[noreturn]] void part_left_out(const char* name);
[[noreturn]] void file_deferred(const char* name);
}
"""


@dataclass(frozen=True)
class Absent:
    """What each symbol that no object defines belongs to."""

    operators: Mapping[str, str]
    parts: Mapping[str, str]
    deferred_files: Mapping[str, str]
    cuts: Mapping[str, str]


@dataclass(frozen=True)
class BuiltFrom:
    """What a library tells its app of itself. It has no file's name, which would change it."""

    pytorch_version: str
    mode: str
    models: Iterable[str]
    """Their fingerprints."""


def render_about(built_from: BuiltFrom) -> str:
    """What cpp/api_about.cpp reads."""
    facts = json.dumps(vars(built_from) | {"models": sorted(set(built_from.models))})
    return _texts("selective_about", (version("selective"), built_from.mode, facts)) + "\n"


def render_placeholders(absent: Absent, resolution: Resolution, release: Release) -> str:
    recipe = release.recipe
    cut_of = {name: cut for cut, names in resolution.cuts.items() for name in names}

    def body_of(symbol: str) -> str:
        if (operator := absent.operators.get(symbol)) in cut_of:
            return f'selective::was_cut("{operator}", "{cut_of[operator]}");'
        if operator:
            return f'selective::operator_not_selected("{operator}");'
        if symbol in absent.cuts:
            return f'selective::was_cut("a function", "{absent.cuts[symbol]}");'
        if symbol in absent.deferred_files:
            return f"selective::file_deferred({string_literal(absent.deferred_files[symbol])});"
        if symbol in recipe.parts[absent.parts[symbol]].succeeding:
            return "return 0;"
        return f'selective::part_left_out("{absent.parts[symbol]}");'

    cut_tags = (text for pair in sorted(cut_of.items()) if "::" not in pair[0] for text in pair)
    lines = [
        _PREAMBLE,
        _texts("selective_methods_left_out", sorted(resolution.left_out_methods)),
        _texts("selective_cut_tags", cut_tags),
        _texts(
            "selective_operators_with_newer_argument",
            sorted(resolution.operators.keys() & release.limits.newer_arguments),
        ),
        _texts("selective_older_calls", older_call_texts(resolution.operators, release)),
    ]
    for place, symbol in enumerate(sorted({s for table in vars(absent).values() for s in table})):
        label, body = f'__asm__(PREFIX "{symbol}")', body_of(symbol)
        if symbol.startswith("_ZTV") or is_kernel_pointer(symbol):
            slots = ", ".join(
                [f"slot_{place}"] * (_VTABLE_SLOTS if symbol.startswith("_ZTV") else 1)
            )
            lines.append(f"static int slot_{place}() {{ {body} }}")
            lines.append(f"int (*table_{place}[])() {label} = {{{slots}}};")
        else:
            lines.append(f"int absent_{place}() {label};\nint absent_{place}() {{ {body} }}")
    return "\n".join(lines) + "\n"


def _texts(name: str, texts: Iterable[str]) -> str:
    """Each ends with a NUL, and an empty one ends the list."""
    joined = "".join(f"{text}\0" for text in texts)
    return f'extern "C" const char {name}[] = {string_literal(joined)};'
