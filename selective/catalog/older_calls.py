"""Calls that were different in an older PyTorch. The fields are explained in older_calls.yaml."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from selective.catalog.data_files import read_data
from selective.core.bytecode import ERAS


@dataclass(frozen=True)
class OlderCall:
    """All that differs about one operator, in files of one era."""

    calls: str
    gained: Sequence[str] = ()
    lost: Sequence[str] = ()
    values: Mapping[str, bool | int | str] = field(default_factory=dict)
    steps: Sequence[str] = ()
    problem: str = "with too few arguments"
    is_refused: bool = False


@dataclass(frozen=True)
class OlderCalls:
    by_era: Mapping[str | None, Mapping[str, OlderCall]]
    """By era, and then by operator. The era None is today's, and has none."""
    upgraders: Sequence[str]


def read_older_calls(path: Path) -> OlderCalls:
    data = read_data(path)
    by_era: dict[str | None, dict[str, OlderCall]] = defaultdict(dict)

    def add(
        name: str, since: str, until: str, gained: Sequence[str] = (), **fields: object
    ) -> None:
        for era in ERAS[ERAS.index(since) : ERAS.index(until) + 1]:
            known = by_era[era].get(name, OlderCall(name))
            by_era[era][name] = replace(known, gained=(*known.gained, *gained), **fields)  # type: ignore[arg-type]

    for until, operators in data["gained"].items():
        for name, gained in operators.items():
            add(name, ERAS[0], until, gained)
    for row in data["changed"]:
        operators, since = row.pop("operators"), row.pop("since", ERAS[0])
        for name, calls in zip(operators, row.pop("calls", operators), strict=True):
            add(name, since, calls=calls, **row)
    return OlderCalls({**by_era, None: {}}, data["upgraders"])
