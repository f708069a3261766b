"""The files behind a folder or an `@list-file`."""

from __future__ import annotations

import os
import re
from pathlib import Path

from selective.core.names import OPERATOR_NAME
from selective.core.values import BadValueError, describe, text_at
from selective.read.graph_formats import graph_text_format
from selective.read.lists.operator_file import OPERATOR_FILE_KEYS
from selective.read.models import is_model_file
from selective.system.kinds import REPORT, SOURCE_LINES
from selective.system.text import content_lines, decode, missing_file_hint, read_text, reading

_MODEL_SUFFIXES = (".pt2", ".ptl", ".ff", ".pte", ".bpte")
_DATA_SUFFIXES = (".yaml", ".yml", ".json")
_PROSE_SUFFIXES = (".md", ".rst")
# Our own outputs, which would feed an old selection back in, and virtual environments.
_FOREIGN_FOLDER_MARKS = {
    "selected_mobile_ops.h",
    "selected_op_variants.h",
    "manifest.json",
    "pyvenv.cfg",
}
# Samples, files of lines, and the weights that ExecuTorch can keep beside a program.
_COMPANION_SUFFIXES = (".npz", ".lines.json", ".ptd")

_KEYS = "|".join(key for key in OPERATOR_FILE_KEYS if key not in ("model", "debug_info"))
_SIGN = rf"\b(?:{OPERATOR_NAME}|(?:{_KEYS})[\"']?\s*:)"
_ANYWHERE = re.compile(_SIGN)
_AT_START = re.compile(rf"""(?:[-\s\[({{"']*|set\(\w+[\s"]*|[\w:]+="?){_SIGN}|---|set\(\w+$""")
_KERNEL_ENTRY = re.compile(r"^ ?- +(?:op: *[\w.]+\s*$|func: *[\w.]+\()", re.MULTILINE)
_PROJECT_KEY = re.compile(r"""^[\s{]{0,8}["']?(version|models)["']?:""", re.MULTILINE)


def files_in_folder(folder: Path) -> tuple[list[Path], list[Path]]:
    """The inputs at any depth, and what was passed over. Both are sorted."""
    found, skipped = [], []
    with reading(folder):
        for parent, folders, files in os.walk(folder, onerror=_raise):
            if parent != str(folder) and _is_foreign(files):
                skipped.append(Path(parent))
                folders.clear()
                continue
            folders[:] = [name for name in folders if not name.startswith((".", "__"))]
            # The walk does not follow links to folders, which could form a loop.
            skipped += [path for name in folders if (path := Path(parent, name)).is_symlink()]
            for path in (Path(parent, name) for name in files if not name.startswith(".")):
                if _is_meant_as_input(path):
                    found.append(path)
                elif not path.name.endswith(_COMPANION_SUFFIXES):
                    skipped.append(path)
    return sorted(found), sorted(skipped)


def models_in_folder(folder: Path) -> list[Path]:
    """The files that are named as models, at any depth."""
    return [path for path in files_in_folder(folder)[0] if path.suffix.lower() in _MODEL_SUFFIXES]


def files_in_list(list_file: Path) -> list[Path]:
    """One path a line, or several separated by spaces, as `gen_oplist.py` takes them."""
    paths = []
    with reading(list_file):
        for number, line in content_lines(read_text(list_file)):
            whole = _locate(line, list_file)
            for word in [line] if whole else line.split():
                if not (path := _locate(word, list_file)):
                    message = f"{describe(word)} does not exist"
                    raise BadValueError(text_at("", number), message, missing_file_hint(Path(word)))
                paths.append(path)
        if not paths:
            raise BadValueError(text_at("", 1), "names no files", "List one input a line.")
    return paths


def _locate(text: str, list_file: Path) -> Path | None:
    """From the current folder, as in PyTorch, or else from the list's own folder."""
    for spelling in (text, text.strip("\"'").replace("\\", "/")):
        for path in (Path(spelling), list_file.parent / spelling):
            # Unlike Path.exists, this is false for a line too long to be a path.
            if spelling and os.path.exists(path):  # noqa: PTH110
                return path
    return None


def _is_foreign(files: list[str]) -> bool:
    marks = _FOREIGN_FOLDER_MARKS.intersection(files)
    # Other tools write a manifest.json too, perhaps beside a model.
    return bool(marks - {"manifest.json"} or (marks and "selected_operators.yaml" in files))


def _is_meant_as_input(path: Path) -> bool:
    """Errs towards yes: a damaged input must be reported, not silently left out."""
    suffix = path.suffix.lower()
    if suffix in _MODEL_SUFFIXES or (suffix in _DATA_SUFFIXES and not path.exists()):
        return True
    if suffix in (*_PROSE_SUFFIXES, ".ptd") or not path.is_file():
        return False
    if is_model_file(path):
        return True
    if REPORT.holds(path) or SOURCE_LINES.holds(path):
        return False
    with path.open("rb") as file:
        head = decode(file.read(2**16))
    if graph_text_format(head):
        return True
    _, first = next(content_lines(head), (1, ""))
    if suffix in _DATA_SUFFIXES:
        is_project = len(set(_PROJECT_KEY.findall(head))) == 2
        return not first or is_project or any(s.search(head) for s in (_ANYWHERE, _KERNEL_ENTRY))
    return bool(_AT_START.match(first) and _ANYWHERE.search(head))


def _raise(error: OSError) -> None:
    raise error
