"""A new project file, with each optional key shown as a comment."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import yaml

from selective.core.errors import InputError
from selective.core.paths import seen_from
from selective.core.project import PROJECT_VERSION
from selective.core.runtimes import LITE

_TEMPLATE = """\
version: {version}

# Models, operator files or folders, relative to this file.
# NAME.npz beside NAME.ptl is found by itself. List other samples like this:
#   - path: model.ptl
#     samples:
#       forward: [small.npz, large.npz]
#     methods: [forward]
models:
{models}
# Operators that the app's own C++ calls.
# operators: [aten::empty.memory_format]

# Operators that must stay out of the build.
# deny: ["aten::fft_*"]

# What to build for.
# targets: [host]

# typed keeps every path for the dtypes of the inputs, traced only what the samples reach, and
# safe every path and dtype.
# mode: typed

# speed adds faster routes for common layers, and size gives the fewest bytes.
# optimize: speed

# What tensor arguments may hold, besides the dtypes of the samples.
# dtypes: [int32]

# Cuts that typed mode must not make.
# uncut: [printing]

# How far an output may be from the sample's.
# rtol: 1e-4
# atol: 1e-5

# Whether live dropout and batch statistics are meant.
# allow_training: true

# The build fails if the library is larger.
# max_size: 4 MB

# The same for the library and the models together.
# max_total_size: 50 MB

# `selective check` fails if it has grown by more since the lock was written.
# max_growth: 5%

# C++ files that register custom operators.
# custom_sources: [ops/my_op.cpp]

# Optional parts of the runtime to keep even if no model needs them.
# parts: [flatbuffer]
"""
_EXECUTORCH_TEMPLATE = """\
version: {version}
runtime: executorch

# Programs, operator files or folders, relative to this file.
models:
{models}
# Operators to register besides the models'.
# operators: [aten::add.out]

# The kernel libraries on offer: built-in names or YAML files. Later ones override earlier.
# kernels: [portable, quantized]

# Operators that must stay out of the build.
# deny: ["aten::_fft_*"]
"""


def render_project(models: Iterable[Path], folder: Path, runtime: str = LITE) -> str:
    """The text of a project file that will be saved in `folder`."""
    paths = sorted({seen_from(folder, model) for model in models})
    indented = "".join(f"  {_item(path)}" for path in paths)
    template = _TEMPLATE if runtime == LITE else _EXECUTORCH_TEMPLATE
    return template.format(version=PROJECT_VERSION, models=indented)


def _item(path: str) -> str:
    if path.encode(errors="replace").decode() != path:
        message = "has a name that is not UTF-8, which a project file cannot hold"
        raise InputError(message, where=path, hint="Rename it, or list its folder instead.")
    # The reader takes odd spaces for plain ones, unless they are escaped.
    is_plain = path.isprintable()
    style = None if is_plain else '"'
    return yaml.safe_dump([path], allow_unicode=is_plain, default_style=style, width=2**30)
