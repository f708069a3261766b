"""The files that `gen` and `build` both write."""

from __future__ import annotations

from selective.catalog.facts import Catalog
from selective.emit.header import HEADER_NAME, render_header
from selective.emit.selection_yaml import SELECTION_NAME, render_yaml
from selective.lite.building.source.registries import Registries
from selective.lite.resolve.resolution import Resolution

_REGISTRY = "Register*.cpp"


def generated_files(
    resolution: Resolution, catalog: Catalog, registries: Registries
) -> dict[str, bytes]:
    selection = resolution.selection(catalog)
    return {
        HEADER_NAME: render_header(selection).encode(),
        SELECTION_NAME: render_yaml(selection).encode(),
        # Not the call stubs: PyTorch's own build has those of every operator.
        **{
            # As text, since on Windows they were written with its line ends.
            name: path.read_text("utf-8").encode()
            for name, path in registries.sources.items()
            if path.match(_REGISTRY)
        },
    }
