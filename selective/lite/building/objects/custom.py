"""What the objects of a user's own C++ files say, before anything is linked."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from selective.binary.object_file import read_object
from selective.catalog.facts import Catalog
from selective.catalog.recipe import matches
from selective.catalog.release import Release
from selective.core.reasons import Reason
from selective.lite.building.survey.calls import stub_called
from selective.lite.resolve.demand import Demand
from selective.lite.resolve.parts import with_part_edges
from selective.lite.resolve.resolution import Resolution
from selective.system.reporter import Reporter
from selective.toolchain.ninja import Job

# Of a tensor under every name that it has, or of new ones; and registering without the macros.
_CHANGES_DTYPES = "8set_data|_ZN3c1017set_default_dtype|_ZN3c1010Dispatcher12registerImpl"
_QUANTIZES = re.compile(r"(?i)quantiz|qtensor")
_GRADIENTS = re.compile("grad|backward")


@dataclass(frozen=True)
class CustomObject:
    name: str
    calls: frozenset[str]
    """The operators that its own code names."""
    changes_pytorch: bool
    """Whether PyTorch's own operators may then return other dtypes than their rules say."""
    quantizes: bool
    uses_gradients: bool


def read_custom_objects(jobs: Iterable[Job], catalog: Catalog) -> list[CustomObject]:
    namespaces = {re.escape(name.partition("::")[0]) for name in catalog.pytorchs_operators}
    # `_` registers a fallback for every operator.
    overrides = rf"TORCH_LIBRARY_IMPL_static_init_(?:_|{'|'.join(namespaces)})_[A-Z]"
    changes = re.compile(f"{overrides}|{_CHANGES_DTYPES}".encode())

    def read(job: Job) -> CustomObject:
        symbols = read_object(job.output).undefined
        return CustomObject(
            job.name,
            frozenset(filter(None, (catalog.stubs.get(stub_called(each)) for each in symbols))),
            changes_pytorch=bool(changes.search(job.output.read_bytes())),
            quantizes=any(map(_QUANTIZES.search, symbols)),
            uses_gradients=any(map(_GRADIENTS.search, symbols)),
        )

    return list(map(read, jobs))


def with_custom_code(
    demand: Demand,
    custom: CustomObject,
    release: Release,
    backends: Collection[str],
    reporter: Reporter,
) -> Demand:
    """Adds what the models did not show to be needed. `backends` are the target's."""
    parts = {
        name: Reason("needed", source=custom.name)
        for name, part in release.recipe.parts.items()
        if (part.custom_sources and custom.uses_gradients)
        or any(matches(each, part.operators) for each in custom.calls)
    }
    quantized = frozenset({"QuantizedCPU"}.intersection(backends) if custom.quantizes else ())
    is_new_backend = not quantized <= demand.all_needs.backends
    if demand.profiles and (is_new_backend or custom.changes_pytorch):
        what = "uses quantized tensors" if is_new_backend else "can change PyTorch's own results"
        reporter.note(f"{PurePosixPath(custom.name).name} {what}, so every dtype and path is kept")
        demand = replace(demand, profiles={})
    more = Resolution(parts=parts, backends=quantized)
    return replace(
        demand,
        needs={name: need | more for name, need in demand.needs.items()},
        edges=with_part_edges(parts, release.recipe, demand.edges),
    )
