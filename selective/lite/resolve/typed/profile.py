"""A model's profile: the dtypes of its inputs, where they go, and which cuts it allows."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from selective.catalog.cuts import Cut
from selective.catalog.recipe import matches
from selective.catalog.release import Release
from selective.core.dtypes import parse_dtype
from selective.core.errors import InputError, did_you_mean, first_few
from selective.core.inputs import Source
from selective.core.profile import Pairs, Profile, grouped
from selective.core.reasons import Reason
from selective.lite.resolve.closure import close_operators
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.typed.custom import possible_dtypes
from selective.lite.resolve.typed.flow import (
    Flow,
    ModelFlows,
    argument_key,
    tensor_arguments,
)
from selective.lite.resolve.typed.operators import Lost, Usage
from selective.lite.resolve.typed.values import constants, dtypes_in, joined, tensor_kinds
from selective.lite.resolve.typed.widening import within


class Profiled(NamedTuple):
    profile: Profile | None
    """None if the code cannot be followed, so that the model needs every dtype and path."""
    notes: list[str]


def profile_model(source: Source, flows: ModelFlows, need: Resolution, known: Pairs) -> Profiled:
    """`known` are a lock's or a build's input dtypes, for arguments that have no sample."""
    model, release = flows.model, flows.release
    try:
        inputs, notes = input_dtypes(source, flows, known)
        flow = flows.flow(inputs)
    except Lost as reason:
        return Profiled(None, [f"every dtype and path is kept for it, because {reason}"])
    rules, dtypes = release.dtype_rules, flow.dtypes
    calls = {(name, dtype) for name, usage in flow.usages.items() for dtype in usage.dtypes}
    if flows.custom:
        dtypes &= possible_dtypes(need.backends)
        calls = {(name, dtype) for name, dtype in calls if dtype in possible_dtypes(need.backends)}
    if "QuantizedCPU" in need.backends:
        # Loading makes and converts quantized tensors, whether or not the code handles any.
        stored = {tensor.dtype for tensor in model.tensors if tensor.backend == "QuantizedCPU"}
        dtypes |= within(rules, "", {"QInt8", *stored})
    cuts = (name for name, cut in release.cuts.items() if _holds(cut, flow, dtypes, need, release))
    profile = Profile(inputs=inputs, calls=frozenset(calls), dtypes=dtypes, cuts=frozenset(cuts))
    if flows.custom:
        notes.append(
            f"{first_few(sorted(flows.custom))} may return any dtype, so every dtype is kept for"
            " what custom code calls and for what takes its results"
        )
    return Profiled(profile, notes)


def require_known_cuts(names: Collection[str], release: Release) -> None:
    for name in sorted(set(names) - release.cuts.keys()):
        hint = did_you_mean(name, release.cuts) or f"They are: {', '.join(release.cuts)}."
        raise InputError(f"there is no cut called {name!r}", hint=hint)


def input_dtypes(source: Source, flows: ModelFlows, known: Pairs) -> tuple[Pairs, list[str]]:
    model, release = flows.model, flows.release
    sampled = grouped({*_sample_dtypes(source), *flows.bundled_dtypes()})
    recorded, usual = grouped(known), release.dtype_rules.usual_inputs
    # A compiled model refuses all other dtypes itself.
    insisted = model.code.input_dtypes if model.code else frozenset()
    checking = {key.rpartition(".")[0] for key, _ in insisted}
    inputs, undescribed = set(), []
    for key in tensor_arguments(model):
        if key.rpartition(".")[0] in checking:
            inputs |= {pair for pair in insisted if pair[0] == key}
            continue
        described = (*sampled.get(key, ()), *source.dtypes) or recorded.get(key)
        inputs |= {(key, dtype) for dtype in described or usual}
        undescribed += [] if described else [key]
    if not undescribed:
        return frozenset(inputs), []
    places = first_few(
        [f"input_{n} of {m}" for m, _, n in (k.rpartition(".") for k in undescribed)]
    )
    *names, last = (parse_dtype(name).python for name in usual)
    note = (
        f"no sample gives the dtype of {places}, so {', '.join(names)} and {last} are kept."
        " Add a sample, or `dtypes` in the project file"
    )
    return frozenset(inputs), [note]


def _sample_dtypes(source: Source) -> Iterator[tuple[str, str]]:
    if source.samples:
        # NumPy takes longer to import than a command on a model without samples takes.
        from selective.read.samples import calls_of, with_later

        for call in with_later(calls_of(source)):
            for place, dtypes in enumerate(call.dtypes):
                yield from ((argument_key(call.method or "", place), each) for each in dtypes)


def _holds(
    cut: Cut, flow: Flow, dtypes: Collection[str], need: Resolution, release: Release
) -> bool:
    if any(matches(each, cut.unless_dtypes) for each in dtypes):
        return False
    if not need.parts.keys().isdisjoint(cut.unless_parts):
        return False
    unjudged = {}
    for name, usage in flow.usages.items():
        if matches(name, cut.unless_operators):
            return False
        if matches(name, cut.unless_given_tensors) and dtypes_in(joined(usage.arguments.values())):
            return False
        demands = [each for pattern, each in cut.requires.items() if matches(name, [pattern])]
        if not all(_meets(usage, each) for each in demands):
            return False
        if not demands:
            unjudged[name] = Reason("root")
    if not (cut.callers and cut.requires and unjudged):
        return True
    # Another root may lead to the same kernel with arguments of its own.
    start = Resolution(operators=unjudged, roots=frozenset(unjudged), backends=need.backends)
    return not any(map(cut.applies_to, close_operators(start, release.catalog, {}).operators))


def _meets(usage: Usage, demands: Mapping[str, Collection[object]]) -> bool:
    """An argument that the operator does not have meets any demand."""
    for key, allowed in demands.items():
        name, _, is_rank = key.partition(".")
        if (value := usage.arguments.get(name)) is not None:
            found = {kind.rank for kind in tensor_kinds(value)} if is_rank else constants(value)
            if found is None or not found <= set(allowed):
                return False
    return True
