"""The lite interpreter as a `Runtime`, and what only it has.

Each method imports its own modules: together they take longer than most commands.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from selective.builds.names import is_build_folder
from selective.catalog.release import load_release

if TYPE_CHECKING:
    from selective.audit.report import Report
    from selective.builds.folder import BuildFolder
    from selective.compiler.pipeline import CompileOptions
    from selective.core.inputs import Inputs
    from selective.core.plan import Plan
    from selective.gate.messages import Given, Rules
    from selective.lite.packager import Packager
    from selective.lite.planned import PlannedLite
    from selective.system.reporter import Reporter


class LiteRuntime:
    def __init__(self, source: Path | None = None) -> None:
        self._own_tree = None
        if source:
            from selective.lite.building.source.catalogs import open_source

            self._own_tree = open_source(source)
        self.release = self._own_tree.release if self._own_tree else load_release()

    def planned(self, inputs: Inputs, plan: Plan) -> PlannedLite:
        from selective.lite.planned import PlannedLite
        from selective.lite.resolve.study import Study

        return PlannedLite(Study.of(inputs, self.release, plan), self._own_tree)

    def wrote(self, folder: str | Path) -> bool:
        return is_build_folder(folder)

    def audit_folder(self, folder: Path, models: Inputs | None, *, source_lines: bool) -> Report:
        from selective.audit.graph_lines import with_graph_lines
        from selective.lite.audit.build import audit_build

        report = audit_build(folder, self.release, models=models, source_lines=source_lines)
        return with_graph_lines(report, models) if models else report

    def log_rules(self, given: Given) -> Rules:
        from selective.lite.gate.diagnose import log_rules

        return log_rules(self.release, given)

    def within_lock(
        self, write: Callable[[CompileOptions], None], output: Path, options: CompileOptions
    ) -> None:
        from selective.lite.gate.within_lock import within_lock

        within_lock(write, output, options)

    def packager(self, build: BuildFolder, reporter: Reporter) -> Packager:
        from selective.lite.packager import Packager

        return Packager(build, reporter)

    def with_includes(self, custom_sources: Iterable[Path]) -> Iterable[Path]:
        from selective.lite.package.headers import with_includes

        return with_includes(custom_sources, [])

    def clones_sources(self) -> bool:
        from selective.lite.building.source.fetch import git_url

        return bool(git_url())

    def make_catalog(
        self, source: Path | None, compiler: str | None, jobs: int | None, reporter: Reporter
    ) -> Path:
        from selective.lite.building.make_catalog import make_catalog

        return make_catalog(source, compiler, jobs, reporter)

    @property
    def downloads(self) -> set[str]:
        """The names of the pinned files, as the cache holds them."""
        pins = (*self.release.pins.debian, self.release.torchvision.source)
        return {Path(pin.file).name for pin in pins}

    def trim_cache(self, builds: Sequence[str | Path], copy: Path | None = None) -> None:
        """To what these builds need: in place, or else as a `copy`."""
        from selective.lite.building.trim_cache import export, keep_only

        if copy:
            export(builds, self.downloads, copy)
        else:
            keep_only(builds, self.downloads)
