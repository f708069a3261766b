"""Messages whose cause needs no other evidence, read from a YAML list.

cause, fix, doubt, yields_to   as in `Diagnosis`
names                          these and the fix may hold a pattern's groups, as {0} and {1}
messages                       patterns, as `messages.Rules` describes them
thrown                         patterns too short to be known without their thrower before them
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import msgspec

from selective.gate.diagnosis import Diagnosis
from selective.gate.messages import Found, Message, Rule

_THROWERS = (
    *("CppException:", "SelectiveException:", "c10::Error:"),
    *("selective-run:", "selective-bench:"),
)


class _Row(msgspec.Struct, forbid_unknown_fields=True):
    cause: str
    fix: str
    doubt: str | None = None
    yields_to: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    messages: Sequence[str] = ()
    thrown: Sequence[str] = ()


@cache
def read_causes(path: Path) -> dict[str, Rule]:
    rules: dict[str, Rule] = {}
    for row in msgspec.yaml.decode(path.read_bytes(), type=list[_Row]):
        found = Diagnosis(row.cause, row.names, row.fix, row.doubt, yields_to=row.yields_to)
        thrown = (f"{thrower} {each}" for each in row.thrown for thrower in _THROWERS)
        rules |= dict.fromkeys([*row.messages, *thrown], partial(_filled, found))
    return rules


def _filled(diagnosis: Diagnosis, message: Message) -> Found:
    names = tuple(each.format(*message.groups) for each in diagnosis.names)
    yield replace(diagnosis, names=names, fix=diagnosis.fix.format(*message.groups))
