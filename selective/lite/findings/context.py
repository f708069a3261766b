"""What each kind of finding is judged against."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from selective.catalog.release import Release
from selective.core.backends import BACKENDS
from selective.core.errors import did_you_mean
from selective.core.model import Model
from selective.core.profile import Pairs
from selective.graph.schemas import Schemas, schemas_of
from selective.lite.resolve.typed.flow import ModelFlows


@dataclass
class Context:
    release: Release
    backends: Collection[str] = BACKENDS
    has_custom_code: bool = False
    is_own_build: bool = False
    typed_inputs: Mapping[str, Pairs] | None = None
    """In typed mode, the dtypes that a lock or a build has for each model. Else None."""
    flows: Mapping[str, ModelFlows] = field(default_factory=dict)
    """Of the models that the command studies anyway."""
    # Each suggestion searches every known name, so only the first few get one.
    _suggestions_left: int = 5

    @property
    def schemas(self) -> Schemas:
        return schemas_of(self.release)

    def flows_of(self, name: str, model: Model) -> ModelFlows:
        return self.flows.get(name) or ModelFlows(model, self.release)

    def suggestion(self, name: str, choices: Collection[str]) -> str:
        """A sentence and a space, or nothing."""
        self._suggestions_left -= 1
        if self._suggestions_left < 0:
            return ""
        family = name.partition(".")[0]
        overloads = [each for each in choices if each.partition(".")[0] == family]
        # Comparing with all of them would take as long as the rest of an audit.
        letters = set(name)
        alike = sorted(choices, key=lambda each: (len(letters ^ set(each)), each))[:400]
        guess = did_you_mean(name[:200], overloads or alike)
        return f"{guess} " if guess else ""
