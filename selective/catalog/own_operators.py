"""The operators that the compiler writes into models. own_operators.yaml explains the fields."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from selective.catalog.data_files import read_data
from selective.catalog.facts import LIBRARY, OperatorFacts, Reach
from selective.catalog.tuning import Tuning


@dataclass(frozen=True, eq=False)
class OperatorGroup:
    """Those that one file defines."""

    description: str
    sources: Sequence[str]
    schemas: Sequence[str]

    @property
    def facts(self) -> dict[str, OperatorFacts]:
        return {
            schema.partition("(")[0]: OperatorFacts(schema, False, {LIBRARY: Reach()})
            for schema in self.schemas
        }

    @property
    def tuning(self) -> Tuning:
        """It brings their files into a build, whatever that is optimized for."""
        return Tuning(
            description=f"selective's own operators for {self.description}",
            reason="a compiled model calls them",
            operators=list(self.facts),
            sources=self.sources,
            parts=["xnnpack_core"],
        )


def read_own_operators(path: Path) -> dict[str, OperatorGroup]:
    data = read_data(path)
    return {
        name: OperatorGroup(**fields | {"sources": [*fields["sources"], *data["all_need"]]})
        for name, fields in data["groups"].items()
    }
