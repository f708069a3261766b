"""The job of `selective header`: from inputs to files in a folder."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from selective.catalog.release import load_release
from selective.commands.inputs import read_files
from selective.core.builder import SelectiveBuilder
from selective.core.compiled import foreign_to_pytorch
from selective.core.errors import InputError
from selective.core.runtimes import EXECUTORCH
from selective.emit.header import HEADER_NAME
from selective.lite.dropin import header_text
from selective.lite.resolve.names import expand_overloads, omitted_classes, unknown_name_notes
from selective.read.merging import merged
from selective.system import kinds
from selective.system.files import write_together
from selective.system.ownership import require_no_input, require_replaceable


def write_header_files(
    arguments: Sequence[str | Path],
    folder: Path,
    *,
    expand_bare_names: bool = True,
    allow_all_overloads: bool = True,
    with_yaml: bool = False,
    runtime: str | None = None,
    kernels: Sequence[str | Path] = (),
    functionalize: str | None = None,
) -> list[str]:
    """Write the header, and perhaps `selected_operators.yaml`. Returns notes for the user."""
    # PyTorch's header scripts take files that have kernel keys too.
    reading = read_files(
        arguments, runtime, kernels, functionalize, portable=True, trust_kernel_keys=False
    )
    if reading.runtime == EXECUTORCH:
        from selective.executorch.generate import generate_headers

        inputs = reading.as_inputs()
        return [*inputs.notes, *generate_headers(inputs, folder).notes]
    for path, each in reading.files.selections.items():
        if own := foreign_to_pytorch(each.operators):
            raise InputError(own[0], where=str(path), hint=own[1])
    selection, notes = merged(reading.files)
    release = load_release()
    known = release.operator_names
    exact = selection
    if not allow_all_overloads:
        _refuse_all_overloads(selection)
    if expand_bare_names:
        exact, expansions = expand_overloads(selection, known)
        notes += expansions
    notes += unknown_name_notes(exact, known)
    notes += [f"{message}. {fix}" for _, message, fix in omitted_classes(exact, release)]

    # The names as given stay listed, for a runtime of another version that has them.
    listed = selection if exact is selection else selection.merge(exact)
    files = {folder / HEADER_NAME: header_text(listed)}
    require_replaceable(folder / HEADER_NAME, kinds.HEADER)
    if with_yaml:
        from selective.emit.selection_yaml import SELECTION_NAME, render_yaml

        path = folder / SELECTION_NAME
        files[path] = render_yaml(selection)
        require_no_input([path], reading.files.named)
        require_replaceable(path, kinds.SELECTION | kinds.GEN_OPLIST_SELECTION)
    write_together(files)
    return notes


def _refuse_all_overloads(selection: SelectiveBuilder) -> None:
    names = [name for name, op in selection.operators.items() if op.include_all_overloads]
    if names:
        more = f" and {len(names) - 1} more" if names[1:] else ""
        raise InputError(
            f"include_all_overloads is set, or omitted and so true, for {names[0]}{more}",
            where=", ".join(sorted(selection.origins_of("operators", names[0]))[:5]),
            hint="Set it to false, or pass --allow-include-all-overloads.",
        )
