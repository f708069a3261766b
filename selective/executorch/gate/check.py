"""`selective check` for ExecuTorch."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from selective.core.deny import denying_pattern
from selective.core.errors import first_few
from selective.core.findings import DENIED, TRAINING, cautions, faults
from selective.core.inputs import Inputs
from selective.executorch import facts
from selective.executorch.findings import NO_KERNEL, denied_in, findings
from selective.executorch.folder import is_generated_folder
from selective.executorch.gate.builds import held_plan, is_selection
from selective.executorch.gate.libraries import changed_libraries, locked_offer
from selective.executorch.gate.needs import (
    lacking_delegates,
    lacking_operators,
    lacking_variants,
    lock_of,
    plan_of,
)
from selective.executorch.manifest import WRITE_AGAIN
from selective.executorch.plan import KernelPlan
from selective.gate.against_lock import RELOCK, changed_settings, unused_note
from selective.gate.artifacts import Artifact, open_artifact
from selective.gate.budgets import UNBUILT, Size, check_measured_growth, check_size
from selective.gate.deny import report_denials
from selective.gate.lock import Lock
from selective.gate.options import CheckOptions, Locks
from selective.gate.report import Failure, Report

_GEN_AGAIN = "Give this input to `selective gen` too, and ship a new runtime with it."


def check_inputs(
    inputs: Inputs, plan: KernelPlan, options: CheckOptions, locks: Locks
) -> tuple[Report, list[Artifact]]:
    selections = list(filter(is_selection, options.builds))
    builds = [open_artifact(each) for each in options.builds if each not in selections]
    report = Report(is_covered=bool(locks.locked or selections))
    check = KernelCheck(inputs, plan, options.deny, report)
    if locks.locked:
        check.against_lock(locks.locked, locks.path)
    for selection in selections:
        check.against_selection(selection)
    check.against_libraries()
    if options.deny:
        check.against_deny_list()
    for build in builds:
        report.failures += build.faults()
        if options.max_size:
            check_size(Size(str(build.library.path), build.library.size), options.max_size, report)
    if options.max_growth and locks.baseline:
        check_measured_growth(builds, locks.baseline, options.max_growth, report)
    if (options.max_size or options.max_growth) and not builds:
        message = "ExecuTorch's size is not estimated, so the budget cannot be checked"
        hint = "Give the linked library with --build."
        report.failures.append(Failure("unproven", UNBUILT, message, hint=hint))
    return report, builds


class KernelCheck:
    """Each method adds its findings to the report."""

    def __init__(
        self, inputs: Inputs, plan: KernelPlan, deny: Sequence[str], report: Report
    ) -> None:
        self._inputs = inputs
        self._report = report
        self._deny = deny
        self._plan = plan
        self._findings = findings(inputs, self._plan, deny)
        report.warnings += cautions(self._findings)
        self._files = {s.name: s.program.path for s in inputs.sources if s.program}
        report.failures += (
            Failure("unsupported", f.where, f.message, hint=f.fix, file=self._files.get(f.where))
            for f in self._findings
            if f.code == TRAINING
        )
        self._held: list[tuple[str, KernelPlan]] = []
        self._vouched_for: set[str] = set()

    def against_lock(self, locked: Lock, path: Path) -> None:
        current = lock_of(self._inputs, self._plan)
        self._report.failures += changed_settings(current, locked, path)
        are_given = bool(self._inputs.kernels)
        self._report.failures += (
            Failure("lock", path.name, change, hint=RELOCK, file=path)
            for change in changed_libraries(current, locked, are_given=are_given)
        )
        if are_given and not locked.kernel_libraries:
            self._report.warnings.append(
                f"{path.name} does not say which built-in kernel libraries it is for."
                " Run `selective lock` once to record them"
            )
        held = plan_of(locked, locked_offer(locked, self._plan.offer, are_given=are_given))
        self._compare(held, path.name, "lock", RELOCK, trust_header=False)
        if self._report.passed and (note := unused_note(current, locked)):
            self._report.warnings.append(note)

    def against_selection(self, path: Path) -> None:
        held, changed = held_plan(path, self._plan.offer)
        self._held.append((f"{path} holds it", held))
        self._report.failures += (
            Failure("unproven", str(path / name), "it is not as it was written", hint=WRITE_AGAIN)
            for name in changed
        )
        if is_generated_folder(path):
            self._compare(held, str(path), "build", _GEN_AGAIN, trust_header=True)
        else:
            self._compare_with_list(held, path)

    def _compare(
        self, held: KernelPlan, holder: str, kind: str, hint: str, *, trust_header: bool
    ) -> None:
        offer = self._plan.offer
        self._vouched_for.update(held.selection.operators.keys() - offer.operators)
        for name, methods in self._plan.inputs.items():
            lines = [
                *lacking_operators(methods, held, offer).values(),
                *lacking_variants(methods, held, trust_header=trust_header),
                *lacking_delegates(methods, held),
            ]
            self._judge(name, holder, lines, kind, hint)

    def _compare_with_list(self, held: KernelPlan, path: Path) -> None:
        for name, methods in self._plan.inputs.items():
            operators = lacking_operators(methods, held, self._plan.offer)
            unsettled = sorted(operators.keys() & facts.prim_operators())
            lines = [line for operator, line in operators.items() if operator not in unsettled]
            lines += lacking_variants(methods, held, trust_header=False)
            self._judge(name, str(path), lines, "build", "Add the exact names, and build again.")
            if unsettled := unsettled + lacking_delegates(methods, held):
                self._report.warnings.append(
                    f"{path} does not say whether the runtime has {first_few(unsettled)},"
                    f" which {name} needs"
                )

    def against_libraries(self) -> None:
        """Last, since a lock or a folder vouches for kernels whose YAML is not at hand."""
        unserved = (each for each in faults(self._findings) if each.code == NO_KERNEL)
        missing = [each for each in unserved if each.subject not in self._vouched_for]
        self._report.failures += (
            Failure("unsupported", user, each.message, hint=each.fix, file=self._files.get(user))
            for each in missing
            for user in self._plan.users_of(each.subject)
        )
        failed = {failure.subject for failure in self._report.failures}
        self._report.passes = [each for each in self._report.passes if each[0] not in failed]
        if not missing:
            self._report.passes.append(("the kernel libraries", "every operator has a kernel"))

    def against_deny_list(self) -> None:
        denials = [("the inputs need it", each) for each in self._findings if each.code == DENIED]
        for where, plan in self._held:
            denials += [(where, each) for each in denied_in(plan, self._deny)]
        found: dict[str, Failure] = {}
        for where, each in denials:
            name = each.subject
            message = f"{where}, and {denying_pattern(name, self._deny)} forbids it"
            found.setdefault(name, Failure("denied", name, message, each.chain, each.fix))
        report_denials(found, self._findings, self._report)

    def _judge(self, name: str, holder: str, lines: list[str], kind: str, hint: str) -> None:
        if lines:
            message = f"needs what {holder} does not have"
            file = self._files.get(name)
            self._report.failures.append(Failure(kind, name, message, tuple(lines), hint, file))
        else:
            self._report.passes.append((name, f"within {holder}"))
