"""Model files that the runtime cannot load."""

from __future__ import annotations

from collections.abc import Iterator

from selective.core.bytecode import Contents, Dictionary, Object, Tensor
from selective.core.errors import first_few
from selective.core.findings import ERROR, Finding
from selective.core.inputs import Source
from selective.lite.findings.context import Context
from selective.read.model_formats import ZIP
from selective.read.ptl.contents import version_problem

_NATIVE_CLASS = "__torch__.torch.classes."


def format_versions(source: Source, context: Context) -> Iterator[Finding]:
    if not (model := source.model):
        return
    release = context.release
    oldest, newest = release.catalog.bytecode_versions
    versions = [("bytecode", model.bytecode_version, range(oldest, newest + 1))]
    if model.format == ZIP:
        versions.append(("archive", model.operator_version, release.archive_versions))
    for kind, version, supported in versions:
        if version not in supported:
            message = version_problem(kind, version, supported)
            fix = f"Export the model again with PyTorch {release.version}."
            yield Finding(ERROR, "wrong-version", source.name, message, fix)


def delegates(source: Source, _context: Context) -> Iterator[Finding]:
    for name in source.model.delegates if source.model else ():
        message = f"it is lowered to the delegate {name}, which is no part of the runtime"
        fix = "Export it without lowering it."
        yield Finding(ERROR, "delegate", source.name, message, fix, name)


def tensor_backends(source: Source, context: Context) -> Iterator[Finding]:
    tensors = source.model.tensors if source.model else ()
    for backend in sorted({tensor.backend for tensor in tensors} - set(context.backends)):
        names = [tensor.name for tensor in tensors if tensor.backend == backend]
        message = f"the runtime has no {backend} backend, for tensor {first_few(names)}"
        fix = "Export the model with dense tensors on the CPU."
        yield Finding(ERROR, "wrong-device", source.name, message, fix, backend)


def packed_weights(source: Source, context: Context) -> Iterator[Finding]:
    if not (source.model and source.model.code and source.model.custom_classes):
        return
    refused = {}
    for stored in stored_objects(source.model.code):
        name = stored.type_name.removeprefix(_NATIVE_CLASS)
        if packing := context.release.limits.packed_weights.get(name):
            match stored.state:
                case (Tensor(dtype), *_) if dtype.name == packing.loads:
                    continue
            refused[name.rpartition(".")[2]] = packing
    for name, packing in sorted(refused.items()):
        message = f"it does not load: it holds {packing.what} ({name}), which only FBGEMM serves"
        yield Finding(ERROR, "configured-out", source.name, message, packing.fix, name)


def instructions(source: Source, context: Context) -> Iterator[Finding]:
    """Also of methods that are left out, which the loader reads all the same."""
    functions = source.model.code.functions if source.model and source.model.code else ()
    limits = context.release.limits
    used = {opcode for function in functions for opcode, _, _ in function.instructions}
    for opcode in sorted(used & {*limits.refused_instructions, *limits.failing_instructions}):
        message = f"it has the instruction {opcode}, which the lite interpreter lacks"
        fix = "Export it again, without fork, wait, awaitables or `with` blocks."
        yield Finding(ERROR, "unknown-instruction", source.name, message, fix, opcode)


def stored_objects(code: Contents) -> Iterator[Object]:
    """A frozen model keeps its weights among the constants."""
    pending: list[object] = [code.module, *(function.constants for function in code.functions)]
    seen = set()
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, Object):
            yield value
            pending.append(value.state)
        elif isinstance(value, Dictionary):
            pending += value.items
        elif isinstance(value, list | tuple):
            pending += value
