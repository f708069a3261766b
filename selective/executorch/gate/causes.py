"""The failures that ExecuTorch's runtime logs, and their causes."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from selective.core.kernel_keys import dtype_names
from selective.core.names import OPERATOR_NAME
from selective.executorch import facts
from selective.executorch.libraries import Offer
from selective.executorch.plan import KernelPlan, no_kernel_hint, overloads_of
from selective.gate.diagnosis import Diagnosis
from selective.gate.messages import Found, Message, always

GEN_AGAIN = "Give the model to `selective gen` with the other inputs, and build the app again."
LINK_THE_REGISTRY = (
    "Link register_selected_kernels.cpp with selective_link_kernels, or as a whole archive."
)
OR_OLDER_SELECTION = "An app that was built from an older selection gives the same message."
LINK_THE_BACKEND = (
    "Build this backend, and link its library as a whole archive so that it registers itself."
)
LINK_ONE_REGISTRY = (
    "Link one registry. With register_selected_kernels.cpp, link kernel libraries such as"
    " portable_kernels, and no *_ops_lib."
)
MAKE_ROOM = (
    "Link no *_ops_lib, compile the runtime with selected_prim_ops.h, and declare each kernel"
    " that the app registers itself. Or raise MAX_KERNEL_NUM."
)
NOT_A_PROGRAM = (
    "The file is damaged, or is not a .pte that this release loads. `selective scan FILE` says"
    " what it is."
)

# By namespace, ExecuTorch's own libraries whose kernels register themselves.
_LLM = "LLM library (custom_ops, built with EXECUTORCH_BUILD_KERNELS_LLM)"
_SELF_REGISTERING = {"llama": _LLM, "preprocess": _LLM, "torchao": "library kernels_torchao"}
# And those that come with a kernel YAML.
_WITH_YAML = {
    "cortex_m": "backends/cortex_m/ops/operators.yaml",
    "cadence": "the backends/cadence/aot/functions*.yaml of your core",
}


@dataclass(frozen=True)
class KernelEvidence:
    offer: Offer
    held: KernelPlan | None = None
    """The selection that the app was built with, if it is known."""
    models: KernelPlan | None = None
    """What the models that failed need."""

    @cached_property
    def names(self) -> frozenset[str]:
        plans = (plan.selection.operators for plan in (self.held, self.models) if plan)
        libraries = facts.built_in_libraries().values()
        return self.offer.operators.union(facts.aten_schemas(), *libraries, *plans)

    @cached_property
    def switches(self) -> frozenset[str]:
        """A dtype switch is mostly called after its operator."""
        return frozenset(name.partition("::")[2] for name in self.names)


def missing_operator(known: KernelEvidence, name: str) -> Diagnosis:
    held, space = known.held, name.partition("::")[0]
    # TorchAO's quantization operators are for an exporter to lower, and have no kernels.
    library = None if "_affine" in name else _SELF_REGISTERING.get(space)
    offered = (held.offer if held else known.offer).kernels.get(name, ())
    if library and not any(kernel.symbol for kernel in offered):
        return _in_extra_library(name, library, is_listed=bool(offered))
    if held and name in held.selection.operators:
        is_apps = offered and not any(kernel.symbol for kernel in offered)
        fix = (
            "Link the code that registers it as a whole archive." if is_apps else LINK_THE_REGISTRY
        )
        return Diagnosis("linker", (name,), f"The selection has it. {fix}", OR_OLDER_SELECTION)
    if name in known.offer.operators or (held and name in held.offer.operators):
        return _unselected(known, name)
    if space in _WITH_YAML:
        fix = f"It is in ExecuTorch's {space} backend. Link that, and pass {_WITH_YAML[space]}"
        return Diagnosis("library", (name,), f"{fix} to `selective gen` with --kernels.")
    hint = no_kernel_hint(name, known.offer)
    if any(name in each for each in facts.built_in_libraries().values()):
        return Diagnosis("library", (name,), hint)
    libraries = ", ".join(known.offer.libraries)
    return Diagnosis("no-kernel", (name,), f"No kernel exists in {libraries}. {hint}")


def _in_extra_library(name: str, library: str, *, is_listed: bool) -> Diagnosis:
    fix = f"It is in ExecuTorch's {library}. Link that as a whole archive"
    if is_listed:
        return Diagnosis("library", (name,), f"{fix}.")
    fix += ", and list it as registered_by_app, so that the registry has a place for it."
    lines = (f"- op: {name}", "  registered_by_app: true")
    return Diagnosis("library", (name,), fix, None, "a kernel YAML given with --kernels", lines)


def _unselected(known: KernelEvidence, name: str) -> Diagnosis:
    held, fix = known.held, GEN_AGAIN
    if held and (bare := name.partition(".")[0]) in overloads_of(name, held.missing):
        fix = f"The selection has {bare}, but ExecuTorch matches whole names. {fix}"
    # The runtime loads one method at a time, so its log may not name them all.
    needed = known.models.selection.operators.keys() if known.models and held else set()
    names = sorted({name, *needed - (held.selection.operators.keys() if held else set())})
    lines = tuple(f"- {each}" for each in names)
    return Diagnosis("operator", (name,), fix, add_to="your operator list", add=lines)


def _operator_after(known: KernelEvidence, message: Message) -> str:
    # An out variant's name is whole, even if no list has it.
    whole = re.match(r"\s*(\w+::\w+\.\w*out)\n", message.rest, re.ASCII)
    return whole[1] if whole else message.word(OPERATOR_NAME, known.names)


def _named_operator(known: KernelEvidence, message: Message) -> Found:
    if name := "".join(message.groups) or _operator_after(known, message):
        yield missing_operator(known, name)


def _dtype_left_out(known: KernelEvidence, message: Message) -> Found:
    names = dtype_names([f"v1/{message.groups[0]};"])
    fix = f"Check that the input has the dtype that the model was exported with. {GEN_AGAIN}"
    yield Diagnosis("dtype", (*names, message.word(r"[\w:.]*\w", known.switches)), fix)


def _dtype_unhandled(known: KernelEvidence, message: Message) -> Found:
    fix = "No kernel exists for this dtype, whatever is selected. Convert the tensor in the model."
    switch = message.word(r"[\w:.]*\w", known.switches)
    yield Diagnosis("no-kernel", (message.groups[0], switch), fix)


def _registered_twice(known: KernelEvidence, message: Message) -> Found:
    if name := _operator_after(known, message):
        yield Diagnosis("duplicate", (name,), LINK_ONE_REGISTRY)


def _registry_full(_: KernelEvidence, message: Message) -> Found:
    limit = message.groups[0] or message.word(r"\d+")
    yield Diagnosis("capacity", (f"MAX_KERNEL_NUM={limit}",), MAKE_ROOM)


RULES: dict[str, Callable[[KernelEvidence, Message], Found]] = {
    r"Missing operator: \[-?\d+\]": _named_operator,
    rf"kernel '({OPERATOR_NAME})' not found": _named_operator,
    r"dtype '(\d{1,3})' not selected for operator": _dtype_left_out,
    r"Unhandled dtype (\w+?) for": _dtype_unhandled,
    r"Backend ([\w.-]{1,60}?) is not registered": always(
        lambda name: Diagnosis("delegate", (name,), LINK_THE_BACKEND)
    ),
    "Re-registering": _registered_twice,
    r"kernels to be registered is larger than the limit (?:(\d+)\.)?": _registry_full,
    "Program identifier '[^\0]{0,8}' != expected": always(
        lambda: Diagnosis("file", (), NOT_A_PROGRAM)
    ),
}
