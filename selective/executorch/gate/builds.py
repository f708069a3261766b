"""What `--build` names for ExecuTorch: a folder from `gen`, or a selection made elsewhere."""

from __future__ import annotations

from pathlib import Path

from selective.builds.names import MANIFEST_NAME
from selective.catalog.release import load_release
from selective.core.errors import InputError
from selective.core.kernel_keys import DEFAULT_KEY
from selective.core.program import ProgramMethod
from selective.core.runtimes import EXECUTORCH
from selective.emit.selection_yaml import SELECTION_NAME
from selective.executorch.folder import is_generated_folder
from selective.executorch.interpret import interpret
from selective.executorch.libraries import Offer
from selective.executorch.manifest import read_plan
from selective.executorch.plan import KernelPlan, plan_for
from selective.read.inputs import InputFiles, is_keyed
from selective.read.merging import merged
from selective.system.text import decode, reading


def is_selection(path: Path) -> bool:
    """Whether it is a folder or text, and so not a library to measure."""
    if path.is_dir():
        return True
    with reading(path), path.open("rb") as file:
        head = decode(file.read(4096))
    return "\0" not in head and not head.startswith("!<arch>")


def held_plan(path: Path, offer: Offer) -> tuple[KernelPlan, list[str]]:
    """What a runtime built from it has, and the generated files that have been changed."""
    if is_generated_folder(path):
        return read_plan(path)
    if (path / MANIFEST_NAME).exists():
        hint = "Give a folder that `selective gen` wrote for ExecuTorch."
        raise InputError("is a build of the lite interpreter", where=str(path), hint=hint)
    return _listed_plan(path, offer), []


def _listed_plan(path: Path, offer: Offer) -> KernelPlan:
    """What ExecuTorch's generator registers: exact names, and only those with keys if any has."""
    file = path / SELECTION_NAME if path.is_dir() else path
    files = InputFiles([file], load_release(), None)
    files.finish(None)
    if EXECUTORCH in files.needs or is_keyed(files.selections.values()):
        interpret(files, (), was_asked=False)
    selection, _ = merged(files)
    every_key = frozenset({DEFAULT_KEY})
    keys = {
        **dict.fromkeys(offer.operators if selection.include_all_operators else (), every_key),
        **(selection.et_kernel_metadata or dict.fromkeys(selection.operators, every_key)),
    }
    return plan_for({file.name: (ProgramMethod("", keys, ()),)}, offer)
