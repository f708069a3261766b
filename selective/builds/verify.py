"""The proof that a library runs its models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from selective.builds.run import run_call
from selective.builds.tolerance import Tolerance, compare, tolerance_for
from selective.core.errors import VerificationError
from selective.core.inputs import Inputs
from selective.read.samples import Call
from selective.toolchain.machines import Machine

_KEPT = "The output folder was left as it was."


@dataclass(frozen=True)
class Check:
    """One sample that ran, or one model that was only loaded."""

    model: str
    sample: str | None
    method: str | None
    largest_difference: float | None
    """From the expected outputs. None when the sample has none."""


def verify(
    build: Path,
    inputs: Inputs,
    calls: Mapping[str, Sequence[Call]],
    asked: Tolerance,
    machine: Machine | None = None,
) -> list[Check]:
    """Raises one `VerificationError` that lists every failure."""
    checks, failures, hint = [], [], _KEPT
    for source in inputs.sources:
        tolerance = tolerance_for(source, inputs.project, asked)
        for call in calls[source.name]:
            assert source.model
            try:
                outputs = run_call(build, source.model.file, call, machine=machine)
            except VerificationError as error:
                failures.append(f"{source.name}: {error.message}")
                continue
            largest = None
            if call.expected is not None:
                problems, largest = compare(outputs, call.expected, tolerance, call.floats)
                failures += [f"{source.name}: {call.label}: {problem}" for problem in problems]
                if problems:
                    hint = (
                        f"A model in the project file can have its own `rtol` and `atol`. {_KEPT}"
                    )
            checks.append(Check(source.name, call.method and call.label, call.method, largest))
    if failures:
        raise VerificationError("\n".join(["verification failed", *failures]), hint=hint)
    return checks
