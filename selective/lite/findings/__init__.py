"""Can these inputs run on the lite interpreter? Every command gets its answer here.

To add a kind of finding, write a function like those in `CHECKS`, and list it there.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from selective.core.backends import BACKENDS
from selective.core.findings import Finding
from selective.core.inputs import Source
from selective.core.project import TYPED
from selective.lite.findings import calls, models, names
from selective.lite.findings.context import Context
from selective.lite.findings.deny import denied_operators
from selective.lite.findings.older import uncounted_arguments
from selective.lite.findings.training import training_mode
from selective.lite.findings.weights import damaged_weights
from selective.lite.resolve.demand import has_custom_code
from selective.lite.resolve.names import expand_overloads
from selective.lite.resolve.study import Study

CHECKS: tuple[Callable[[Source, Context], Iterable[Finding]], ...] = (
    names.operators,
    names.foreign_classes,
    names.unlisted_classes,
    names.kernel_tags,
    models.format_versions,
    models.delegates,
    models.tensor_backends,
    damaged_weights,
    models.packed_weights,
    models.instructions,
    uncounted_arguments,
    calls.failing_calls,
    training_mode,
    calls.listed_roots,
    calls.served_only_by_us,
)
"""Each is given one input, whose selection has exact names."""


def findings(study: Study) -> list[Finding]:
    inputs, release, plan = study.inputs, study.release, study.plan
    context = Context(
        release,
        BACKENDS if plan.backends is None else plan.backends,
        has_custom_code(inputs, plan),
        plan.is_own_build,
        plan.known_inputs if plan.mode == TYPED else None,
        study.flows,
    )
    found: list[Finding] = []
    for source in inputs.sources:
        exact, _ = expand_overloads(source.selection, release.catalog.operators.keys())
        for check in CHECKS:
            found += check(replace(source, selection=exact), context)
    return found + denied_operators(study)
