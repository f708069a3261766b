"""A resolved selection: everything that a build keeps, each entry with its reason."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from selective.catalog.facts import LIBRARY, Catalog, Reach
from selective.core.builder import SelectiveBuilder
from selective.core.operators import Operator
from selective.core.reasons import Reason


@dataclass(frozen=True, kw_only=True)
class Resolution:
    operators: Mapping[str, Reason] = field(default_factory=dict)
    roots: frozenset[str] = frozenset()
    for_training: frozenset[str] = frozenset()
    dtypes: Mapping[tuple[str, str], Reason] = field(default_factory=dict)
    """By kernel tag and dtype."""
    classes: Mapping[str, Reason] = field(default_factory=dict)
    features: Mapping[str, Reason] = field(default_factory=dict)
    parts: Mapping[str, Reason] = field(default_factory=dict)
    """Optional parts of the runtime."""
    backends: frozenset[str] = frozenset()
    keeps_all_dtypes: bool = False
    """Also of tags that `dtypes` lacks, which another target may have. Classes and features too."""
    cuts: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Each cut that was made, with the operators and tags that it keeps out."""
    left_out_methods: frozenset[str] = frozenset()
    """A model that has them loads all the same, and calling one fails."""
    optimize: str | None = None
    """None has the tunings of neither goal, as the library that is traced does."""

    def __or__(self, other: Resolution) -> Resolution:
        """The union. Where both have an entry, this one's reason stands."""
        return Resolution(
            operators={**other.operators, **self.operators},
            roots=self.roots | other.roots,
            for_training=self.for_training | other.for_training,
            dtypes={**other.dtypes, **self.dtypes},
            classes={**other.classes, **self.classes},
            features={**other.features, **self.features},
            parts={**other.parts, **self.parts},
            backends=self.backends | other.backends,
            keeps_all_dtypes=self.keeps_all_dtypes or other.keeps_all_dtypes,
            cuts={**other.cuts, **self.cuts},
            left_out_methods=self.left_out_methods | other.left_out_methods,
            optimize=self.optimize or other.optimize,
        )

    def dtypes_by_tag(self) -> dict[str, frozenset[str]]:
        by_tag: dict[str, frozenset[str]] = {}
        for tag, dtype in self.dtypes:
            by_tag[tag] = by_tag.get(tag, frozenset()) | {dtype}
        return by_tag

    def kernels(self, name: str, catalog: Catalog) -> Iterator[Reach]:
        """The kernels that get registered for one selected operator."""
        if facts := catalog.operators.get(name):
            yield from facts.kernels_for(self.backends, is_root=name in self.roots)

    def chain(self, name: str) -> list[str]:
        """From an input to this operator, a step to an entry."""
        steps: dict[str, str] = {}
        while name in self.operators and name not in steps:
            steps[name] = f"{name}: {self.operators[name]}"
            name = self.operators[name].by
        return list(reversed(steps.values()))

    def selection(self, catalog: Catalog) -> SelectiveBuilder:
        """In PyTorch's schema, with each operator's reason as its `debug_info`."""

        def on_allowlist(name: str) -> bool:
            # Only roots reach the header, and only the header can keep a hand-made registration.
            facts = catalog.operators.get(name)
            return name in self.roots or facts is None or LIBRARY in facts.kernels

        return SelectiveBuilder(
            operators={
                name: Operator(
                    name, on_allowlist(name), name in self.for_training, debug_info=(str(reason),)
                )
                for name, reason in self.operators.items()
            },
            kernel_metadata=self.dtypes_by_tag(),
            custom_classes=frozenset(self.classes),
            build_features=frozenset(self.features),
            include_all_operators=self.roots >= catalog.pytorchs_operators.keys(),
            include_all_non_op_selectives=self.keeps_all_dtypes,
        )
