"""Operator schemas, parsed from the catalog when first asked for."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property

from selective.catalog.facts import Catalog
from selective.catalog.release import Release, load_release
from selective.core.compiled import is_own
from selective.core.signatures import Parameter, parse_signature
from selective.graph.ir import Argument, family_of

_NAMED_DEFAULTS = {"contiguous_format": 0, "Mean": 1, "long": 4, "strided": 0, "float": 6}


@dataclass(frozen=True, eq=False)
class Schema:
    name: str
    """With its overload name."""
    parameters: tuple[Parameter, ...]
    results: tuple[Parameter, ...]
    is_variadic: bool = False
    is_composite: bool = False
    """Whether PyTorch turns it into other operators before functionalization sees it."""

    @cached_property
    def written(self) -> tuple[int, ...]:
        """The positions of the tensors, and lists of tensors, that it writes to."""
        return tuple(
            position
            for position, each in enumerate(self.parameters)
            if each.is_written and each.type.startswith("Tensor")
        )

    @cached_property
    def defaults(self) -> tuple[Argument, ...]:
        return tuple(map(default_value, self.parameters))

    @cached_property
    def writes_anything(self) -> bool:
        return any(each.is_written for each in self.parameters)

    @cached_property
    def is_view(self) -> bool:
        """Whether its result can share the storage of the tensor that it takes first."""
        if self.writes_anything or not self.parameters or not self.results:
            return False
        first = self.parameters[0]
        return first.type == "Tensor" and first.is_aliased and self.results[0].is_aliased


class Schemas:
    def __init__(self, catalog: Catalog) -> None:
        self.version = catalog.version
        self._operators = catalog.operators
        self.own = frozenset(filter(is_own, catalog.operators))
        """The operators that only our runtimes have."""
        self._parsed: dict[str, Schema | None] = {}
        self._families: defaultdict[str, list[str]] = defaultdict(list)
        for name in sorted(catalog.operators):
            self._families[family_of(name)].append(name)

    def get(self, name: str) -> Schema | None:
        if name not in self._parsed:
            facts = self._operators.get(name)
            self._parsed[name] = (
                Schema(*parse_signature(facts.schema), "CompositeImplicitAutograd" in facts.kernels)
                if facts and facts.schema
                else None
            )
        return self._parsed[name]

    def overloads(self, family: str) -> list[Schema]:
        return [schema for name in self._families.get(family, ()) if (schema := self.get(name))]

    def __getitem__(self, name: str) -> Schema:
        if schema := self.get(name):
            return schema
        raise KeyError(name)

    def is_native(self, name: str) -> bool:
        """Whether it is a tensor operator of the dispatcher, not one of the interpreter's own."""
        return name in self._operators and self._operators[name].is_generated


@cache
def schemas_of(release: Release) -> Schemas:
    return Schemas(release.catalog)


def default_schemas() -> Schemas:
    """Those of the default release, for a caller that names no others."""
    return schemas_of(load_release())


def default_value(parameter: Parameter) -> Argument:
    """None when there is no default."""
    if parameter.default is None or parameter.default in _NAMED_DEFAULTS:
        return _NAMED_DEFAULTS.get(parameter.default or "")
    try:
        value = ast.literal_eval(parameter.default)
    except (ValueError, SyntaxError):
        return parameter.default
    if parameter.type.startswith("float") and isinstance(value, int):
        return float(value)
    # `int[2] stride=1` means [1, 1].
    if isinstance(value, int) and (length := re.search(r"\[(\d+)\]", parameter.type)):
        return (value,) * int(length[1])
    return tuple(value) if isinstance(value, list) else value
