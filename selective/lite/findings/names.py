"""Operators, classes and kernel tags that the runtime does not have."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from selective.catalog.recipe import matches
from selective.core.findings import ERROR, WARNING, Finding
from selective.core.inputs import Source
from selective.core.instructions import INSTRUCTIONS
from selective.lite.findings.context import Context
from selective.lite.resolve.names import is_pytorchs, omitted_classes

_CUSTOM_HINT = "Name the C++ files that register them under custom_sources in selective.yaml."
_GPU_TAGS = ("_cuda", "_gpu", "_mps")


def operators(source: Source, context: Context) -> Iterator[Finding]:
    catalog, where = context.release.catalog, source.name
    for name in source.selection.operators:
        severity = ERROR if source.selection.is_root_operator(name) else WARNING
        if name in catalog.operators or name in INSTRUCTIONS:
            continue
        if is_pytorchs(name):
            message = f"the lite interpreter {catalog.version} has no operator {name}"
            fix = _instead_of(name, source, context)
            yield Finding(severity, "unknown-operator", where, message, fix, name)
        elif not context.has_custom_code:
            message = f"{name} is an operator of another library"
            yield Finding(severity, "foreign-operator", where, message, _CUSTOM_HINT, name)


def _instead_of(name: str, source: Source, context: Context) -> str:
    catalog = context.release.catalog
    export = f"export the model with PyTorch {catalog.version}."
    for newer in context.release.limits.newer_operators:
        if matches(name, newer.operators):
            return newer.fix
    if source.model and source.model.code and source.model.code.era:
        return f"PyTorch has dropped it since the model was made. Replace it, and {export}"
    if source.model:
        return (
            "Tracing or freezing the model avoids it only if it is in a branch that is not taken."
            f" If it is not, {export}"
        )
    return f"{context.suggestion(name, catalog.operators)}Correct the name, or {export}"


def foreign_classes(source: Source, context: Context) -> Iterator[Finding]:
    known = context.release.catalog.class_files
    foreign = () if context.has_custom_code else source.selection.custom_classes - known.keys()
    for name in sorted(foreign):
        fix = context.suggestion(name, known) + _CUSTOM_HINT
        message = f"the custom class {name} is not one of PyTorch's"
        severity = ERROR if source.model else WARNING
        yield Finding(severity, "foreign-class", source.name, message, fix, name)


def unlisted_classes(source: Source, context: Context) -> Iterator[Finding]:
    for name, message, fix in omitted_classes(source.selection, context.release):
        yield Finding(WARNING, "missing-class", source.name, message, fix, name)


def kernel_tags(source: Source, context: Context) -> Iterator[Finding]:
    return stale_tags(source.name, source.selection.kernel_metadata, context)


def stale_tags(where: str, tags: Collection[str], context: Context) -> Iterator[Finding]:
    catalog = context.release.catalog
    for tag in sorted(tag for tag in tags if tag not in catalog.dtypes):
        if tag.endswith(_GPU_TAGS):
            message = f"the kernel tag {tag} is a GPU kernel's"
            fix = "Trace the model again on the CPU."
            yield Finding(WARNING, "wrong-device", where, message, fix, tag)
        else:
            message = f"PyTorch {catalog.version} has no kernel tag {tag}: the trace is stale"
            fix = context.suggestion(tag, catalog.dtypes)
            fix += "Give `selective build` the model and its samples, to trace it again."
            yield Finding(WARNING, "stale-tag", where, message, fix, tag)
