"""The lite interpreter as a `Runtime`.

Each method imports its own modules: together they take longer than most commands.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from selective.catalog.release import load_release
from selective.core.inputs import Generated
from selective.core.options import SelectionOptions
from selective.lite.findings import findings
from selective.lite.resolve.modes import chosen_mode

if TYPE_CHECKING:
    from selective.audit.report import Report
    from selective.builds.options import BuildOptions
    from selective.builds.result import Built
    from selective.core.findings import Finding
    from selective.core.inputs import Inputs
    from selective.gate.artifacts import Artifact
    from selective.gate.lock import Lock
    from selective.gate.messages import Given, Rules
    from selective.gate.options import CheckOptions, Locks
    from selective.gate.report import Report as CheckReport
    from selective.system.reporter import Reporter
    from selective.toolchain.targets import Target


class LiteRuntime:
    def __init__(self, source: Path | None = None) -> None:
        self._own_tree = None
        if source:
            from selective.lite.building.source.catalogs import open_source

            self._own_tree = open_source(source)
        self.release = self._own_tree.release if self._own_tree else load_release()

    def findings(self, inputs: Inputs, options: SelectionOptions) -> list[Finding]:
        return findings(inputs, self.release, options)

    def generate(
        self, inputs: Inputs, folder: Path, options: SelectionOptions, reporter: Reporter
    ) -> Generated:
        from selective.lite.generate import write_sources

        selection = write_sources(inputs, self.release, self._own_tree, folder, options, reporter)
        return Generated(selection, f"{len(selection.operators)} operators")

    def build(
        self, inputs: Inputs, targets: Sequence[Target], options: BuildOptions, reporter: Reporter
    ) -> list[Built]:
        from selective.lite.building.plan import prepare_request
        from selective.lite.building.verified import build_all
        from selective.lite.package.parts import files_for_packaging

        requests = [
            prepare_request(inputs, self.release, self._own_tree, target, options, reporter)
            for target in targets
        ]
        return build_all(requests, options, files_for_packaging, reporter)

    def audit(self, inputs: Inputs, options: SelectionOptions, *, source_lines: bool) -> Report:
        from selective.audit.graph_lines import with_graph_lines
        from selective.lite.audit.inputs import audit_inputs

        report = audit_inputs(inputs, self.release, options, source_lines=source_lines)
        return with_graph_lines(report, inputs)

    def audit_folder(self, folder: Path, models: Inputs | None, *, source_lines: bool) -> Report:
        from selective.audit.graph_lines import with_graph_lines
        from selective.lite.audit.build import audit_build

        report = audit_build(folder, self.release, models=models, source_lines=source_lines)
        return with_graph_lines(report, models) if models else report

    def lock(self, inputs: Inputs, options: SelectionOptions) -> Lock:
        from selective.lite.gate.needs import study_inputs

        return study_inputs(inputs, self.release, chosen_mode(options.mode, inputs), options).lock

    def check(
        self, inputs: Inputs, options: CheckOptions, locks: Locks
    ) -> tuple[CheckReport, list[Artifact]]:
        from selective.lite.gate.check import check_inputs

        return check_inputs(inputs, self.release, options, locks)

    def log_rules(self, given: Given) -> Rules:
        from selective.lite.gate.diagnose import log_rules

        return log_rules(self.release, given)
