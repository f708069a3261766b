"""The deny list, against the inputs and against finished builds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from selective.core.deny import denying_pattern
from selective.core.findings import ALLOW, DENIED, ERROR, Finding
from selective.gate.deny import report_denials
from selective.gate.report import Failure, Report
from selective.lite.findings.deny import denied_in
from selective.lite.resolve.demand import reached_by_kernels
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.study import Study

_SPARED = " A trace may leave it out: give --build DIR to check what a build holds."


def check_deny_list(
    study: Study,
    found: Sequence[Finding],
    builds: Mapping[Path, Resolution],
    patterns: Sequence[str],
    report: Report,
) -> None:
    """Without a build to settle it, a warning fails too if a kernel can call the operator."""
    demand, failures = study.demand, dict[str, Failure]()

    def fail(finding: Finding, where: str, hint: str = ALLOW) -> None:
        name = finding.subject
        message = f"{where}, and {denying_pattern(name, patterns)} forbids it"
        failures.setdefault(name, Failure("denied", name, message, finding.chain, hint))

    in_doubt = () if builds else reached_by_kernels(demand, study.release.catalog).operators
    for finding in (each for each in found if each.code == DENIED):
        if finding.subject in demand.asked.operators:
            fail(finding, "the inputs need it")
        elif finding.severity == ERROR:
            fail(finding, "the inputs can reach it")
        elif finding.subject in in_doubt:
            fail(finding, "the inputs can reach it", ALLOW + _SPARED)
    for path, held in builds.items():
        for finding in denied_in(held, patterns):
            fail(finding, f"{path} holds it")
    report_denials(failures, found, report)
