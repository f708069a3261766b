"""`save_model`: from a PyTorch module to a `.ptl` and its sample. Only calling it imports torch."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from selective.compiler.pipeline import CompileOptions
from selective.core.compiled import lines_beside
from selective.core.errors import InputError, ToolError
from selective.export.narrow.report import WeightsReport
from selective.export.samples import Exchange, sample_file
from selective.system.files import write_together
from selective.system.kinds import (
    COMPILED_MODEL,
    SAVED_MODEL,
    SAVED_SAMPLE,
    SOURCE_LINES,
)
from selective.system.ownership import require_replaceable

if TYPE_CHECKING:
    import torch

    from selective.export.reference import Reference
    from selective.export.search import Candidate


_NO_CACHE = (
    "it has no cache, so each call computes all of its tokens again. To generate text, save it with"
    " selective.save_generator."
)


class ExportWarning(UserWarning):
    """The saved model does not do all that the module does. Its answers are still right."""


@dataclass(frozen=True)
class SavedMethod:
    sample: Path
    inputs: tuple[str, ...]
    """The arguments to pass, in order."""
    outputs: tuple[str, ...]
    """Where each output was in the module's result, such as `logits`. A lone one has no name."""
    constants: tuple[str, ...]
    """The arguments that are fixed at the example's values."""
    left_out: tuple[str, ...]
    """The parts of the module's result that cannot be returned, such as a cache object."""
    probes: int
    """On how many inputs besides the example it was compared with the module."""


@dataclass(frozen=True)
class SavedModel:
    path: Path
    way: str
    """`exporting`, `scripting` or `tracing`."""
    methods: Mapping[str, SavedMethod]
    assumptions: tuple[str, ...]
    """The `file:line` of each place where a trace checks that an input goes the example's way."""
    warnings: tuple[str, ...]
    weights: WeightsReport | None = None
    """Their size, the error that they cause, and the layers that were left wider."""

    @property
    def is_traced(self) -> bool:
        return self.way == "tracing"

    @property
    def sample(self) -> Path:
        return self.methods["forward"].sample

    @property
    def inputs(self) -> tuple[str, ...]:
        """The arguments of `forward`, in order."""
        return self.methods["forward"].inputs


def save_model(
    module: torch.nn.Module | torch.export.ExportedProgram,
    example_inputs: Any,
    path: str | os.PathLike[str],
    *,
    methods: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
    portable: bool = False,
    lock: str | os.PathLike[str] | None = None,
    weights: str | None = None,
    examples: Iterable[Any] = (),
    max_error: float | None = None,
) -> SavedModel:
    """Exports and compiles `module`, and writes `NAME.ptl`, `NAME.lines.json` and `NAME.npz`.

    `example_inputs` is one tensor, a tuple or list of arguments, or a mapping of keyword arguments.
    `methods` gives example inputs for each method to keep besides `forward`, whose sample is
    `NAME.METHOD.npz`. Every size that can vary does, unless `dynamic_shapes` says which, as for
    `torch.export.export`. The module is saved in evaluation mode, and is left as it came.

    `weights` is `float16`, `int8` or `int4`. The layers that this harms most are left wider, as
    measured on the example and on `examples`, which are further inputs of `forward`. The outputs
    may then be off by `max_error` of their norm.

    The saved model gives the module's answer or an error. Raises `InputError`, and writes nothing,
    if there is no such model. Warns with `ExportWarning` of inputs that only the module takes. It
    replaces only files that it wrote itself.
    """
    try:
        import torch
    except ImportError as error:
        message = f"save_model needs PyTorch: {error}"
        raise ToolError(message, hint="Install it: pip install 'selective[torch]'") from error
    from selective.export.methods import bind_all
    from selective.export.narrow.saving import narrow_request, search_narrow
    from selective.export.reference import observe, run_of_examples
    from selective.export.search import search
    from selective.lite.gate.within_lock import lite_lock

    path = Path(path)
    if path.suffix != ".ptl":
        raise InputError("the name of a saved model must end in .ptl", where=str(path))
    if "forward" in (methods or {}):
        raise InputError("methods has forward, whose inputs are example_inputs")
    _require_replaceable(path, methods or ())
    lock = None if lock is None else Path(lock)
    if lock:
        lite_lock(lock)
    options = CompileOptions(custom_operators=True, portable=portable, lock=lock)
    with TemporaryDirectory() as scratch:
        with (
            torch.inference_mode(False),
            torch.no_grad(),
            torch.random.fork_rng(devices=[]),
            warnings.catch_warnings(),
        ):
            # Attempts that are given up, and inputs that the user never gave, make much noise.
            warnings.simplefilter("ignore")
            callable_, bound = bind_all(module, example_inputs, methods or {})
            request = narrow_request(callable_, weights, examples, max_error)
            subject = observe(callable_, bound)
            if request:
                found, report = search_narrow(
                    subject, dynamic_shapes, options, Path(scratch), request
                )
            else:
                found, report = search(subject, dynamic_shapes, options, Path(scratch)), None
            run = run_of_examples(subject)
        saved = {each.method.name: _record(each, found, path) for each in subject.references}
        notes = [note for each in subject.references for note in _notes(each, found)]
        if getattr(module, "can_generate", bool)():
            notes.append(_NO_CACHE)
        # Before writing, so that nothing is written where warnings are errors.
        for note in notes:
            warnings.warn(f"{path.name}: {note}", ExportWarning, stacklevel=2)
        samples = {saved[r.method.name].sample: _sample(r, found, run) for r in subject.references}
        write_together({path: found.path, lines_beside(path): lines_beside(found.path), **samples})
    return SavedModel(
        path, found.conversion.way, saved, found.conversion.assumptions, tuple(notes), report
    )


def _sample_path(model: Path, method: str) -> Path:
    return model.with_suffix(".npz" if method == "forward" else f".{method}.npz")


def _require_replaceable(model: Path, methods: Iterable[str]) -> None:
    # What an earlier release saved is like any frozen model, but for the sample beside it.
    has_sample = SAVED_SAMPLE.holds(_sample_path(model, "forward"))
    require_replaceable(model, COMPILED_MODEL | SAVED_MODEL if has_sample else COMPILED_MODEL)
    require_replaceable(lines_beside(model), SOURCE_LINES)
    for name in ("forward", *methods):
        require_replaceable(_sample_path(model, name), SAVED_SAMPLE)


def _record(reference: Reference, found: Candidate, path: Path) -> SavedMethod:
    method = reference.method
    return SavedMethod(
        sample=_sample_path(path, method.name),
        inputs=tuple(found.conversion.arguments(method, method.example)),
        outputs=tuple(reference.outputs),
        constants=tuple(found.conversion.fixed(method)),
        left_out=tuple(reference.objects),
        probes=len(reference.probes) - 1,
    )


def _sample(
    reference: Reference, found: Candidate, run: Sequence[tuple[str, Sequence[np.ndarray]]]
) -> bytes:
    """That of `forward` is the `run`, if there is one."""
    name = reference.method.name
    if name in found.samples:
        return sample_file(found.samples[name], name)
    if name != "forward" or not run:
        run = [(name, [] if reference.is_random else list(reference.outputs.values()))]
    return sample_file([Exchange(each, found.inputs[each], outputs) for each, outputs in run], name)


def _notes(reference: Reference, found: Candidate) -> Iterator[str]:
    name, example = reference.method.name, reference.method.example
    if refusals := [each for each in found.refusals if each.method is reference.method]:
        listed = "".join(f"\n  with {each.probe.label}: {each.cause}" for each in refusals[:3])
        if found.obstacle:
            listed += f"\nScripting might keep them, but fails: {found.obstacle}"
        yield (
            f"{name} gives an error for {len(refusals)} of {len(reference.probes) - 1} other inputs"
            f" that the module takes.{listed}"
        )
    for key in found.conversion.fixed(reference.method):
        if not isinstance(example[key], bool | None):
            yield f"in {name}, {key} is fixed at {example[key]!r}. Pass it as a tensor to vary it."
    for key, value in reference.objects.items():
        if not any(kind.__name__.endswith("Cache") for kind in type(value).__mro__):
            yield f"{name} cannot return {key}, a {type(value).__name__}, so that is left out."
    if reference.is_random:
        yield f"{name} gives random results, so its sample has no expected outputs."
