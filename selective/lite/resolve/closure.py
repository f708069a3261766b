"""The static closure: all that some operators can reach, whatever the shapes and branches."""

from __future__ import annotations

from collections import deque
from dataclasses import replace

from selective.catalog.facts import Catalog, Reach
from selective.core.plan import ExtraEdges
from selective.core.reasons import Reason
from selective.lite.resolve.resolution import Resolution


class _Walk:
    """Breadth first and in sorted order, so that each reason is the shortest and never varies."""

    def __init__(self, start: Resolution, catalog: Catalog, edges: ExtraEdges) -> None:
        self._start, self._catalog, self._edges = start, catalog, edges
        self.operators = dict(start.operators)
        self.classes = dict(start.classes)
        self.dtypes = dict(start.dtypes)
        self.files: set[str] = set()
        self._tags: set[str] = set()
        self._queue = deque(sorted(start.operators))
        self._unvisited_files: set[str] = set()

    def follow(self, reach: Reach, reason: Reason) -> None:
        for name in sorted(reach.calls):
            self._add_operator(name, reason)
        in_kernel = replace(reason, kind="kernel") if reason.kind == "called" else reason
        for tag in reach.tags - self._tags:
            for dtype in self._catalog.dtypes.get(tag, ()):
                self.dtypes.setdefault((tag, dtype), in_kernel)
        self._tags |= reach.tags
        self._unvisited_files |= reach.files - self.files

    def _add_operator(self, name: str, reason: Reason) -> None:
        if name not in self.operators:
            self.operators[name] = reason
            self._queue.append(name)

    def visit_operators(self) -> None:
        while self._queue:
            name = self._queue.popleft()
            for reach in self._start.kernels(name, self._catalog):
                self.follow(reach, Reason("called", by=name))
            for callee in sorted(self._edges.get(name, ())):
                self._add_operator(callee, Reason("edge", by=name))
            if facts := self._catalog.operators.get(name):
                for each in facts.classes:
                    self.classes.setdefault(each, Reason("schema", by=name))

    def visit_files(self) -> bool:
        """Follows what the files met so far do at start-up. Returns whether there were any."""
        for each in self.classes:
            self._unvisited_files |= self._catalog.class_files.get(each, frozenset()) - self.files
        found, self._unvisited_files = self._unvisited_files, set()
        self.files |= found
        for name in sorted(found & self._catalog.files.keys()):
            reason = Reason("startup", source=name)
            self.follow(self._catalog.files[name].startup, reason)
            for each in self._catalog.files[name].classes:
                self.classes.setdefault(each, reason)
        return bool(found)

    def result(self) -> Resolution:
        return replace(
            self._start, operators=self.operators, dtypes=self.dtypes, classes=self.classes
        )


def _runtime(resolution: Resolution, catalog: Catalog) -> list[Reach]:
    kept = sorted(resolution.parts.keys() & catalog.parts.keys())
    return [catalog.runtime, *(catalog.parts[name] for name in kept)]


def close(start: Resolution, catalog: Catalog, edges: ExtraEdges) -> Resolution:
    """`start`, with every operator, dtype and class that it or the interpreter can reach.

    The interpreter and the files' start-up code count because they make objects whose virtual
    functions a kernel can call, and no relocation in the kernel shows that.
    """
    walk = _Walk(start, catalog, edges)
    walk.visit_operators()
    for reach in _runtime(start, catalog):
        walk.follow(reach, Reason("runtime"))
    walk.visit_operators()
    while walk.visit_files():
        walk.visit_operators()
    return walk.result()


def close_operators(start: Resolution, catalog: Catalog, edges: ExtraEdges) -> Resolution:
    """Only what the operators' own kernels lead to."""
    walk = _Walk(start, catalog, edges)
    walk.visit_operators()
    return walk.result()


def with_required_classes(resolution: Resolution, catalog: Catalog) -> Resolution:
    """Adds the classes without which a selected schema or class cannot even be registered."""
    classes = dict(resolution.classes)
    for name in sorted(resolution.operators.keys() & catalog.operators.keys()):
        for each in catalog.operators[name].classes:
            classes.setdefault(each, Reason("schema", by=name))
    # A class's methods can take classes that are registered in another file.
    homes = {home for each in classes for home in catalog.class_files.get(each, ())}
    for home in sorted(homes):
        for other in catalog.files[home].startup.files - {home}:
            for each in catalog.files[other].classes:
                classes.setdefault(each, Reason("startup", source=home))
    return replace(resolution, classes=classes)


def files_needed(resolution: Resolution, catalog: Catalog) -> set[str]:
    """A first guess at what to compile. The linker has the last word."""
    files = {name for reach in _runtime(resolution, catalog) for name in reach.files}
    for name in resolution.operators:
        files.update(*(reach.files for reach in resolution.kernels(name, catalog)))
    homes = {home for each in resolution.classes for home in catalog.class_files.get(each, ())}
    # Mostly it is classes that start-up code brings in, and a trimmed build leaves most out.
    for name in homes | files if resolution.keeps_all_dtypes else homes:
        files |= {name, *catalog.files[name].startup.files}
    return files
