"""ExecuTorch as a `Runtime`.

Each method imports its own modules: together they take longer than most commands.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from selective.executorch.folder import is_generated_folder

if TYPE_CHECKING:
    from selective.audit.report import Report
    from selective.core.inputs import Inputs
    from selective.core.plan import Plan
    from selective.executorch.planned import PlannedKernels
    from selective.gate.messages import Given, Rules
    from selective.read.inputs import InputFiles


class ExecuTorchRuntime:
    def planned(self, inputs: Inputs, plan: Plan) -> PlannedKernels:
        from selective.executorch.planned import PlannedKernels

        return PlannedKernels(inputs, plan)

    def wrote(self, folder: str | Path) -> bool:
        return is_generated_folder(folder)

    def audit_folder(self, folder: Path, models: Inputs | None, *, source_lines: bool) -> Report:
        from selective.executorch.audit.report import audit_folder

        return audit_folder(folder)

    def log_rules(self, given: Given) -> Rules:
        from selective.executorch.gate.diagnose import log_rules

        return log_rules(given)

    def interpret(
        self, files: InputFiles, kernels: Sequence[str | Path], *, was_asked: bool
    ) -> None:
        """Gives the operator files and graphs among the inputs their kernels' names and keys."""
        from selective.executorch.interpret import interpret

        interpret(files, kernels, was_asked=was_asked)
