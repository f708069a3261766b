"""`selective header`, which also takes the flags of PyTorch's two header scripts."""

from __future__ import annotations

from pathlib import Path

import click

from selective.catalog.shipped import operator_names
from selective.dropin import refuse_include_all_overloads, write_selected_mobile_ops
from selective.emit.files import write_if_changed
from selective.emit.header import HEADER_NAME
from selective.read import read_inputs
from selective.resolve.names import expand_overloads, unknown_name_notes

from .output import note, warn


@click.command("header")
@click.argument("arguments", metavar="[INPUT]...", nargs=-1)
@click.option(
    *("-o", "--output", "--output-dir", "--output_dir", "--output-file-path", "--output_file_path"),
    "folder",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder to write to.",
)
@click.option(
    *("-p", "--yaml-file-path", "--yaml_file_path"),
    "yaml_files",
    metavar="FILE",
    multiple=True,
    help="An input, as gen_selected_mobile_ops_header.py takes it.",
)
@click.option(
    *("--model-file-list-path", "--model_file_list_path"),
    "model_lists",
    metavar="FILE|@LIST",
    multiple=True,
    help="Inputs, as gen_oplist.py takes them. Writes selected_operators.yaml too.",
)
@click.option(
    *("--allow-include-all-overloads", "--allow_include_all_overloads"),
    "allow_all_overloads",
    is_flag=True,
    help="With --model-file-list-path, accept operators that set include_all_overloads.",
)
def command(
    arguments: tuple[str, ...],
    folder: Path,
    yaml_files: tuple[str, ...],
    model_lists: tuple[str, ...],
    allow_all_overloads: bool,
) -> None:
    """Write DIR/selected_mobile_ops.h. Needs no sources, compiler or network."""
    inputs = read_inputs([*arguments, *yaml_files, *model_lists])
    selection = inputs.selection
    if model_lists and not allow_all_overloads:
        refuse_include_all_overloads(selection)
    notes = list(inputs.notes)
    listed = selection
    # Under PyTorch's flags a bare name matches only itself, as it does in PyTorch's scripts.
    if not yaml_files and not model_lists:
        expanded, expansions = expand_overloads(selection, operator_names())
        notes += expansions
        listed = selection.merge(expanded)
        selection = expanded
    for text in notes:
        note(text)
    for text in unknown_name_notes(selection, operator_names()):
        warn(text)

    write_selected_mobile_ops(folder / HEADER_NAME, listed)
    if model_lists:
        from selective.emit.selection_yaml import SELECTION_NAME, render_yaml

        write_if_changed(folder / SELECTION_NAME, render_yaml(selection))
