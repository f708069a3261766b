"""A report as one page that loads nothing. Its script builds it from the report's JSON."""

from __future__ import annotations

import json
from importlib.resources import files
from string import Template

from selective.audit.render.as_json import report_data
from selective.audit.render.model_tables import model_tables, slow_weights
from selective.audit.report import Report


def report_html(report: Report) -> str:
    def part(name: str) -> str:
        return (files(__package__) / "data" / name).read_text(encoding="utf-8")

    worded = {
        "summary": report.summary,
        "notes": [*report.notes, *slow_weights(report)],
        "model_tables": list(map(vars, model_tables(report))),
    }
    data = json.dumps(report_data(report) | worded, separators=(",", ":"))
    return Template(part("page.html")).substitute(
        style=part("page.css"),
        script=part("treemap.js") + part("page.js"),
        # With no `<`, nothing in a name can end the element that holds it.
        report=data.replace("<", "\\u003c"),
    )
