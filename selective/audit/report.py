"""What an audit says, whatever the runtime. Renderers, `why` and `diff` see only this."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from selective.core.findings import ERROR, Finding
from selective.core.weights import WeightSize

OPERATOR, TAG, CLASS, FEATURE, PART = KINDS = ("operator", "tag", "class", "feature", "part")
RUNS_AS = "runs as"
"""The edge from an operator of a graph to the ExecuTorch operator that would run it."""
CORE, SHARED, UNATTRIBUTED = "core runtime", "shared", "unattributed"


@dataclass(frozen=True)
class Location:
    file: str
    line: int
    is_exact: bool = True
    """False if the line may hold another overload of the operator."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + ("" if self.is_exact else " (may be another overload)")


@dataclass(frozen=True)
class Use:
    """One place in a graph that needs an operator."""

    input: str
    location: Location | None
    reason: str = ""
    """Why functionalization added it. Empty if the program calls it itself."""

    def __str__(self) -> str:
        return located(self.reason, self.location)


@dataclass(frozen=True)
class Step:
    name: str
    edge: str = ""
    """How the step before leads to this one, such as `calls`."""

    def __str__(self) -> str:
        return f"{self.edge} {self.name}" if self.edge else self.name


@dataclass(frozen=True)
class Cost:
    exclusive: int
    """Bytes that nothing else keeps: what leaving it out saves."""
    shared: int
    """Bytes that it keeps along with others, apart from the core."""
    with_callees: int
    """What leaving it out saves, along with the operators that only it leads to."""


@dataclass(frozen=True, kw_only=True)
class Entry:
    kind: str
    """One of `KINDS`."""
    name: str
    variants: tuple[str, ...] = ()
    """Such as a tag's dtypes. Those that have another reason are in another entry."""
    is_root: bool = False
    needed_by: tuple[str, ...]
    """Names of inputs."""
    reason: str
    chain: tuple[Step, ...]
    """The shortest known way to it. The last step is the entry itself."""
    location: Location | None = None
    """The source line at which the chain starts."""
    cost: Cost | None = None
    uses: tuple[Use, ...] = ()
    """For a root of a graph, all of them."""

    @property
    def label(self) -> str:
        return with_variants(self.name, self.variants)

    @property
    def chain_text(self) -> str:
        return " -> ".join(map(str, self.chain))

    def with_only(self, variants: tuple[str, ...]) -> Entry:
        last = replace(self.chain[-1], name=with_variants(self.name, variants))
        return replace(self, variants=variants, chain=(*self.chain[:-1], last))


@dataclass(frozen=True)
class TracedSample:
    name: str
    method: str
    shapes: tuple[str, ...]


@dataclass(frozen=True)
class Input:
    name: str
    unreached_roots: tuple[str, ...] | None = None
    """The roots that no sample ran. None if it was not traced."""
    samples: tuple[TracedSample, ...] = ()
    partly_reached_roots: tuple[str, ...] = ()
    """Those that ran, but not in every method that calls them."""
    input_dtypes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """In typed mode, of each tensor argument, as `METHOD.PLACE`."""
    left_out_methods: tuple[str, ...] = ()
    size: int | None = None
    """Of the model's file, as an app ships it."""
    weights: tuple[WeightSize, ...] = ()


@dataclass(frozen=True)
class CutEntry:
    """Code that typed mode left out."""

    name: str
    description: str
    fact: str
    """What holds of the models, and allows it."""
    removed: tuple[str, ...]
    """Operators and kernel tags."""

    def __str__(self) -> str:
        return f"the cut {self.name} leaves out {self.description}, because {self.fact}"


@dataclass(frozen=True)
class TuningEntry:
    """A change for the sake of speed or size, which leaves the selection as it is."""

    name: str
    description: str
    reason: str
    operators: tuple[str, ...] = ()
    """The selected ones that call for it, if any must."""

    def __str__(self) -> str:
        return f"with the tuning {self.name}, {self.description}, because {self.reason}"


@dataclass(frozen=True)
class AllOverloads:
    """One name in an input that stands for several operators."""

    input: str
    name: str
    operators: tuple[str, ...]


@dataclass(frozen=True)
class SizeRow:
    name: str
    size: int
    """In no other row of its view."""
    shared: int | None = None
    """For an operator or an input, what else it keeps along with others. For a component, how
    much of `size` is not one operator's alone. None in a summing row, such as `CORE`."""


@dataclass(frozen=True)
class Cell:
    """The bytes of one component that are one operator's own, or `CORE`, or `SHARED`."""

    component: str
    owner: str
    size: int


@dataclass(frozen=True, kw_only=True)
class Sizes:
    total: int
    total_is_measured: bool
    rows_are_measured: bool
    basis: str
    """A sentence on where the figures come from."""
    views: Mapping[str, tuple[SizeRow, ...]]
    """By `operator`, `model` and `component`, largest first. Each adds up to `total`."""
    cells: tuple[Cell, ...]

    @property
    def total_text(self) -> str:
        if self.total_is_measured:
            return f"{self.total:,} bytes ({self.total / 1e6:.2f} MB)"
        return f"about {self.total / 1e6:.2f} MB (estimate)"


@dataclass(frozen=True, kw_only=True)
class Report:
    runtime: str
    version: str
    mode: str
    optimize: str | None = None
    """None for ExecuTorch, and for a build from before there were goals."""
    inputs: tuple[Input, ...]
    entries: tuple[Entry, ...]
    """In the order of `KINDS`, and then by name."""
    all_overloads: tuple[AllOverloads, ...] = ()
    cuts: tuple[CutEntry, ...] = ()
    tunings: tuple[TuningEntry, ...] = ()
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    reading_notes: tuple[str, ...] = ()
    """Such as files that were skipped. They hold paths as given, so no renderer shows them."""
    sizes: Sizes | None = None
    on_offer: frozenset[str] | None = None
    """The operators that have a kernel, selected or not, where the user chooses the libraries."""

    def of_kind(self, *kinds: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind in kinds]

    def fails(self, *, strict: bool = False) -> bool:
        return any(strict or finding.severity == ERROR for finding in self.findings)

    @property
    def summary(self) -> str:
        operators = self.of_kind(OPERATOR)
        text = (
            f"{self.runtime} {self.version}, {self.mode} mode: {len(operators)} operators,"
            f" {sum(entry.is_root for entry in operators)} of them roots"
        )
        text += f"; {self.sizes.total_text}" if self.sizes else ""
        return f"{text}; optimized for {self.optimize}" if self.optimize else text


def with_variants(name: str, variants: tuple[str, ...]) -> str:
    return f"{name} [{', '.join(variants)}]" if variants else name


def located(reason: str, location: Location | None) -> str:
    """The reason with its line, unless it names that already."""
    if location is None or f"at {location} " in f"{reason.replace(';', ' ')} ":
        return reason
    return f"{reason}, at {location}" if reason else f"at {location}"
