"""What inputs need of ExecuTorch, in the terms of a lock, and what a runtime lacks of that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from selective.core.errors import first_few
from selective.core.inputs import Inputs
from selective.core.kernel_keys import ALL_DTYPES, DEFAULT_KEY, dtype_names
from selective.core.program import ProgramMethod
from selective.core.project import SAFE
from selective.core.runtimes import EXECUTORCH
from selective.executorch import facts
from selective.executorch.gate.libraries import library_digests
from selective.executorch.libraries import Offer
from selective.executorch.plan import (
    KernelPlan,
    Methods,
    overloads_of,
    plan_for,
    selection_of,
    serve,
)
from selective.executorch.switches import narrowed_switches
from selective.gate.lock import LIST, MODEL, Lock, Needs


def lock_of(inputs: Inputs, plan: KernelPlan) -> Lock:
    return Lock(
        runtime=EXECUTORCH,
        runtime_version=facts.VERSION,
        mode=SAFE,
        inputs={name: _needs(methods) for name, methods in plan.inputs.items()},
        custom_sources=library_digests(inputs.kernels),
        kernel_libraries=plan.offer.libraries,
    )


def _needs(methods: Methods) -> Needs:
    keys = selection_of({"": methods}).et_kernel_metadata
    return Needs(
        kind=MODEL if any(method.name for method in methods) else LIST,
        roots=frozenset(keys),
        backends=frozenset(name for method in methods for name in method.delegates),
        kernels=frozenset(
            (n, key) for n in keys.keys() - facts.prim_operators() for key in keys[n]
        ),
    )


def plan_of(lock: Lock, offer: Offer) -> KernelPlan:
    """The runtime that a lock stands for."""
    inputs = {}
    for name, needs in lock.inputs.items():
        keys = defaultdict(set)
        for operator, key in needs.kernels:
            keys[operator].add(key)
        calls = {root: frozenset(keys[root] or {DEFAULT_KEY}) for root in sorted(needs.roots)}
        inputs[name] = (ProgramMethod("", calls, tuple(needs.backends)),)
    return plan_for(inputs, offer)


def lacking_operators(methods: Methods, held: KernelPlan, offer: Offer) -> dict[str, str]:
    """A line on each operator that the runtime does not register."""
    lines = {}
    listed = held.selection.operators
    for name in sorted(selection_of({"": methods}).operators.keys() - listed.keys()):
        users = ", ".join(m.name for m in methods if m.name and name in m.kernel_keys)
        exists = name in offer.operators or name in held.offer.operators
        line = f"operator {name}{f' in {users}' if users else ''}: "
        line += "not selected" if exists else "no kernel exists"
        if near := [
            each for each in overloads_of(name, listed) if each not in held.offer.operators
        ]:
            line += f". It has {first_few(near)}, but ExecuTorch matches whole names"
        lines[name] = line
    return lines


def lacking_variants(methods: Methods, held: KernelPlan, *, trust_header: bool) -> list[str]:
    """A line on each dtype or kernel key that the runtime's own operators do not serve.

    Without `trust_header`, the dtype header may be ExecuTorch's, which keeps only listed dtypes.
    """
    have = held.selection.et_kernel_metadata
    need = selection_of({"": methods}).et_kernel_metadata
    lines = []
    for name in sorted(need.keys() & have.keys() - facts.prim_operators()):
        listed = dtype_names(have[name])
        new = sorted(dtype_names(need[name]) - listed)
        if new and not trust_header and ALL_DTYPES not in listed:
            lines.append(f"{_dtypes_text(new)} in {name}")
        elif registered := tuple(kernel for kernel in held.kernels if kernel.operator == name):
            lines += (f"a kernel of {name} for {key}" for key in serve(registered, need[name])[1])
        elif DEFAULT_KEY not in have[name]:
            # Its library is not at hand, and may have had kernels for the known keys alone.
            lines += (f"a kernel of {name} for {key}" for key in sorted(need[name] - have[name]))
    together = {name: keys | need.get(name, frozenset()) for name, keys in have.items()}
    return lines or list(_wider_switches(held, narrowed_switches(held.kernels, together)))


def _wider_switches(held: KernelPlan, needed: dict[str, tuple[str, ...]]) -> Iterator[str]:
    for name, kept in held.switches.items():
        if new := sorted({*needed.get(name, [ALL_DTYPES])} - {*kept}):
            yield f"{_dtypes_text(new)} in the dtype switch {name}"


def _dtypes_text(names: list[str]) -> str:
    return "all dtypes" if ALL_DTYPES in names else ", ".join(names)


def lacking_delegates(methods: Methods, held: KernelPlan) -> list[str]:
    needed = {name for method in methods for name in method.delegates}
    return [f"delegate {name}" for name in sorted(needed - held.delegates)]
