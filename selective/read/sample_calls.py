"""The arrays of a sample's file, call by call."""

from __future__ import annotations

import re
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selective.core.errors import InputError

METHOD = "method"
_LATER = re.compile(r"call_([1-9]\d{0,8})\.(.+)", re.DOTALL)
_NAMING = "Name the arrays of later calls call_1.method, call_1.input_0, call_2.method, ..."


class StoredCall(NamedTuple):
    where: str
    method: str | None
    """None for the method that the sample is given for."""
    arrays: dict[str, np.ndarray]


def prefix_of(place: int) -> str:
    """The first call's arrays have none."""
    return f"call_{place}." if place else ""


def stored_calls(path: Path) -> list[StoredCall]:
    groups: dict[int, dict[str, np.ndarray]] = {0: {}}
    for name, array in _load(path).items():
        place, own = (int(m[1]), m[2]) if (m := _LATER.fullmatch(name)) else (0, name)
        groups.setdefault(place, {})[own] = array
    calls = []
    for place in range(len(groups)):
        arrays = groups.get(place, {})
        method, name = arrays.pop(METHOD, None), f"{prefix_of(place)}{METHOD}"
        if place and method is None:
            raise InputError(f"has later calls but no {name}", where=str(path), hint=_NAMING)
        if method is not None and (method.ndim or method.dtype.kind != "U"):
            raise InputError(f"{name} must be the name of a method", where=str(path), hint=_NAMING)
        where = f"{path}, call_{place}" if place else str(path)
        calls.append(StoredCall(where, None if method is None else method.item(), arrays))
    return calls


def _load(path: Path) -> dict[str, np.ndarray]:
    hint = "Write it with numpy.savez, from arrays of numbers or text."
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return {name: np.asarray(archive[name]) for name in archive.files}
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}", where=str(path)) from error
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        message = f"is not a usable .npz file: {error}"
        raise InputError(message, where=str(path), hint=hint) from error
