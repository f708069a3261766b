"""Running samples on the tracing library, and reading what cpp/trace.cpp records."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from selective.builds.run import run_call
from selective.core.errors import VerificationError
from selective.core.reasons import Reason
from selective.lite.building.survey.probes import decode_probe
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.traced import Trace
from selective.read.samples import Call
from selective.toolchain.machines import Machine

# Some kernels call other operators only when they have threads to share the work with, and the
# device will not have this machine's cores.
_THREAD_COUNTS = (1, 4)
MISSING_FILE, MISSING_PART = "missing file", "missing part"


@dataclass(frozen=True)
class Missed:
    """What a sample stopped for lack of, and the tracing library can be given."""

    kind: str
    """`MISSING_FILE` or `MISSING_PART`."""
    name: str


@dataclass(frozen=True)
class TracingLibrary:
    folder: Path
    machine: Machine
    optional_parts: Collection[str]
    """Those that it gets once a sample enters them. To lack any other is a failure."""

    def trace(self, name: str, model: Path, calls: Sequence[Call]) -> Trace | Missed:
        reasons: dict[str, dict[str, Reason]] = {
            kind: {} for kind in ("operator", "probe", "class", "feature")
        }
        roots_run = set()
        for call in calls:
            records = self._run(model, call)
            if isinstance(records, Missed):
                return records
            for kind, what, context in records:
                if kind == "root":
                    roots_run.add((context, what))
                elif kind in reasons:
                    reasons[kind].setdefault(what, Reason("traced", context, name, call.label))
        dtypes: dict[tuple[str, str], Reason] = {}
        for probe, reason in reasons["probe"].items():
            dtypes.setdefault(decode_probe(probe), reason)
        used = Resolution(
            operators=reasons["operator"],
            dtypes=dtypes,
            classes=reasons["class"],
            features=reasons["feature"],
        )
        return Trace(used, frozenset(roots_run))

    def _run(self, model: Path, call: Call) -> list[list[str]] | Missed:
        """Each record is a kind, a name and a context."""
        lines: list[str] = []
        try:
            for threads in _THREAD_COUNTS:
                run_call(
                    self.folder, model, call, machine=self.machine, threads=threads, trace=lines
                )
        except VerificationError:
            # A crash can cut the last line short.
            records = (fields for line in reversed(lines) if len(fields := line.split("\t")) == 3)
            for kind, what, _ in records:
                if kind == MISSING_FILE or (kind == MISSING_PART and what in self.optional_parts):
                    return Missed(kind, what)
            raise
        return [line.split("\t") for line in lines]
