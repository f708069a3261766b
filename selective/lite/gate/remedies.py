"""What to say of each cause of a failure of the lite interpreter."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence

from selective.builds.input_dtypes import cast_advice
from selective.catalog.cuts import Cut
from selective.catalog.limits import Lack
from selective.core.dtypes import parse_dtype
from selective.core.project import TRACED, TYPED
from selective.gate.diagnosis import Diagnosis
from selective.read.model_formats import ADD_CODE, CONVERT

_PROJECT = "selective.yaml"
_OPERATOR_FILE = "an operator file among the build's inputs"
ADD_THE_MODEL = "Build the runtime again with this model among the inputs."
LEAVE_THE_FULL_JIT = (
    "The app has the full-JIT runtime. Add the operator to that build's list, or save the model"
    " with _save_for_lite_interpreter and give it to `selective build`."
)
_THIS_ERROR_ONLY = "The lines below mend this error only, and another may follow it."


def other_path(mode: str | None) -> str:
    untraced = "Build again without --mode traced, or with a sample of this input."
    typed = "Build again with this model and a sample of this input."
    either = f"{typed} A traced build keeps only the paths of its samples, unlike the default mode."
    remedy = {TRACED: untraced, TYPED: typed}.get(mode or "", either)
    return (
        "A kernel took a path that the build left out. Check that the input has the dtype that"
        f" the model takes. {remedy} {_THIS_ERROR_ONLY}"
    )


def _listing(key: str, names: Sequence[str]) -> tuple[str, ...]:
    return (f"{key}:", *(f"  - {name}" for name in names))


def operators(names: Sequence[str], fix: str, doubt: str | None = None) -> Diagnosis:
    return Diagnosis("operator", tuple(names), fix, doubt, _PROJECT, _listing("operators", names))


def dtype(tag: str, name: str, mode: str | None, built_for: Collection[str]) -> Diagnosis:
    python, names = parse_dtype(name).python, (f"{name} in {tag}",)
    if name in built_for:
        fix = other_path(mode) if mode == TRACED else f"{ADD_THE_MODEL} {_THIS_ERROR_ONLY}"
    else:
        taken = " or ".join(sorted(parse_dtype(each).python for each in built_for))
        fix = f"The build is for {taken} inputs. " * bool(taken)
        fix += f"If the app passes {python} to a model that takes another dtype, cast the input."
        fix += f" If the model does use {python}, build again with it and a sample of this input"
        if mode == TYPED:
            lines = _listing("dtypes", [python])
            return Diagnosis("dtype", names, f"{fix}, or list the dtype.", None, _PROJECT, lines)
        fix += f", or list {python} under `dtypes` in {_PROJECT}" * (mode != TRACED)
        fix += f". {_THIS_ERROR_ONLY}"
    lines = ("kernel_metadata:", f"  {json.dumps(tag)}: [{name}]")
    return Diagnosis("dtype", names, fix, None, _OPERATOR_FILE, lines)


def cast(name: str, given: str, wanted: str) -> Diagnosis:
    doubt = (
        f"If the model's own code makes {parse_dtype(given).python} tensors, build again with this"
        " model and a sample of this input."
    )
    return Diagnosis("dtype", (name,), cast_advice(given, wanted, "an input"), doubt)


def cut(name: str, facts: Cut | None) -> Diagnosis:
    why = f"The build leaves out {facts.description}, because {facts.fact}. " if facts else ""
    fix = f"{why}This model or input is not like those that it was built for. {ADD_THE_MODEL}"
    return Diagnosis("cut", (name,), fix, None, _PROJECT, _listing("uncut", [name]))


def method(name: str) -> Diagnosis:
    fix = f"Build again with --method {name}, or list it under the model's `methods` in {_PROJECT}."
    return Diagnosis("method", (name,), fix)


def pytorch_classes(names: Sequence[str], doubt: str | None) -> Diagnosis:
    lines = _listing("custom_classes", names)
    return Diagnosis("class", tuple(names), ADD_THE_MODEL, doubt, _OPERATOR_FILE, lines)


def other_classes(names: Sequence[str], doubt: str | None) -> Diagnosis:
    fix = (
        "PyTorch has no such class, so listing it changes nothing. Name the C++ file that registers"
        f" it under custom_sources in {_PROJECT}, and build with this model."
    )
    return Diagnosis("class", tuple(names), fix, doubt)


def unnamed_class() -> Diagnosis:
    fix = f"The loader lacks the class of a stored object, and does not say which. {ADD_THE_MODEL}"
    doubt = (
        "An app that reads some other value as a dictionary gets this message too."
        " Give --model FILE to tell, and to name the class."
    )
    return Diagnosis("class", (), fix, doubt)


def part(name: str) -> Diagnosis:
    return Diagnosis("part", (name,), ADD_THE_MODEL, None, _PROJECT, _listing("parts", [name]))


def feature(name: str, mode: str | None) -> Diagnosis:
    lines = _listing("build_features", [name])
    return Diagnosis("feature", (name,), other_path(mode), None, _OPERATOR_FILE, lines)


def library(names: Sequence[str]) -> Diagnosis:
    fix = (
        "These are not PyTorch's, so listing them changes nothing. Name the C++ files that register"
        f" them under custom_sources in {_PROJECT}, or export the model without them."
    )
    return Diagnosis("library", tuple(names), fix)


def linker(names: Sequence[str], doubt: str | None = None) -> Diagnosis:
    fix = (
        "Nothing refers to the code that registers operators, so a linker leaves it out of a static"
        " archive, and selecting more changes nothing. Link the archive with -Wl,--whole-archive"
        " (-force_load in Xcode), or use the shared library."
    )
    return Diagnosis("linker", tuple(names), fix, doubt)


def _on_device(backend: str, fix: str, doubt: str | None = None) -> Diagnosis:
    if "CUDA" in backend.upper():
        return Diagnosis("cuda", (), fix, doubt)
    return Diagnosis("device", (backend,), fix, doubt)


def device(backend: str, doubt: str | None = None) -> Diagnosis:
    fix = (
        "The runtime has only CPU kernels. Call model.cpu() before tracing or exporting it, and"
        " name no other device in its code."
    )
    return _on_device(backend, fix, doubt)


def constant_device(backend: str) -> Diagnosis:
    fix = (
        "The model stores only CPU tensors, so the device is a constant of its code, or the app"
        " chose it. Write device=x.device in the code, and trace it with inputs on the CPU."
    )
    return _on_device(backend, fix)


def lowered(backend: str) -> Diagnosis:
    fix = (
        f"The runtime cannot run the model on {backend}. Export it for the CPU, with no `backend`"
        " argument to optimize_for_mobile."
    )
    return _on_device(backend, fix)


def chosen_device(backend: str) -> Diagnosis:
    fix = (
        "The model is for the CPU, so the app chose the device, as with Device.VULKAN or .metal()."
        " Load the model on the CPU, and keep its inputs there."
    )
    return Diagnosis("chosen-device", (backend,), fix)


def version(kind: str, found: int, nearest: int) -> Diagnosis:
    names = (f"{kind} version {found}",)
    if found < nearest:
        fix = f"The runtime loads version {nearest} or later. Export the model again."
        return Diagnosis("old-bytecode", names, fix)
    fix = f"The runtime loads up to version {nearest}. Export with the runtime's release of PyTorch"
    if kind == "bytecode":
        fix += f", or convert it with torch.jit.mobile._backport_for_mobile(old, new, {nearest})"
    return Diagnosis("bytecode", names, f"{fix}.")


def full_jit(doubt: str | None = None) -> Diagnosis:
    fix = f"The file has no bytecode, as when torch.jit.save wrote it. {CONVERT}"
    return Diagnosis("full-jit", (), fix, doubt)


def checkpoint() -> Diagnosis:
    fix = f"The file has weights and no code, as when torch.save wrote it. {ADD_CODE}"
    return Diagnosis("checkpoint", (), fix)


def not_in_version(names: Sequence[str], release: str, way_around: str | None) -> Diagnosis:
    fix = way_around or "Export the model with that release."
    return Diagnosis(
        "no-kernel", tuple(names), f"No build of the lite interpreter {release} has it. {fix}"
    )


def lacked(name: str, lack: Lack) -> Diagnosis:
    fix = f"It needs {lack.what}, which no build has, so selecting it does not help. {lack.fix}"
    return Diagnosis("configuration", (name,), fix)


def no_kernel(name: str, backend: str) -> Diagnosis:
    fix = (
        f"No build has a kernel of it for {backend} tensors. Convert the tensor before this call,"
        " such as with a QuantStub, a DeQuantStub or to_dense(), and export the model again."
    )
    return Diagnosis("no-kernel", (f"{name} for {backend}",), fix)


def stale(*names: str) -> Diagnosis:
    fix = "The build that you gave has it, so the log is from another. Ship this build in the app."
    return Diagnosis("stale", names, fix)
