"""Options that several commands share."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import click

from selective.core.project import GOALS


class _NumberRange(click.FloatRange):
    """NaN passes every comparison that a range makes."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


NOT_NEGATIVE = _NumberRange(min=0)

source = click.option(
    "--source",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="TREE",
    help="A PyTorch source tree, which is only read. By default 2.6.0 is fetched into the cache.",
)
targets = click.option(
    "--target",
    "targets",
    metavar="NAME",
    multiple=True,
    help="A built-in target, a target's YAML file or a CMake toolchain file. Can repeat.",
)
compiler = click.option(
    "--compiler",
    metavar="NAME",
    help="clang, gcc or a C++ compiler's command. By default $CXX, else clang, else gcc.",
)
optimize = click.option(
    "--optimize",
    type=click.Choice(GOALS),
    help="speed adds faster routes for common layers; size gives the fewest bytes. By default the"
    " project's, else the lock's, else speed.",
)
jobs = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many files to compile at once. By default as many as cores and memory allow.",
)
op_deps = click.option(
    "--op-deps",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="A name/depends graph, whose edges the closure follows too.",
)
output_folder = click.option(
    "-o",
    "--output",
    "folder",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder to write to.",
)
methods = click.option(
    "--method",
    "methods",
    metavar="NAME",
    multiple=True,
    help="Keep this method of the models, and leave out those that are not named. Can repeat.",
)
rtol = click.option(
    "--rtol",
    type=NOT_NEGATIVE,
    help="The relative tolerance for expected outputs. The default allows for their scale.",
)
atol = click.option(
    "--atol",
    type=NOT_NEGATIVE,
    help="The absolute tolerance for expected outputs. The default allows for their scale.",
)
