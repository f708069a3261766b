"""Running a model's samples on a build, and judging the outputs."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from selective.builds.folder import BuildFolder
from selective.builds.manifest import ModelRecord
from selective.builds.provenance import machine_for_build
from selective.builds.run import run_call
from selective.builds.tolerance import Tolerance, compare
from selective.core.errors import ToolError, VerificationError
from selective.core.model import Model
from selective.read.ptl.weights import read_weights
from selective.read.samples import Call


@dataclass
class Outcome:
    no_machine: str | None = None
    """Why nothing here runs the build's target."""
    broken: str | None = None
    """Why its runner did not start, though something here could run it."""
    problems: list[str] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)
    has_old_samples: bool = False
    """Whether a sample that differs was saved for the build's weights, and the model has others."""


def run_samples(
    build: BuildFolder,
    model: Model,
    calls: Sequence[Call],
    tolerance: Tolerance,
    records: Collection[ModelRecord],
) -> Outcome:
    """`records` are those of the build's models that have the same graph."""
    try:
        machine = machine_for_build(build.path)
    except ToolError as error:
        return Outcome(no_machine=error.message)
    if not build.runner.is_file():
        return Outcome(broken=f"{build.runner} is missing")
    # What the build was verified with, where the project file does not say.
    tolerance = tolerance.over(*(Tolerance(each.rtol, each.atol) for each in records))
    outcome = Outcome()
    for call in calls:
        try:
            outputs = run_call(build.path, model.file, call, machine=machine)
        except ToolError as error:
            outcome.broken = ": ".join(filter(None, (error.where, error.message)))
            break
        except VerificationError as error:
            outcome.problems.append(error.message)
            continue
        if call.expected and (wrong := compare(outputs, call.expected, tolerance, call.floats)[0]):
            outcome.mismatches += (f"{call.label}: {each}" for each in wrong)
            outcome.has_old_samples |= _is_of_other_weights(model, call, records)
    return outcome


def _is_of_other_weights(model: Model, call: Call, records: Collection[ModelRecord]) -> bool:
    weights = {each.weights for each in records if call.outputs_digest in each.outputs}
    return bool(weights) and read_weights(model).digest not in weights
