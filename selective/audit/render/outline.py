"""What the terminal and Markdown both show: a heading, findings, and tables of the top rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from selective.audit.diff import Difference, Growth
from selective.audit.render.model_tables import ModelTable, model_tables, slow_weights
from selective.audit.report import (
    CLASS,
    FEATURE,
    OPERATOR,
    PART,
    TAG,
    Entry,
    Report,
    SizeRow,
    Sizes,
    located,
)
from selective.core.errors import first_few
from selective.core.findings import Finding

Row = tuple[str, ...]
_TRACING_COLUMNS = ("model", "shapes tried", "roots that never ran", "ran only in some methods")
_COUNTED = {
    OPERATOR: "operators",
    TAG: "dtypes",
    CLASS: "classes",
    FEATURE: "features",
    PART: "parts",
}


@dataclass(frozen=True)
class Table:
    title: str
    columns: Row
    """A name that starts with `>` is that of a column of numbers."""
    rows: Sequence[Row]
    footer: Sequence[Row] = ()
    """The remainder and the totals. These rows may be short."""


@dataclass(frozen=True)
class Outline:
    heading: str
    paragraphs: Sequence[str]
    findings: Sequence[Finding]
    tables: Sequence[Table]


def outline_report(report: Report, top: int | None) -> Outline:
    tables = [_operators(report, top)]
    if sizes := report.sizes:
        tables += [
            _view(sizes, "model", ("model", ">exclusive", ">shared"), top),
            _view(sizes, "component", ("component", ">bytes", ">of which shared"), top),
        ]
    others = report.of_kind(CLASS, FEATURE, PART)
    wildcards = [(e.name, e.input, ", ".join(e.operators)) for e in report.all_overloads]
    typed = [
        (e.name, key, ", ".join(names))
        for e in report.inputs
        for key, names in e.input_dtypes.items()
    ]
    cuts = [(each.name, each.description, each.fact) for each in report.cuts]
    tunings = [(each.name, each.description, each.reason) for each in report.tunings]
    tables += [
        _tags("Kernel tags", report.of_kind(TAG), top),
        _cut(
            _titled("Classes, features and optional parts", report.sizes),
            ("name", "kind", ">exclusive", "needed by", "reason"),
            [(each.name, each.kind, _exclusive(each), *_why(each)) for each in others],
            top,
        ),
        _cut("All-overloads entries", ("name", "in", "stands for"), wildcards, top),
        _cut("Input dtypes", ("model", "method and argument", "dtypes"), typed, top),
        _cut("Cuts", ("cut", "leaves out", "because"), cuts, top),
        _cut("Tunings", ("tuning", "what it does", "because"), tunings, top),
        _cut("Tracing", _TRACING_COLUMNS, _traced(report, top), top),
        *(_of_models(each, top) for each in model_tables(report)),
    ]
    paragraphs = [*([report.sizes.basis] if report.sizes else []), *report.notes]
    paragraphs += slow_weights(report)
    return Outline(report.summary, paragraphs, report.findings, [t for t in tables if t.rows])


def _of_models(table: ModelTable, top: int | None) -> Table:
    def texts(rows: Sequence[Sequence[str | int | None]]) -> list[Row]:
        return [tuple(f"{c:,}" if isinstance(c, int) else c or "" for c in row) for row in rows]

    if table.footer:
        return Table(table.title, table.columns, texts(table.rows), texts(table.footer))
    return _cut(table.title, table.columns, texts(table.rows), top)


def _why(entry: Entry) -> Row:
    return first_few(entry.needed_by, 3), located(entry.reason, entry.location)


def _exclusive(entry: Entry) -> str:
    return f"{entry.cost.exclusive:,}" if entry.cost else ""


def _cut(title: str, columns: Row, rows: Sequence[Row], top: int | None) -> Table:
    rest = len(rows) - len(rows[:top])
    # A report with no sizes has nothing for its columns of numbers.
    kept = [i for i, name in enumerate(columns) if name[0] != ">" or any(row[i] for row in rows)]
    heading, *shown = (tuple(row[i] for i in kept) for row in (columns, *rows[:top]))
    return Table(title, heading, shown, [(f"{rest} more",)] if rest else [])


def _tags(title: str, entries: Sequence[Entry], top: int | None) -> Table:
    size = (">exclusive",) if any(entry.cost for entry in entries) else ()
    rows = [
        (entry.label, *[_exclusive(entry)] * len(size), *_why(entry))
        for entry in sorted(entries, key=_importance)
    ]
    return _cut(title, ("tag and dtypes", *size, "needed by", "reason"), rows, top)


def _importance(entry: Entry) -> tuple[bool, int]:
    return not entry.is_root, -(entry.cost.exclusive if entry.cost else 0)


def _titled(title: str, *sizes: Sizes | None) -> str:
    return title if all(not s or s.rows_are_measured for s in sizes) else f"{title} (estimate)"


def _split(sizes: Sizes, view: str, top: int | None) -> tuple[list[SizeRow], list[Row]]:
    """The top rows, and a footer with which they add up."""
    named = [row for row in sizes.views[view] if row.shared is not None]
    rest = named[len(named[:top]) :]
    footer = [(f"{len(rest)} more", sum(row.size for row in rest))] if rest else []
    footer += [(row.name, row.size) for row in sizes.views[view] if row.shared is None]
    return named[:top], [(name, f"{size:,}") for name, size in (*footer, ("total", sizes.total))]


def _view(sizes: Sizes, view: str, columns: Row, top: int | None) -> Table:
    shown, footer = _split(sizes, view, top)
    rows = [(row.name, f"{row.size:,}", f"{row.shared:,}") for row in shown]
    return Table(_titled(f"Bytes by {view}", sizes), columns, rows, footer)


def _operators(report: Report, top: int | None) -> Table:
    if not report.sizes:
        operators = sorted(report.of_kind(OPERATOR), key=_importance)
        listed = [(entry.label, *_why(entry)) for entry in operators]
        return _cut("Operators", ("operator", "needed by", "reason"), listed, top)
    entries = {entry.name: entry for entry in report.of_kind(OPERATOR, CLASS)}
    shown, footer = _split(report.sizes, "operator", top)
    rows = [
        (
            entry.name,
            *(f"{n:,}" for n in (cost.exclusive, cost.with_callees, cost.shared)),
            *_why(entry),
        )
        for entry in (entries[row.name] for row in shown)
        if (cost := entry.cost)
    ]
    columns = ("operator", ">exclusive", ">with callees", ">shared", "needed by", "reason")
    return Table(_titled("Bytes by operator", report.sizes), columns, rows, footer)


def _traced(report: Report, top: int | None) -> list[Row]:
    return [
        (
            each.name,
            first_few(tried, top or len(tried)) or "none",
            first_few(each.unreached_roots, top or len(each.unreached_roots)) or "none",
            first_few(each.partly_reached_roots, top or len(each.partly_reached_roots)) or "none",
        )
        for each in report.inputs
        if each.unreached_roots is not None
        for tried in [sorted({f"{s.method}({', '.join(s.shapes)})" for s in each.samples})]
    ]


def outline_difference(difference: Difference, top: int | None) -> Outline:
    added, removed, total = difference.added, difference.removed, difference.total
    plus, minus = _counts(added), _counts(removed)
    counts = (
        f"{word} +{plus[kind]} -{minus[kind]}"
        for kind, word in _COUNTED.items()
        if kind in plus + minus
    )
    heading = ", ".join(counts) or "nothing added or removed"
    if total:
        heading += f"; {total.change:+,} bytes" + ("" if difference.is_measured else " (estimate)")
    sizes = (difference.old.sizes, difference.new.sizes)
    tables = [
        *_changes("added", added, difference.new, top),
        *_changes("removed", removed, difference.old, top),
        *(
            _growth(_titled(f"Bytes by {view}", *sizes), view, rows, total, top)
            for view, rows in difference.growth.items()
            if total
        ),
    ]
    summaries = [f"Old: {difference.old.summary}", f"New: {difference.new.summary}"]
    return Outline(
        heading,
        [*summaries, *difference.notes],
        difference.new_findings,
        [table for table in tables if table.rows],
    )


def _counts(entries: Sequence[Entry]) -> Counter[str]:
    return Counter(
        entry.kind for entry in entries for _ in (entry.variants if entry.kind == TAG else [entry])
    )


def _changes(
    verb: str, entries: Sequence[Entry], report: Report, top: int | None
) -> Iterator[Table]:
    ranked = sorted(entries, key=_importance)
    size = ">exclusive" if report.sizes and report.sizes.rows_are_measured else ">estimate"
    operators = [(e.label, _exclusive(e), *_why(e)) for e in ranked if e.kind == OPERATOR]
    yield _cut(f"Operators {verb}", ("operator", size, "needed by", "reason"), operators, top)
    yield _tags(f"Dtypes {verb}", [entry for entry in entries if entry.kind == TAG], top)
    others = [
        (e.name, e.kind, _exclusive(e), *_why(e)) for e in ranked if e.kind not in (OPERATOR, TAG)
    ]
    columns = ("name", "kind", size, "needed by", "reason")
    yield _cut(f"Classes, features and parts {verb}", columns, others, top)


def _growth(title: str, view: str, rows: Sequence[Growth], total: Growth, top: int | None) -> Table:
    def row(each: Growth) -> Row:
        return each.name, f"{each.change:+,}", f"{each.old:,}", f"{each.new:,}"

    rest = rows[len(rows[:top]) :]
    footer = [(f"{len(rest)} more", f"{sum(each.change for each in rest):+,}")] if rest else []
    columns = (view, ">change", ">old", ">new")
    return Table(title, columns, list(map(row, rows[:top])), [*footer, row(total)])
