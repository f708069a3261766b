"""A cause of a failure on a device, and how a list of them is shown."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from selective.core.printing import defused_in_quotes
from selective.gate.writers import plain

FORMAT_VERSION = 1
CAUSES = {
    "operator": "operator not selected",
    "dtype": "dtype not selected",
    "class": "class not registered",
    "library": "operator in another library",
    "linker": "registrations dropped by the linker",
    "cuda": "CUDA tensors in the model",
    "bytecode": "bytecode too new",
    "full-jit": "full-JIT model on the lite runtime",
    "old-bytecode": "bytecode too old",
    "device": "tensors on another device in the model",
    "part": "optional part left out",
    "feature": "build feature not selected",
    "no-kernel": "no such operator or kernel in this runtime",
    "stale": "the app has another build of the runtime",
    "delegate": "delegate not linked",
    "duplicate": "kernel registered twice",
    "capacity": "kernel registry too small",
    "cut": "left out by a cut",
    "method": "method left out",
    "no-method": "no such method in the model",
    "configuration": "configured out of the runtime",
    "gradient": "gradients in the model",
    "newer-model": "model from a newer PyTorch than the runtime",
    "older-model": "model from an older PyTorch than the runtime",
    "chosen-device": "another device chosen by the app",
    "input": "input that the model does not take",
    "place": "where the model failed",
    "result": "result that the app misreads, or cannot read",
    "usage": "wrong call to the runtime",
    "memory": "out of memory",
    "package": "Java package without its runtime",
    "dim-order": "dim order that a kernel does not take",
    "checkpoint": "a checkpoint in place of a model",
    "file": "model file missing, damaged or of another kind",
    "error-code": "ExecuTorch error",
}


@dataclass(frozen=True)
class Diagnosis:
    cause: str
    """One of the keys of `CAUSES`."""
    names: tuple[str, ...]
    """The operators, classes, dtypes or versions that the message names."""
    fix: str
    doubt: str | None = None
    """What else gives the same message, and how to tell. None if nothing does."""
    add_to: str | None = None
    add: tuple[str, ...] = ()
    """Lines of YAML. Empty unless adding them helps."""
    line: int = 0
    """Where the log first shows it."""
    yields_to: tuple[str, ...] = field(default=(), repr=False)
    """It comes from a vague message, and is dropped if another names one of these causes."""


def render_diagnoses(diagnoses: Sequence[Diagnosis], log_name: str) -> str:
    return "\n".join(_block(each, log_name) for each in diagnoses)


def _block(diagnosis: Diagnosis, log_name: str) -> str:
    title = "probably " * bool(diagnosis.doubt) + CAUSES[diagnosis.cause]
    names = f": {', '.join(diagnosis.names)}" if diagnosis.names else ""
    lines = [f"{log_name}:{diagnosis.line}: {title}{names}", f"  {diagnosis.fix}"]
    if diagnosis.doubt:
        lines.append(f"  {diagnosis.doubt}")
    if diagnosis.add:
        lines += [f"  Add to {diagnosis.add_to}:", *(f"    {line}" for line in diagnosis.add)]
    return "".join(f"{plain(line)}\n" for line in lines)


def render_json(diagnoses: Sequence[Diagnosis]) -> str:
    listed = [{"title": CAUSES[each.cause], **asdict(each)} for each in diagnoses]
    for each in listed:
        del each["yields_to"]
    text = json.dumps({"format_version": FORMAT_VERSION, "diagnoses": listed}, indent=1)
    return defused_in_quotes(text) + "\n"
