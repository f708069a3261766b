"""What `gen` put in a folder, so that it can be audited and models can be checked against it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from selective.core.errors import InputError
from selective.core.program import ProgramMethod
from selective.executorch import facts
from selective.executorch.folder import MANIFEST_NAME
from selective.executorch.libraries import Kernel, Offer
from selective.executorch.plan import KernelPlan, selection_of
from selective.executorch.schemas import kernel_schema
from selective.system.text import read_text, reading

FORMAT_VERSION = 1
WRITE_AGAIN = "Write the folder again with `selective gen`."


def render_manifest(plan: KernelPlan, files: Mapping[str, str]) -> str:
    from importlib.metadata import version

    def method(each: ProgramMethod) -> dict[str, object]:
        keys = {name: sorted(keys) for name, keys in each.kernel_keys.items()}
        return {"name": each.name, "operators": keys, "delegates": each.delegates}

    data = {
        "format_version": FORMAT_VERSION,
        "executorch_version": facts.VERSION,
        "selective_version": version("selective"),
        "capacity": plan.capacity,
        "libraries": plan.offer.libraries,
        "inputs": {name: list(map(method, methods)) for name, methods in plan.inputs.items()},
        "kernels": [kernel._asdict() for kernel in plan.kernels],
        "prim_operators": plan.prim_operators,
        "switches": plan.switches,
        "notes": plan.notes,
        "on_offer": sorted(plan.offer.kernels),
        "sha256": {name: _digest(text) for name, text in sorted(files.items())},
    }
    return json.dumps(data, indent=1) + "\n"


def read_plan(folder: Path) -> tuple[KernelPlan, list[str]]:
    """The folder's plan, and the generated files that have since been changed or removed.

    The plan's offer names every operator that was on offer, but has only the registered kernels.
    """
    path = folder / MANIFEST_NAME
    with reading(path):
        try:
            data = json.loads(read_text(path))
            if data["format_version"] != FORMAT_VERSION:
                message = f"is not of version {FORMAT_VERSION}, which this release reads"
                raise InputError(message, where=str(path), hint="Upgrade selective.")
            changed = [
                name
                for name, digest in data["sha256"].items()
                if not (file := folder / Path(name).name).is_file()
                or _digest(read_text(file)) != digest
            ]
            return _plan(data), changed
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
            raise InputError("is damaged", where=str(path), hint=WRITE_AGAIN) from None


def _plan(data: Any) -> KernelPlan:
    def method(each: Any) -> ProgramMethod:
        keys = {name: frozenset(map(str, keys)) for name, keys in each["operators"].items()}
        return ProgramMethod(str(each["name"]), keys, tuple(map(str, each["delegates"])))

    inputs = {name: tuple(map(method, methods)) for name, methods in data["inputs"].items()}
    selection = selection_of(inputs)
    kernels = tuple(Kernel(**kernel) for kernel in data["kernels"])
    prims = tuple(data["prim_operators"])
    if selection.operators.keys() != {*prims, *(kernel.operator for kernel in kernels)}:
        raise ValueError("the kernels are not the inputs'")
    offered: dict[str, tuple[Kernel, ...]] = dict.fromkeys(data["on_offer"], ())
    for kernel in kernels:
        if kernel.symbol:
            kernel_schema(kernel.schema)
        offered[kernel.operator] += (kernel,)
    return KernelPlan(
        offer=Offer(tuple(map(str, data["libraries"])), offered, {}),
        inputs=inputs,
        selection=selection,
        kernels=kernels,
        prim_operators=prims,
        missing={},
        switches={name: tuple(map(str, dtypes)) for name, dtypes in data["switches"].items()},
        notes=tuple(map(str, data["notes"])),
    )


def _digest(text: str) -> str:
    """Of the text, so that a checkout with other line ends agrees."""
    return hashlib.sha256(text.encode()).hexdigest()
