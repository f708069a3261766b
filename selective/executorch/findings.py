"""Can these inputs run on ExecuTorch? Every command gets its answer here."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from selective.core.deny import denying_pattern, unmatched_patterns
from selective.core.errors import first_few
from selective.core.findings import ERROR, EVALUATE, TRAINING, Finding, denial
from selective.core.inputs import Inputs
from selective.executorch import facts
from selective.executorch.plan import KernelPlan, why_missing

NO_KERNEL = "no-kernel"
# The exporter keeps it only where it is live. It refuses the other layers of training.
_DROPOUT = "aten::native_dropout.out"
_OWN_NAMESPACES = ("aten::", "executorch_prim::")


def findings(inputs: Inputs, plan: KernelPlan, deny: Collection[str] = ()) -> list[Finding]:
    """`deny` are patterns besides the project's."""
    patterns = (*(inputs.project.deny if inputs.project else ()), *deny)
    denied = [*_unmatched(plan, patterns), *denied_in(plan, patterns)]
    return [*missing_kernels(plan), *_training_mode(inputs), *denied]


def _training_mode(inputs: Inputs) -> Iterable[Finding]:
    for source in (each for each in inputs.sources if not each.allow_training):
        for method in source.program.methods if source.program else ():
            if _DROPOUT in method.kernel_keys:
                message = f"{method.name} is in training mode: {_DROPOUT} drops values at random"
                yield Finding(ERROR, TRAINING, source.name, message, EVALUATE, _DROPOUT)


def _unmatched(plan: KernelPlan, patterns: Collection[str]) -> Iterable[Finding]:
    if not patterns:
        return ()
    built_in = (name for kernels in facts.built_in_libraries().values() for name in kernels)
    known = {*built_in, *plan.offer.operators, *plan.selection.operators}
    return unmatched_patterns(
        patterns, known, facts.aten_schemas(), lambda name: name.startswith(_OWN_NAMESPACES)
    )


def missing_kernels(plan: KernelPlan) -> list[Finding]:
    libraries = ", ".join(plan.offer.libraries)
    return [
        Finding(
            ERROR,
            NO_KERNEL,
            first_few(plan.users_of(name)),
            f"no kernel exists for {name} in {libraries}",
            why_missing(name, plan),
            name,
        )
        for name in plan.missing
    ]


def denied_in(plan: KernelPlan, patterns: Collection[str]) -> list[Finding]:
    names = (name for name in plan.selection.operators if denying_pattern(name, patterns))
    return [denial(name, plan.users_of(name)) for name in names]
