"""What some inputs need under one plan. A command works it out once, and passes it down."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from selective.catalog.release import Release
from selective.core.inputs import Inputs, Source
from selective.core.plan import Plan
from selective.core.project import SAFE, TRACED
from selective.lite.resolve.demand import Demand, find_demand
from selective.lite.resolve.keep import Kept, what_is_kept
from selective.lite.resolve.typed.flow import ModelFlows


@dataclass(frozen=True)
class Study:
    inputs: Inputs
    release: Release
    plan: Plan
    flows: Mapping[str, ModelFlows]
    """By input. A copy under another plan shares them, so no code is followed again."""

    @staticmethod
    def of(inputs: Inputs, release: Release, plan: Plan) -> Study:
        has_sources = bool(inputs.project and inputs.project.custom_sources)
        flows = {
            s.name: ModelFlows(s.model, release, has_custom_sources=has_sources)
            for s in inputs.sources
            if s.model
        }
        return Study(inputs, release, plan, flows)

    def under(self, plan: Plan) -> Study:
        return replace(self, plan=plan)

    @cached_property
    def demand(self) -> Demand:
        return find_demand(self.inputs, self.release, self.plan, self.flows)

    @cached_property
    def kept(self) -> Kept:
        """By the catalog, without compiling or tracing."""
        return what_is_kept(self.demand, self.release, self.plan.mode)

    @property
    def has_models(self) -> bool:
        return bool(self.flows)

    @property
    def settled_mode(self) -> str:
        """What a build amounts to, where the inputs lack what the plan's mode works from."""
        mode = self.plan.mode
        if self.demand.profiles or will_trace(mode, self.inputs.sources):
            return mode
        if not self.demand.given.operators:
            return SAFE
        return mode if self.has_models else TRACED


def will_trace(mode: str, sources: Iterable[Source]) -> bool:
    """Whether a build runs samples to decide what to keep."""
    return mode == TRACED and any(
        source.samples or (source.model and source.model.bundled_inputs) for source in sources
    )
