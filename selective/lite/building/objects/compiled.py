"""The objects of one resolution, ready to be linked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from selective.binary.link_graph import LinkGraph, Node
from selective.core.reasons import Reason
from selective.lite.building.objects.placeholders import Absent
from selective.lite.building.source.registries import Registries
from selective.lite.building.survey.probes import PROBE_PREFIX, decode_probe
from selective.lite.resolve.resolution import Resolution
from selective.toolchain.ninja import Job


@dataclass(frozen=True)
class Compiled:
    resolution: Resolution
    registries: Registries
    jobs: Sequence[Job]
    """In link order."""
    graph: LinkGraph
    live: set[Node]
    absent: Absent
    """What live code uses, and got a placeholder for."""

    @property
    def unselected_calls(self) -> dict[str, str]:
        """The operators among those, each with a caller's file."""
        callers = self.graph.missing(self.live)
        return {name: callers[symbol] for symbol, name in sorted(self.absent.operators.items())}

    @property
    def live_probes(self) -> dict[str, Node]:
        definitions = self.graph.definitions.items()
        return {
            s: node for s, node in definitions if s.startswith(PROBE_PREFIX) and node in self.live
        }


def with_live_dtypes(compiled: Compiled) -> Compiled:
    dtypes = {
        decode_probe(symbol): Reason("objects", source=compiled.graph.file_of(node))
        for symbol, node in compiled.live_probes.items()
    }
    return replace(compiled, resolution=compiled.resolution | Resolution(dtypes=dtypes))
