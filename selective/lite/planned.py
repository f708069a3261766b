"""Some inputs under one plan, for the lite interpreter.

Each method imports its own modules: together they take longer than most commands.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from selective.core.inputs import Generated
from selective.lite.findings import findings
from selective.lite.resolve.study import Study

if TYPE_CHECKING:
    from selective.audit.report import Report
    from selective.builds.options import BuildOptions
    from selective.builds.result import Built
    from selective.core.findings import Finding
    from selective.gate.artifacts import Artifact
    from selective.gate.lock import Lock
    from selective.gate.options import CheckOptions, Locks
    from selective.gate.report import Failure
    from selective.gate.report import Report as CheckReport
    from selective.lite.building.source.tree import SourceTree
    from selective.system.reporter import Reporter
    from selective.toolchain.targets import Target


@dataclass(frozen=True)
class PlannedLite:
    study: Study
    own_tree: SourceTree | None

    def _for(self, backends: Collection[str] | None) -> Study:
        study = self.study
        return study if backends is None else study.under(replace(study.plan, backends=backends))

    def findings(self, backends: Collection[str] | None = None) -> list[Finding]:
        return findings(self._for(backends))

    def generate(self, folder: Path, reporter: Reporter) -> Generated:
        from selective.lite.generate import write_sources

        selection = write_sources(self.study, self.own_tree, folder, reporter)
        return Generated(selection, f"{len(selection.operators)} operators")

    def build(
        self, targets: Sequence[Target], options: BuildOptions, reporter: Reporter
    ) -> list[Built]:
        from selective.lite.building.request import prepare_request
        from selective.lite.building.verified import build_all
        from selective.lite.package.parts import files_for_packaging

        requests = [
            prepare_request(self._for(target.backends), self.own_tree, target, options, reporter)
            for target in targets
        ]
        return build_all(requests, options, files_for_packaging, reporter)

    def audit(self, *, source_lines: bool) -> Report:
        from selective.audit.graph_lines import with_graph_lines
        from selective.lite.audit.inputs import audit_inputs

        report = audit_inputs(self.study, source_lines=source_lines)
        return with_graph_lines(report, self.study.inputs)

    def lock(self) -> Lock:
        from selective.lite.gate.needs import wanted_by

        return wanted_by(self.study).lock

    def departures(self, locked: Lock, path: Path) -> list[Failure]:
        from selective.lite.gate.check import departures

        return departures(self.study, locked, path)

    def check(self, options: CheckOptions, locks: Locks) -> tuple[CheckReport, list[Artifact]]:
        from selective.lite.gate.check import check_inputs

        return check_inputs(self.study, options, locks)
