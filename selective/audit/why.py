"""Finding the entries of a report that a name or a glob stands for."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from selective.audit.report import OPERATOR, RUNS_AS, Entry, Report
from selective.core.errors import did_you_mean

_WITH_VARIANT = re.compile(r"(.+?)\s*\[([\w*?]{2,})\]")


def explain(report: Report, pattern: str) -> list[Entry]:
    """The matching entries, those with the shortest chains first.

    An operator's namespace and overload may be left out. `TAG[DTYPE]` asks for one dtype.
    """
    pattern = pattern.strip()
    found = [entry for entry in report.entries if _matches(entry, pattern)]
    if not found and (match := _WITH_VARIANT.fullmatch(pattern)):
        named = (entry for entry in report.entries if _matches(entry, match[1]))
        found = [entry for entry in (_narrowed(each, match[2]) for each in named) if entry.variants]
    return sorted(found, key=lambda entry: len(entry.chain))


def explain_cuts(report: Report, pattern: str) -> list[str]:
    """A sentence on each cut that has this name, with what it leaves out."""
    named = (cut for cut in report.cuts if _matches_any([cut.name], pattern.strip()))
    return [f"{cut}\n  {', '.join(cut.removed)}".rstrip() for cut in named]


def explain_tunings(report: Report, pattern: str) -> list[str]:
    """A sentence on each tuning that has this name, with the operators that call for it."""
    named = (each for each in report.tunings if _matches_any([each.name], pattern.strip()))
    return [
        str(each) + f"\n  for {', '.join(each.operators)}" * bool(each.operators) for each in named
    ]


def why_not(report: Report, pattern: str) -> str:
    """What to say when `explain` finds nothing."""
    text = f"nothing keeps {pattern} in this selection ({report.mode} mode)"
    for cut in report.cuts:
        if any(_matches_operator(name, pattern) or name == pattern for name in cut.removed):
            return f"{text}: {cut}"
    for finding in report.findings:
        if pattern == finding.subject:
            return f"{text}: {finding.where}: {finding.message}. {finding.fix}"
    if (match := _WITH_VARIANT.fullmatch(pattern)) and (kept := explain(report, match[1])):
        return f"{text}. It has {'; '.join(entry.label for entry in kept)}."
    family = [entry.name for entry in explain(report, pattern.partition(".")[0])]
    names = {entry.name for entry in report.entries}
    if "::" not in pattern:
        names = {name.rpartition("::")[2] for name in names}
        names |= {each.name for each in report.tunings}
    if report.on_offer is not None and not _WITH_VARIANT.fullmatch(pattern):
        exists = any(_matches_operator(name, pattern) for name in report.on_offer)
        text += ": it has a kernel, but is not selected" if exists else ": no kernel exists for it"
    guess = did_you_mean(pattern[:200], family or names)
    return f"{text}. {guess}" if guess else text


def _matches(entry: Entry, pattern: str) -> bool:
    if entry.kind == OPERATOR:
        # A graph's operator has another name than the ExecuTorch kernel that runs it.
        steps = entry.chain[-2:] if entry.chain[-1].edge == RUNS_AS else ()
        return any(_matches_operator(n, pattern) for n in (entry.name, *(s.name for s in steps)))
    return _matches_any([entry.name], pattern)


def _matches_operator(name: str, pattern: str) -> bool:
    names = [name, name.partition(".")[0]]
    return _matches_any([*names, *(each.partition("::")[2] for each in names)], pattern)


def _matches_any(names: list[str], pattern: str) -> bool:
    return pattern in names or any(fnmatchcase(name, pattern) for name in names)


def _narrowed(entry: Entry, pattern: str) -> Entry:
    variants = tuple(each for each in entry.variants if fnmatchcase(each.lower(), pattern.lower()))
    return entry.with_only(variants)
