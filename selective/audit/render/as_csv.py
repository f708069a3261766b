"""A report as one table, for a spreadsheet. The `kind` column says what a row is."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator

from selective.audit.render.model_tables import SAVINGS, model_tables
from selective.audit.report import Report
from selective.core.printing import printable

_SAVINGS = {each: each[1:].replace(" ", "_") for each in SAVINGS}
COLUMNS = (
    *("kind", "name", "variants", "role", "needed_by", "exclusive", "with_callees", "shared"),
    *("bytes_are", "reason", "chain", "location", "fix", *_SAVINGS.values()),
)
# Where the columns of the models' tables go.
_PLACES = _SAVINGS | {
    "file": "name",
    "weight": "name",
    "model": "needed_by",
    "dtype": "variants",
    ">bytes": "exclusive",
    "runs with": "role",
}


def report_csv(report: Report) -> str:
    stream = io.StringIO()
    writer = csv.DictWriter(stream, COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: as_cell(value) for key, value in row.items()} for row in _rows(report))
    return stream.getvalue()


def as_cell(value: object) -> object:
    text = "; ".join(value) if isinstance(value, tuple) else value
    if not isinstance(text, str):
        return text
    # A spreadsheet would take these for the start of a formula.
    return printable(f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text)


def _rows(report: Report) -> Iterator[dict[str, object]]:
    sizes = report.sizes
    basis = {"bytes_are": "measured" if sizes and sizes.rows_are_measured else "estimated"}
    for entry in report.entries:
        yield {
            "kind": entry.kind,
            "name": entry.name,
            "variants": entry.variants,
            "role": ("root" if entry.is_root else "inner") if entry.kind == "operator" else "",
            "needed_by": entry.needed_by,
            "reason": entry.reason,
            "chain": entry.chain_text,
            "location": str(entry.location or ""),
            **(vars(entry.cost) | basis if entry.cost else {}),
        }
    for view, rows in sizes.views.items() if sizes else ():
        for row in rows:
            sizes_of_row = {"exclusive": row.size, "shared": row.shared}
            yield {"kind": f"bytes by {view}", "name": row.name, **sizes_of_row, **basis}
    for table in model_tables(report):
        for cells in (*table.rows, *table.footer):
            places = map(_PLACES.__getitem__, table.columns)
            yield {"kind": table.kind, **dict(zip(places, cells, strict=False))}
    for each in report.all_overloads:
        names = {"name": each.name, "variants": each.operators}
        yield {"kind": "all overloads", **names, "needed_by": each.input}
    for source in report.inputs:
        for sample in source.samples:
            names = {"name": sample.name, "variants": sample.shapes, "role": sample.method}
            yield {"kind": "sample", **names, "needed_by": source.name}
        for name in source.unreached_roots or ():
            yield {"kind": "unreached root", "name": name, "needed_by": source.name}
        for name in source.partly_reached_roots:
            yield {"kind": "partly reached root", "name": name, "needed_by": source.name}
        for name, dtypes in source.input_dtypes.items():
            yield {"kind": "input", "name": name, "variants": dtypes, "needed_by": source.name}
    for cut in report.cuts:
        yield {"kind": "cut", "name": cut.name, "variants": cut.removed, "reason": cut.fact}
    if report.optimize:
        yield {"kind": "optimize", "name": report.optimize}
    for tuning in report.tunings:
        texts = {"role": tuning.description, "reason": tuning.reason}
        yield {"kind": "tuning", "name": tuning.name, "variants": tuning.operators, **texts}
    for finding in report.findings:
        texts = {"reason": finding.message, "location": finding.where, "fix": finding.fix}
        yield {"kind": finding.severity, "name": finding.code, **texts}
