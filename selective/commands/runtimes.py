"""What a command asks of a runtime, and the one place that gives it one."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from selective.core.runtimes import EXECUTORCH

if TYPE_CHECKING:
    from selective.audit.report import Report
    from selective.builds.options import BuildOptions
    from selective.builds.result import Built
    from selective.core.findings import Finding
    from selective.core.inputs import Generated, Inputs
    from selective.core.options import SelectionOptions
    from selective.gate.artifacts import Artifact
    from selective.gate.lock import Lock
    from selective.gate.messages import Given, Rules
    from selective.gate.options import CheckOptions, Locks
    from selective.gate.report import Report as CheckReport
    from selective.system.reporter import Reporter
    from selective.toolchain.targets import Target


class Runtime(Protocol):
    def findings(self, inputs: Inputs, options: SelectionOptions) -> list[Finding]:
        """The one list of what is wrong with the inputs, the deny list included.

        `audit` and `check` report it. Before any other method, pass it to `refuse`.
        """

    def generate(
        self, inputs: Inputs, folder: Path, options: SelectionOptions, reporter: Reporter
    ) -> Generated:
        """Writes the files that a build of the user's own consumes."""

    def build(
        self, inputs: Inputs, targets: Sequence[Target], options: BuildOptions, reporter: Reporter
    ) -> list[Built]:
        """A verified build for each target. Nothing is written outside the cache."""

    def audit(self, inputs: Inputs, options: SelectionOptions, *, source_lines: bool) -> Report:
        """Without `source_lines`, models' debug records are not read."""

    def audit_folder(self, folder: Path, models: Inputs | None, *, source_lines: bool) -> Report:
        """A folder that this runtime wrote, and perhaps some of the models that it is for."""

    def lock(self, inputs: Inputs, options: SelectionOptions) -> Lock:
        """What the inputs need, without any sizes."""

    def check(
        self, inputs: Inputs, options: CheckOptions, locks: Locks
    ) -> tuple[CheckReport, list[Artifact]]:
        """Also gives the libraries that were measured."""

    def log_rules(self, given: Given) -> Rules:
        """The messages of its failures, each with what names the cause."""


def runtime_for(name: str, source: str | Path | None = None) -> Runtime:
    """`source` is a PyTorch tree of the user's own."""
    if name == EXECUTORCH:
        from selective.executorch.runtime import ExecuTorchRuntime

        return ExecuTorchRuntime()
    from selective.lite.runtime import LiteRuntime

    return LiteRuntime(Path(source) if source else None)
