"""Findings that hold for any runtime."""

from __future__ import annotations

from collections.abc import Collection

from selective.audit.report import OPERATOR, Entry, Finding
from selective.core.deny import denying_pattern


def denied(entries: Collection[Entry], patterns: Collection[str], severity: str) -> list[Finding]:
    return [
        Finding(
            severity,
            "denied-operator",
            entry.chain[0].name,
            f"the deny list forbids {entry.name}: {entry.chain_text}",
            "Change the model, or take it off the deny list.",
        )
        for entry in entries
        if entry.kind == OPERATOR and denying_pattern(entry.name, patterns)
    ]
