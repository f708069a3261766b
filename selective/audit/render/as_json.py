"""Reports and differences as versioned JSON. docs/reference/audit.md describes the fields."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any

from selective.audit.diff import Difference, Growth
from selective.audit.report import Entry, Report, Sizes
from selective.core.findings import Finding

FORMAT_VERSION = 1


def report_data(report: Report) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        **_identity(report),
        "inputs": list(map(asdict, report.inputs)),
        "entries": list(map(_entry, report.entries)),
        "all_overloads": list(map(asdict, report.all_overloads)),
        "cuts": list(map(asdict, report.cuts)),
        "tunings": list(map(asdict, report.tunings)),
        "findings": list(map(_finding, report.findings)),
        "notes": report.notes,
        "sizes": report.sizes and _sizes(report.sizes),
    }


def report_json(report: Report) -> str:
    return _dumped(report_data(report))


def difference_json(difference: Difference) -> str:
    return _dumped(
        {
            "format_version": FORMAT_VERSION,
            "old": _identity(difference.old),
            "new": _identity(difference.new),
            "added": list(map(_entry, difference.added)),
            "removed": list(map(_entry, difference.removed)),
            "total": difference.total and _growth(difference.total),
            "total_is_measured": difference.is_measured,
            "growth": {view: list(map(_growth, rows)) for view, rows in difference.growth.items()},
            "findings": list(map(_finding, difference.new_findings)),
            "notes": difference.notes,
        }
    )


def _identity(report: Report) -> dict[str, str | None]:
    return {key: getattr(report, key) for key in ("runtime", "version", "mode", "optimize")}


def _finding(finding: Finding) -> dict[str, str]:
    return {key: getattr(finding, key) for key in ("severity", "code", "where", "message", "fix")}


def _entry(entry: Entry) -> dict[str, Any]:
    # `asdict` copies deeply, which is slow for thousands of chains.
    return vars(entry) | {
        "chain": list(map(vars, entry.chain)),
        "location": entry.location and vars(entry.location),
        "cost": entry.cost and vars(entry.cost),
        "uses": [
            vars(use) | {"location": use.location and vars(use.location)} for use in entry.uses
        ],
    }


def _sizes(sizes: Sizes) -> dict[str, Any]:
    views = {view: list(map(vars, rows)) for view, rows in sizes.views.items()}
    return vars(sizes) | {"views": views, "cells": list(map(vars, sizes.cells))}


def _growth(growth: Growth) -> dict[str, Any]:
    return vars(growth) | {"change": growth.change}


def _dumped(data: dict[str, Any]) -> str:
    return json.dumps(data, indent=1) + "\n"
