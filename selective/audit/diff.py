"""What two reports differ in."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from selective.audit.report import OPERATOR, Entry, Report, Sizes
from selective.core.errors import first_few
from selective.core.findings import Finding


@dataclass(frozen=True)
class Growth:
    name: str
    old: int
    new: int

    @property
    def change(self) -> int:
        return self.new - self.old


@dataclass(frozen=True, kw_only=True)
class Difference:
    old: Report
    new: Report
    added: tuple[Entry, ...]
    """As the new report has them, each with only the variants that the old one lacks."""
    removed: tuple[Entry, ...]
    total: Growth | None
    """None unless both have sizes."""
    growth: Mapping[str, tuple[Growth, ...]]
    """The rows of each view that changed, by how much. Each adds up to the total's change."""
    is_measured: bool
    notes: tuple[str, ...]

    @property
    def new_findings(self) -> list[Finding]:
        return [each for each in self.new.findings if each not in self.old.findings]


def compare(old: Report, new: Report) -> Difference:
    total, growth, notes = None, {}, []
    if old.mode != new.mode:
        notes.append(
            f"The old selection is in {old.mode} mode and the new one in {new.mode} mode,"
            " which by itself changes the inner operators, dtypes and size."
        )
    if old.optimize != new.optimize and old.runtime == new.runtime:
        was, now = (each.optimize or "neither speed nor size" for each in (old, new))
        notes.append(
            f"The old selection is optimized for {was} and the new one for {now},"
            " which by itself changes the size."
        )
    if (old.runtime, old.version) != (new.runtime, new.version):
        notes.append(
            f"The runtimes differ: {old.runtime} {old.version}, {new.runtime} {new.version}."
        )
    if any(entry.uses for entry in (*old.entries, *new.entries)):
        notes += _root_notes(old, new, "old")
        notes += _root_notes(new, old, "new")
    if old.sizes and new.sizes:
        total = Growth("total", old.sizes.total, new.sizes.total)
        if old.sizes.rows_are_measured == new.sizes.rows_are_measured:
            growth = {view: _growth(old.sizes, new.sizes, view) for view in new.sizes.views}
        else:
            notes.append("Only one side has measured rows, so only the totals are compared.")
    return Difference(
        old=old,
        new=new,
        added=tuple(_only_in(new, old)),
        removed=tuple(_only_in(old, new)),
        total=total,
        growth=growth,
        is_measured=all(each.sizes and each.sizes.total_is_measured for each in (old, new)),
        notes=tuple(notes),
    )


def _root_notes(report: Report, other: Report, side: str) -> list[str]:
    """Graphs of one model differ most in how far they are decomposed, which the closure hides."""
    inner = {entry.name for entry in other.of_kind(OPERATOR) if not entry.is_root}
    names = [each.name for each in report.of_kind(OPERATOR) if each.is_root and each.name in inner]
    text = f"Both have these, but only the {side} one calls them itself: {first_few(names, 10)}."
    return [text] if names else []


def _only_in(report: Report, other: Report) -> Iterator[Entry]:
    theirs: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for entry in other.entries:
        theirs[entry.kind, entry.name].update(entry.variants)
    for entry in report.entries:
        if (entry.kind, entry.name) not in theirs:
            yield entry
        elif variants := [v for v in entry.variants if v not in theirs[entry.kind, entry.name]]:
            yield entry.with_only(tuple(variants))


def _growth(old: Sizes, new: Sizes, view: str) -> tuple[Growth, ...]:
    before, after = Counter[str](), Counter[str]()
    for sizes, rows in ((before, old.views[view]), (after, new.views[view])):
        for row in rows:
            sizes[row.name] += row.size
    changes = (Growth(name, before[name], after[name]) for name in {*before, *after})
    changed = (each for each in changes if each.change)
    return tuple(sorted(changed, key=lambda each: (-abs(each.change), each.name)))
