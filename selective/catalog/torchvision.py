"""torchvision's operators. torchvision.yaml explains the fields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from selective.catalog.data_files import read_data
from selective.catalog.facts import Catalog, FileFacts, OperatorFacts, Reach
from selective.catalog.recipe import DebianFile

FOLDER = "torchvision/csrc/ops/"
"""How the names of its files start, in the catalog and in a link."""


@dataclass(frozen=True)
class VisionOperator:
    schema: str
    file: str
    tag: str
    dtypes: Sequence[str]
    calls: str
    size: int

    @property
    def path(self) -> str:
        return FOLDER + self.file

    @property
    def reach(self) -> Reach:
        calls = frozenset(f"aten::{each}" for each in self.calls.split())
        return Reach(calls, frozenset({self.tag}), frozenset({self.path}), self.size)


@dataclass(frozen=True)
class Torchvision:
    source: DebianFile
    operators: Mapping[str, VisionOperator]

    def added_to(self, catalog: Catalog) -> Catalog:
        operators, files = dict(catalog.operators), dict(catalog.files)
        for name, each in self.operators.items():
            operators[name] = OperatorFacts(each.schema, False, {"CPU": each.reach})
            tags = {each.tag: frozenset(each.dtypes)}
            files[each.path] = FileFacts(tags, frozenset({name}), frozenset(), Reach(), each.size)
        return replace(catalog, operators=operators, files=files)


def read_torchvision(path: Path) -> Torchvision:
    data = read_data(path)
    operators = {e["schema"].partition("(")[0]: VisionOperator(**e) for e in data["operators"]}
    return Torchvision(DebianFile(**data["source"]), operators)
