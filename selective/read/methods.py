"""Which of the models' methods a runtime is to run."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TypeVar

from selective.core.errors import InputError, did_you_mean, first_few
from selective.core.model import Model

Key = TypeVar("Key")


def require_methods(model: Model, names: Collection[str], where: str) -> None:
    known = sorted(model.callable_names)
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f"Its methods are {', '.join(known)}."
            raise InputError(f"{model.path} has no method {name!r}", where=where, hint=hint)


def spread_over(models: Mapping[Key, Model], names: Collection[str]) -> dict[Key, set[str]]:
    """Each model's share of the methods that were asked of all of them together."""
    known = sorted({name for model in models.values() for name in model.callable_names})
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f"Their methods are {', '.join(known) or 'none'}."
            raise InputError(f"no model among the inputs has a method {name!r}", hint=hint)
    chosen = {key: set(names) & model.callable_names for key, model in models.items()}
    for key in (key for key, own in chosen.items() if not own):
        hint = f"Keep one of its own too: {', '.join(sorted(models[key].callable_names))}."
        raise InputError("has none of the chosen methods", where=str(models[key].path), hint=hint)
    return chosen


def with_only(
    models: Mapping[Key, Model], chosen: Mapping[Key, Collection[str]]
) -> tuple[dict[Key, Model], list[str]]:
    """The models without the methods that were not chosen, and notes for the user.

    A runtime knows a method by its name alone, so one that any model keeps is kept in all.
    """
    wanted = {key: _with_getters(m, chosen.get(key, m.callable_names)) for key, m in models.items()}
    kept = set[str]().union(*wanted.values())
    notes = [
        f"{model.path}: {first_few(sorted(shared))} cannot be left out, as another model keeps a"
        " method of that name"
        for key, model in models.items()
        if (shared := model.callable_names & kept - wanted[key])
    ]
    return {
        key: without_methods(model, model.callable_names - kept) for key, model in models.items()
    }, notes


def _with_getters(model: Model, names: Collection[str]) -> set[str]:
    return {*names, *(getter for method, getter in model.bundled_inputs if method in names)}


def without_methods(model: Model, names: Collection[str]) -> Model:
    left_out = tuple(each for each in model.methods if each.is_callable and each.name in names)
    return replace(
        model,
        methods=tuple(each for each in model.methods if each not in left_out),
        left_out=left_out,
        bundled_inputs=tuple(pair for pair in model.bundled_inputs if pair[0] not in names),
    )
