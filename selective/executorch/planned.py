"""Some inputs under one plan, for ExecuTorch.

Each method imports its own modules: together they take longer than most commands.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from selective.core.errors import InputError
from selective.core.inputs import Generated
from selective.core.project import SAFE
from selective.core.runtimes import EXECUTORCH
from selective.executorch.findings import findings
from selective.executorch.plan import KernelPlan, plan_kernels

if TYPE_CHECKING:
    from selective.audit.report import Report
    from selective.builds.options import BuildOptions
    from selective.builds.result import Built
    from selective.core.findings import Finding
    from selective.core.inputs import Inputs
    from selective.core.plan import Plan
    from selective.gate.artifacts import Artifact
    from selective.gate.lock import Lock
    from selective.gate.options import CheckOptions, Locks
    from selective.gate.report import Failure
    from selective.gate.report import Report as CheckReport
    from selective.system.reporter import Reporter
    from selective.toolchain.targets import Target


@dataclass(frozen=True)
class PlannedKernels:
    inputs: Inputs
    plan: Plan

    @cached_property
    def kernels(self) -> KernelPlan:
        return plan_kernels(self.inputs)

    def findings(self, backends: Collection[str] | None = None) -> list[Finding]:
        return findings(self.inputs, self.kernels, self.plan.deny)

    def generate(self, folder: Path, reporter: Reporter) -> Generated:
        from selective.executorch.generate import write_kernels

        plan = self.kernels
        write_kernels(plan, folder)
        for note in plan.notes:
            reporter.note(note)
        counts = f"kernels: {len(plan.kernels)}, prim operators: {len(plan.prim_operators)}"
        return Generated(plan.selection, f"a registry of {plan.capacity} ({counts})")

    def build(
        self, targets: Sequence[Target], options: BuildOptions, reporter: Reporter
    ) -> list[Built]:
        raise InputError(
            "these inputs are for ExecuTorch, which is compiled by your own build",
            hint="Run `selective gen` with the same inputs and -o DIR. Then, in CMakeLists.txt:\n"
            "  include(DIR/selective_kernels.cmake)\n"
            "  selective_link_kernels(my_app portable_kernels)",
        )

    def audit(self, *, source_lines: bool) -> Report:
        from selective.executorch.audit.report import audit_kernels

        return audit_kernels(self.inputs, self.kernels)

    def lock(self) -> Lock:
        from selective.executorch.gate.needs import lock_of

        self._require_safe_mode()
        return lock_of(self.inputs, self.kernels)

    def departures(self, locked: Lock, path: Path) -> list[Failure]:
        raise InputError(f"the inputs are for {EXECUTORCH}, not for the lite interpreter")

    def check(self, options: CheckOptions, locks: Locks) -> tuple[CheckReport, list[Artifact]]:
        from selective.executorch.gate.check import check_inputs

        self._require_safe_mode()
        return check_inputs(self.inputs, self.kernels, options, locks)

    def _require_safe_mode(self) -> None:
        if self.plan.mode != SAFE:
            raise InputError("ExecuTorch's selections are never traced", hint="Leave out the mode.")
