"""The objects in the cache: compiled if they are missing, and each read once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from pathlib import Path

from selective.binary.object_file import ObjectFile, read_object
from selective.catalog.facts import Catalog, FileFacts
from selective.system.reporter import Reporter
from selective.toolchain.ninja import Job, compile_jobs


class ObjectStore:
    def __init__(self, catalog: Catalog, parallelism: int, reporter: Reporter) -> None:
        self._files, self._parallelism, self._reporter = catalog.files, parallelism, reporter
        self._made: set[Path] = set()
        self._objects: dict[Path, ObjectFile] = {}

    def make(self, jobs: Iterable[Job]) -> None:
        new = [job for job in jobs if job.output not in self._made]
        costs = {job: guess_cost(job, self._files) for job in new}
        compile_jobs(costs, self._parallelism, self._reporter)
        self._made.update(job.output for job in new)

    def read(self, job: Job) -> ObjectFile:
        if job.output not in self._objects:
            self._objects[job.output] = read_object(job.output)
        return self._objects[job.output]

    def defining(self, symbols: Set[str], suspects: Iterable[Job]) -> set[str]:
        """The names of those that define any of the symbols."""
        jobs = sorted(suspects, key=lambda job: job.name)
        self.make(jobs)
        return {job.name for job in jobs if not symbols.isdisjoint(self.read(job).defined)}


def guess_cost(job: Job, files: Mapping[str, FileFacts]) -> float:
    """Roughly the seconds that a job takes: some to read C++ headers, the rest by its output."""
    source = Path(job.command[-1])
    facts = files.get(job.name)
    size = facts.size if facts else source.stat().st_size
    return (1.5 if source.suffix in (".cpp", ".cc") else 0.15) + size / 25_000
