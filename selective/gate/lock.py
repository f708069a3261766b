"""A lock: what each input needs of a runtime, as far as that is known without compiling."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from selective.core.profile import Profile
from selective.core.project import SAFE
from selective.core.samples import SampleKey

if TYPE_CHECKING:
    from selective.builds.manifest import ModelRecord

LOCK_FILE = "selective.lock"
MODEL, LIST, TRACE = "model", "list", "trace"


@dataclass(frozen=True, kw_only=True)
class Needs:
    kind: str
    """`MODEL`, a `LIST` of operators, or a `TRACE` that was made elsewhere."""
    fingerprint: str | None = None
    """Of a model's code, shapes and dtypes."""
    graph: str | None = None
    """Of what chooses its kernel paths, where that is more or less than the fingerprint has."""
    roots: frozenset[str] = frozenset()
    inner_operators: frozenset[str] = frozenset()
    """Those that loading a model calls, or that a trace lists."""
    classes: frozenset[str] = frozenset()
    features: frozenset[str] = frozenset()
    parts: frozenset[str] = frozenset()
    backends: frozenset[str] = frozenset()
    tensor_dtypes: frozenset[str] = frozenset()
    """Of the tensors that a model stores."""
    samples: frozenset[SampleKey] = frozenset()
    kernels: frozenset[tuple[str, str]] = frozenset()
    """Pairs of a kernel and a variant of it that is needed, such as a tag and a dtype."""
    left_out_methods: frozenset[str] = frozenset()
    profile: Profile | None = None
    """In typed mode. An input without one has every dtype and path of its roots."""

    def has_graph_of(self, other: Needs | ModelRecord) -> bool:
        """Whether the two take the same kernel paths. The first release recorded no `graph`."""
        if self.graph and other.graph:
            return self.graph == other.graph
        return self.kind == MODEL and self.fingerprint == other.fingerprint


NAME_SETS = (
    *("roots", "inner_operators", "classes", "features"),
    *("parts", "backends", "tensor_dtypes", "left_out_methods"),
)


@dataclass(frozen=True)
class Subject:
    """One input under check."""

    name: str
    needs: Needs
    file: Path | None = None
    users: Mapping[str, str] = field(default_factory=dict)
    """Words on what needs each operator, such as `in forward`."""
    guesses: frozenset[str] = frozenset()
    """Parts and backends that a build keeps only because a list says nothing of its models."""
    methods: frozenset[str] = frozenset()
    """Those that the app calls."""
    other_methods: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The operators of each other one. Loading needs them, unless the runtime left it out."""


@dataclass(frozen=True, kw_only=True)
class Lock:
    runtime: str
    runtime_version: str
    mode: str
    optimize: str | None = None
    """None, for ExecuTorch and from before there were goals, stands for either goal."""
    inputs: Mapping[str, Needs]
    custom_sources: Mapping[str, str] = field(default_factory=dict)
    """A digest of each of the project's C++ files, or of ExecuTorch's kernel files."""
    kernel_libraries: tuple[str, ...] = ()
    """ExecuTorch's, in order. The first release did not record them."""
    sizes: Mapping[str, int] = field(default_factory=dict)
    """The measured library of each target, which growth is counted from."""

    @property
    def is_trimmed(self) -> bool:
        """Whether its runtime keeps only what was traced. With nothing to trace, it keeps all."""
        entries = self.inputs.values()
        return self.mode != SAFE and any(e.samples or e.kind == TRACE for e in entries)

    @property
    def has_all_kernels(self) -> bool:
        return not self.is_trimmed and not any(each.profile for each in self.inputs.values())


def united(entries: Iterable[Needs]) -> Needs:
    listed = list(entries)
    sets = {
        name: frozenset().union(*(getattr(each, name) for each in listed))
        for name in (*NAME_SETS, "samples", "kernels")
    }
    return Needs(kind=LIST, fingerprint=None, graph=None, profile=None, **sets)


def lacking(subject: Subject, offer: Needs, *, has_all_kernels: bool) -> list[str]:
    """A line for each thing that the subject needs and the offer lacks."""
    needs = subject.needs
    operators = needs.roots - offer.roots
    operators |= needs.inner_operators - offer.roots - offer.inner_operators
    lines = [f"operator {name} {subject.users.get(name, '')}".strip() for name in sorted(operators)]
    lines += [f"method {name}" for name in sorted(subject.methods & offer.left_out_methods)]
    lines += [
        f"operator {name}, to load the method {method}"
        for method in sorted(subject.other_methods.keys() - offer.left_out_methods)
        for name in sorted(set(subject.other_methods[method]) - offer.roots - operators)
    ]
    lines += [f"class {name}" for name in sorted(needs.classes - offer.classes)]
    parts, backends = needs.parts - subject.guesses, needs.backends - subject.guesses
    lines += [f"optional part {name}" for name in sorted(parts - offer.parts)]
    lines += [f"backend {name}" for name in sorted(backends - offer.backends)]
    if not has_all_kernels:
        lines += [f"build feature {name}" for name in sorted(needs.features - offer.features)]
        lines += [f"{variant} in {tag}" for tag, variant in sorted(needs.kernels - offer.kernels)]
    return lines
