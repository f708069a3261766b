"""What a command asks of a runtime, and the one place that gives it one."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from selective.core.runtimes import EXECUTORCH

if TYPE_CHECKING:
    from selective.audit.report import Report
    from selective.builds.options import BuildOptions
    from selective.builds.result import Built
    from selective.core.findings import Finding
    from selective.core.inputs import Generated, Inputs
    from selective.core.plan import Plan
    from selective.executorch.runtime import ExecuTorchRuntime
    from selective.gate.artifacts import Artifact
    from selective.gate.lock import Lock
    from selective.gate.messages import Given, Rules
    from selective.gate.options import CheckOptions, Locks
    from selective.gate.report import Failure
    from selective.gate.report import Report as CheckReport
    from selective.lite.runtime import LiteRuntime
    from selective.system.reporter import Reporter
    from selective.toolchain.targets import Target


class Planned(Protocol):
    """Some inputs under one plan. They are studied once, whatever a command goes on to ask."""

    def findings(self, backends: Collection[str] | None = None) -> list[Finding]:
        """The one list of what is wrong with the inputs, the deny list included.

        `audit` and `check` report it. Before any other method, pass it to `refuse`.
        """

    def generate(self, folder: Path, reporter: Reporter) -> Generated:
        """Writes the files that a build of the user's own consumes."""

    def build(
        self, targets: Sequence[Target], options: BuildOptions, reporter: Reporter
    ) -> list[Built]:
        """A verified build for each target. Nothing is written outside the cache."""

    def audit(self, *, source_lines: bool) -> Report:
        """Without `source_lines`, models' debug records are not read."""

    def lock(self) -> Lock:
        """What the inputs need, without any sizes."""

    def departures(self, locked: Lock, path: Path) -> list[Failure]:
        """How a build of the inputs would differ from the locked runtime."""

    def check(self, options: CheckOptions, locks: Locks) -> tuple[CheckReport, list[Artifact]]:
        """Also gives the libraries that were measured."""


class Runtime(Protocol):
    def planned(self, inputs: Inputs, plan: Plan) -> Planned: ...

    def wrote(self, folder: str | Path) -> bool:
        """Whether it is a folder that `audit_folder` takes."""

    def audit_folder(self, folder: Path, models: Inputs | None, *, source_lines: bool) -> Report:
        """`models` are some of those that the folder is for."""

    def log_rules(self, given: Given) -> Rules:
        """The messages of its failures, each with what names the cause."""


def runtime_for(name: str, source: str | Path | None = None) -> Runtime:
    """`source` is a PyTorch tree of the user's own."""
    return executorch() if name == EXECUTORCH else lite(source)


def lite(source: str | Path | None = None) -> LiteRuntime:
    """For what only this runtime has: sources, a cache of objects, and packages."""
    from selective.lite.runtime import LiteRuntime

    return LiteRuntime(Path(source) if source else None)


def executorch() -> ExecuTorchRuntime:
    """For what only this runtime has: kernel keys and kernel libraries."""
    from selective.executorch.runtime import ExecuTorchRuntime

    return ExecuTorchRuntime()
