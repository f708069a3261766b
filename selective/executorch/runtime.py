"""ExecuTorch as a `Runtime`.

Each method imports its own modules: together they take longer than most commands.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from selective.core.errors import InputError
from selective.core.inputs import Generated
from selective.executorch.findings import findings
from selective.executorch.plan import KernelPlan, plan_kernels

if TYPE_CHECKING:
    from selective.audit.report import Report
    from selective.builds.options import BuildOptions
    from selective.builds.result import Built
    from selective.core.findings import Finding
    from selective.core.inputs import Inputs
    from selective.core.options import SelectionOptions
    from selective.gate.artifacts import Artifact
    from selective.gate.lock import Lock
    from selective.gate.messages import Given, Rules
    from selective.gate.options import CheckOptions, Locks
    from selective.gate.report import Report as CheckReport
    from selective.system.reporter import Reporter
    from selective.toolchain.targets import Target


class ExecuTorchRuntime:
    def __init__(self) -> None:
        self._planned: tuple[Inputs, KernelPlan] | None = None

    def plan(self, inputs: Inputs) -> KernelPlan:
        """Made once for a command, since it reads the kernel libraries."""
        if not self._planned or self._planned[0] is not inputs:
            self._planned = inputs, plan_kernels(inputs)
        return self._planned[1]

    def findings(self, inputs: Inputs, options: SelectionOptions) -> list[Finding]:
        return findings(inputs, self.plan(inputs), options.deny)

    def generate(
        self, inputs: Inputs, folder: Path, options: SelectionOptions, reporter: Reporter
    ) -> Generated:
        from selective.executorch.generate import write_kernels

        plan = self.plan(inputs)
        write_kernels(plan, folder)
        for note in plan.notes:
            reporter.note(note)
        counts = f"kernels: {len(plan.kernels)}, prim operators: {len(plan.prim_operators)}"
        return Generated(plan.selection, f"a registry of {plan.capacity} ({counts})")

    def build(
        self, inputs: Inputs, targets: Sequence[Target], options: BuildOptions, reporter: Reporter
    ) -> list[Built]:
        raise InputError(
            "these inputs are for ExecuTorch, which is compiled by your own build",
            hint="Run `selective gen` with the same inputs and -o DIR. Then, in CMakeLists.txt:\n"
            "  include(DIR/selective_kernels.cmake)\n"
            "  selective_link_kernels(my_app portable_kernels)",
        )

    def audit(self, inputs: Inputs, options: SelectionOptions, *, source_lines: bool) -> Report:
        from selective.executorch.audit.report import audit_kernels

        return audit_kernels(inputs)

    def audit_folder(self, folder: Path, models: Inputs | None, *, source_lines: bool) -> Report:
        from selective.executorch.audit.report import audit_folder

        return audit_folder(folder)

    def lock(self, inputs: Inputs, options: SelectionOptions) -> Lock:
        from selective.executorch.gate.needs import lock_of, require_safe_mode

        require_safe_mode(inputs, options.mode)
        return lock_of(inputs, self.plan(inputs))

    def check(
        self, inputs: Inputs, options: CheckOptions, locks: Locks
    ) -> tuple[CheckReport, list[Artifact]]:
        from selective.executorch.gate.check import check_inputs

        return check_inputs(inputs, options, locks)

    def log_rules(self, given: Given) -> Rules:
        from selective.executorch.gate.diagnose import log_rules

        return log_rules(given)
