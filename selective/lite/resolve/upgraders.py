"""Operators whose old meaning an old model gets from PyTorch's upgraders, or from our loader."""

from __future__ import annotations

from selective.catalog.facts import Upgrader
from selective.catalog.older_calls import OlderCall
from selective.catalog.release import Release
from selective.core.model import Model
from selective.graph.lifting.older_steps import STEP_CALLS


def upgraders_of(model: Model, release: Release) -> list[Upgrader]:
    """Those that PyTorch's loader swaps the model's operators for."""
    return [
        upgrader
        for upgrader in release.catalog.upgraders
        if upgrader.operator in model.operators
        if upgrader.min_version <= model.operator_version <= upgrader.max_version
    ]


def older_calls_of(model: Model, release: Release) -> dict[str, OlderCall]:
    """Those that cpp/older_calls.cpp makes in place of the model's own."""
    if not (model.code and model.code.era):
        return {}
    known = release.older_calls.by_era[model.code.era]
    return {name: known[name] for name in model.operators if name in known}


def upgrader_calls(model: Model, release: Release) -> list[tuple[str, str]]:
    """Each operator of the model that either replaces, with what is called instead."""
    theirs = [(e.operator, callee) for e in upgraders_of(model, release) for callee in e.calls]
    return theirs + [
        (name, callee)
        for name, older in older_calls_of(model, release).items()
        for callee in (older.calls, *(e for step in older.steps for e in STEP_CALLS.get(step, ())))
        if callee != name
    ]
