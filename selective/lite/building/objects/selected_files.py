"""PyTorch's files under one resolution: which are likely needed, and how each is compiled."""

from __future__ import annotations

from collections.abc import Collection, Set

from selective.catalog.recipe import matches
from selective.catalog.release import Release
from selective.catalog.tuning import Tuning
from selective.lite.building.objects.cut_code import CutCode
from selective.lite.building.objects.jobs import EVERYTHING, JobPlanner
from selective.lite.building.objects.lapack import lapack_wrapper
from selective.lite.building.objects.slices import Slicer
from selective.lite.resolve.closure import files_needed
from selective.lite.resolve.parts import (
    files_left_out,
    replaced_function,
    self_registering,
)
from selective.lite.resolve.resolution import Resolution
from selective.toolchain.ninja import Job


class SelectedFiles:
    def __init__(
        self,
        planner: JobPlanner,
        resolution: Resolution,
        tunings: Collection[Tuning],
        cut_code: CutCode,
        entered: Set[str] | None,
    ) -> None:
        """`entered` are the deferred files that a trace needs. None if this is not for tracing."""
        self._planner, self._resolution, self._tunings = planner, resolution, tunings
        self._release, self._units = planner.workspace.release, planner.workspace.units
        self._tracing, self._entered = entered is not None, entered or frozenset()
        self._slicer = Slicer(resolution, self._release.catalog)
        self._jobs: dict[str, Job] = {}
        self.cut_code = cut_code
        self.left_out = files_left_out(self._units, resolution.parts, self._release.recipe)
        """Each with its optional part."""

    def first_guess(self) -> set[str]:
        catalog, recipe = self._release.catalog, self._release.recipe
        guessed = files_needed(self._resolution, catalog)
        likely = {
            *(name for name in guessed if not matches(name, recipe.unlikely_files)),
            # What the catalog has never seen is this tree's or this target's own, and may register
            # itself at start-up.
            *(self._units.keys() - catalog.files.keys()),
            *self_registering(self._units, self._resolution.parts, recipe),
            *recipe.always_linked,
            *(recipe.recording_files if self._tracing else ()),
        } & self._units.keys()
        dropped = (file for each in self._tunings for file in each.drops)
        likely -= {*self.left_out, *dropped, *self.cut_code.files}
        return {name for name in likely if not self.is_deferred(name)}

    def in_link_order(self, names: Set[str]) -> list[Job]:
        # The first copy of an inline function wins, and a cut file's copies call what was cut.
        order = sorted(self._units, key=self.cut_code.functions.__contains__)
        return [self.job(name) for name in order if name in names]

    def is_deferred(self, name: str) -> bool:
        """Whether it waits until a traced sample enters it."""
        can_wait = self._tracing and name not in self._entered
        return (
            can_wait and can_be_deferred(name, self._release) and not self.job(name).output.exists()
        )

    def job(self, name: str) -> Job:
        if name not in self._jobs:
            self._jobs[name] = self._job(name)
        return self._jobs[name]

    def _job(self, name: str) -> Job:
        planner, release, resolution = self._planner, self._release, self._resolution
        header = self._slicer.header(name, reads_allowlists=planner.reads_allowlists(name))
        facts, can_wait = release.catalog.files.get(name), can_be_deferred(name, release)
        # Kernels with every dtype are most of a build's time, and gain little from LTO.
        is_heavy = header == EVERYTHING and (bool(facts and facts.tags) or can_wait)
        without = self.cut_code.functions.get(name)
        job = planner.pytorch(
            name,
            header,
            tracing=self._tracing,
            lto=not is_heavy,
            without=without or replaced_function(name, resolution.parts, release.recipe),
            wrapper=lapack_wrapper(name, resolution),
            tunings=self._tunings,
        )
        if self._tracing and can_wait and not job.output.exists():
            return planner.unoptimised(name)
        return planner.with_trimming_shortcut(job) if self._slicer.trimmed_tags(name) else job


def can_be_deferred(name: str, release: Release) -> bool:
    facts = release.catalog.files.get(name)
    is_passive = facts is not None and not facts.operators and not facts.classes
    return is_passive and matches(name, release.recipe.deferred_files)
