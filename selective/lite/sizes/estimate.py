"""The size of a library that has not been linked.

One real build of the common operators was measured, and an estimate takes from it the bytes that
its own operators and dtypes keep. The rest is guessed from the catalog.
"""

from __future__ import annotations

import gzip
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from selective.catalog.release import Release
from selective.core.project import SIZE
from selective.core.shares import Share
from selective.lite.resolve.resolution import Resolution
from selective.lite.sizes.components import ROUTES
from selective.lite.sizes.guesses import case_guesses, file_guesses, operator_guesses
from selective.lite.sizes.sizes_file import Measurement, parse_sizes

REFERENCE = "reference"
"""The one input of the measured build. Its need is all that the build kept."""


class Calibration(NamedTuple):
    per_operator: float
    """Bytes of an operator that was not measured, without its dtype cases."""
    per_case_byte: float
    per_file_byte: float
    """Linked bytes for each that the catalog counts in a dtype case, and in a file with none."""


# For x86-64 with clang and LTO. benchmarks/audit.py prints refitted values.
CALIBRATION = Calibration(per_operator=5_000, per_case_byte=1.05, per_file_byte=0.8)
# What is left with `--optimize size`, once the routes are gone.
_COMPILED_FOR_SIZE = 0.85


def estimate_size(resolution: Resolution, release: Release) -> int:
    """Bytes of the stripped library that holds exactly this resolution, which must be closed."""
    return sum(share.size for share in estimate_shares(resolution, release))


def estimate_shares(
    resolution: Resolution, release: Release, calibration: Calibration = CALIBRATION
) -> list[Share]:
    reference = _read_reference(release.reference_sizes_path)
    measured = replace(reference.needs[REFERENCE], backends=resolution.backends)
    groups = (
        (1, _selected(reference, resolution)),
        (calibration.per_operator, operator_guesses(resolution, measured, release)),
        (calibration.per_case_byte, case_guesses(resolution, measured, release)),
        (calibration.per_file_byte, file_guesses(resolution, measured, release)),
    )
    scale = _COMPILED_FOR_SIZE if resolution.optimize == SIZE else 1
    return [
        replace(share, size=round(share.size * factor * scale))
        for factor, shares in groups
        for share in shares
        if not _is_left_out(share.component, resolution, release)
    ]


@cache
def _read_reference(path: Path) -> Measurement:
    return parse_sizes(gzip.decompress(path.read_bytes()))


def _selected(reference: Measurement, resolution: Resolution) -> Iterator[Share]:
    names, dtypes = {*resolution.operators, *resolution.classes}, frozenset(resolution.dtypes)
    for share in reference.shares:
        keepers = share.keepers & names
        cases = frozenset() if resolution.keeps_all_dtypes else share.cases & dtypes
        has_case = cases or not share.cases or resolution.keeps_all_dtypes
        if has_case and (keepers or not share.keepers):
            yield replace(share, keepers=keepers, cases=cases)


def _is_left_out(component: str, resolution: Resolution, release: Release) -> bool:
    if component == ROUTES:
        return resolution.optimize == SIZE
    part = release.recipe.parts.get(component)
    if part is None or component in resolution.parts:
        return False
    return not (part.traced and resolution.keeps_all_dtypes)
