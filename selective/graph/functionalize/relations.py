"""Which operator stands in for which, derived from the schemas as torchgen derives it."""

from __future__ import annotations

import re
from functools import cache

from selective.graph.ir import family_of
from selective.graph.schemas import Schema, Schemas

_TENSOR_OPTIONS = ("dtype", "layout", "device", "pin_memory")


@cache
def functional_variant(schema: Schema, schemas: Schemas) -> Schema | None:
    """`add.Tensor` for `add_.Tensor` and for `add.out`."""
    family = _without_in_place_mark(family_of(schema.name))
    result_count = len(schema.written) + sum(not each.is_aliased for each in schema.results)
    matches = [
        other
        for other in (*schemas.overloads(family), *schemas.overloads(f"{family}_functional"))
        if not other.writes_anything and len(other.results) == result_count
        if _signature(other) == _signature(schema)
    ]
    return max(matches, key=lambda other: schemas.is_native(other.name), default=None)


@cache
def copying_variant(view: Schema, schemas: Schemas) -> Schema | None:
    """`select_copy.int` for `select.int`. Composite views have none that functionalization uses."""
    if view.is_composite or not view.is_view:
        return None
    family = family_of(view.name)
    family = "aten::slice_scatter" if family == "aten::slice_inverse" else f"{family}_copy"
    return _twin(view, family, schemas)


@cache
def view_of_in_place(schema: Schema, schemas: Schemas) -> Schema | None:
    """`transpose.int` for `transpose_`, which changes sizes and strides but no element."""
    family = family_of(schema.name)
    twin = _twin(schema, family[:-1], schemas) if family.endswith("_") else None
    return twin if twin and twin.is_view else None


def _twin(schema: Schema, family: str, schemas: Schemas) -> Schema | None:
    others = (other for other in schemas.overloads(family) if not other.writes_anything)
    return next((other for other in others if _signature(other) == _signature(schema)), None)


def _without_in_place_mark(family: str) -> str:
    if dunder := re.fullmatch(r"(\w+::)__i(\w+)__", family):
        return f"{dunder[1]}__{dunder[2]}__"
    return family if family.endswith("__") else family.removesuffix("_")


def _signature(schema: Schema) -> list[tuple[str, str]]:
    """What variants share. An `out=` variant of a factory takes its options from `out`."""
    kept = [each for each in schema.parameters if not each.is_out]
    has_options = {each.name for each in kept if each.is_keyword}.issuperset(_TENSOR_OPTIONS)
    # The first is `self` in `dropout_`, and `input` in `dropout`.
    return [
        (each.name if position else "", each.type)
        for position, each in enumerate(kept)
        if not (has_options and each.name in _TENSOR_OPTIONS)
    ]
