"""From a command's arguments to a report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from selective.audit.report import Report
from selective.catalog.facts import Catalog
from selective.catalog.shipped import SHIPPED_PATH
from selective.catalog.store import load_catalog
from selective.core.errors import InputError
from selective.core.project import MODES
from selective.core.runtimes import LITE
from selective.read import read_inputs
from selective.read.op_deps import read_op_deps


def audit(
    arguments: Sequence[str | Path],
    *,
    mode: str | None = None,
    source: Path | None = None,
    op_deps: Path | None = None,
    source_lines: bool = True,
) -> Report:
    """The report on some inputs, or on one build folder and perhaps its models.

    What is wrong with a selection is in the report's findings. Only arguments that cannot be read
    raise `InputError`. Without `source_lines`, models' debug records are not read.
    """
    if isinstance(arguments, str):
        raise TypeError("expected a list of paths, not one string")
    if mode not in (None, *MODES):
        raise InputError(f"there is no mode {mode!r}", hint=f"The modes are {' and '.join(MODES)}.")
    builds = [each for each in arguments if is_build_folder(each)]
    others = [each for each in arguments if each not in builds]
    if len(builds) > 1:
        hint = "Give one, or compare them with `selective diff`."
        raise InputError("is a second build folder", where=str(builds[1]), hint=hint)
    if builds:
        from selective.audit.lite_build import audit_build

        if mode or op_deps:
            raise InputError(
                "a build's mode and dependencies were settled when it was made",
                where=str(builds[0]),
                hint="Leave out --mode and --op-deps, or give the models instead.",
            )
        models = read_inputs(others) if others else None
        folder = Path(builds[0])
        return audit_build(folder, _catalog(source), models=models, source_lines=source_lines)

    from selective.audit.lite_inputs import audit_inputs

    inputs = read_inputs(others)
    if inputs.runtime != LITE:
        raise InputError(
            f"these inputs are for {inputs.runtime}, and the audit is of the lite interpreter",
            hint="`selective scan` lists their operators.",
        )
    edges = read_op_deps(op_deps) if op_deps else None
    catalog = _catalog(source)
    report = audit_inputs(inputs, catalog, mode=mode, op_deps=edges, source_lines=source_lines)
    return replace(report, reading_notes=inputs.file_notes)


def is_build_folder(argument: str | Path) -> bool:
    """Other tools write a manifest.json too, perhaps beside a model."""
    folder = Path(argument)
    marks = ("selected_operators.yaml", "sizes.json", "lib/libselective_runtime.so")
    try:
        has_manifest = bool(argument) and (folder / "manifest.json").is_file()
        return has_manifest and any((folder / mark).is_file() for mark in marks)
    except (OSError, ValueError):
        return False


def _catalog(source: Path | None) -> Catalog:
    if source is None:
        return load_catalog(SHIPPED_PATH)
    from selective.native.catalogs import find_catalog
    from selective.native.tree import open_tree

    return find_catalog(open_tree(source))
