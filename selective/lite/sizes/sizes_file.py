"""`sizes.json`: what keeps each byte of a build's library, and what each input needs."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from selective.builds.names import SIZES_NAME
from selective.core.errors import InputError
from selective.core.reasons import Reason
from selective.core.shares import Share
from selective.lite.resolve.resolution import Resolution

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Measurement:
    sha256: str
    """Of the library that was measured."""
    shares: Sequence[Share]
    """Empty if the link map could not be read."""
    needs: Mapping[str, Resolution]
    """Each input's roots, and what its samples used. The reasons are not stored."""


def render_sizes(measurement: Measurement) -> str:
    names = sorted({name for share in measurement.shares for name in share.keepers})
    places = {name: place for place, name in enumerate(names)}
    data = {
        "format_version": FORMAT_VERSION,
        "library_sha256": measurement.sha256,
        "keepers": names,
        "shares": sorted(
            [
                sorted(map(places.__getitem__, share.keepers)),
                share.component,
                share.size,
                sorted(share.cases),
            ]
            for share in measurement.shares
        ),
        "needs": {
            name: {
                "operators": sorted(need.operators),
                "roots": sorted(need.roots),
                "dtypes": sorted(need.dtypes),
                "classes": sorted(need.classes),
                "features": sorted(need.features),
                "parts": sorted(need.parts),
            }
            for name, need in measurement.needs.items()
        },
    }
    return json.dumps(data, sort_keys=True, separators=(",", ":")) + "\n"


def read_sizes(folder: Path) -> Measurement | None:
    """None for a build that has no such file."""
    path = folder / SIZES_NAME
    if not path.exists():
        return None
    try:
        return parse_sizes(path.read_bytes(), where=str(path))
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            "is damaged or cannot be read",
            where=str(path),
            hint="Build again, or delete this file to get estimated sizes.",
        ) from error


def parse_sizes(text: bytes, *, where: str = SIZES_NAME) -> Measurement:
    data = json.loads(text)
    if data["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"has format version {data['format_version']}, and this program reads up to"
            f" {FORMAT_VERSION}",
            where=where,
            hint="Upgrade selective.",
        )
    names = list(map(str, data["keepers"]))
    return Measurement(
        data["library_sha256"],
        [
            Share(
                frozenset(map(names.__getitem__, places)),
                str(component),
                int(size),
                frozenset((str(tag), str(dtype)) for tag, dtype in cases),
            )
            for places, component, size, cases in data["shares"]
        ],
        {name: _need(name, lists) for name, lists in data["needs"].items()},
    )


def _need(name: str, lists: Mapping[str, Sequence[str]]) -> Resolution:
    reason = Reason("needed", source=name)
    return Resolution(
        operators=dict.fromkeys(lists["operators"], reason),
        roots=frozenset(lists["roots"]),
        dtypes={(pair[0], pair[1]): reason for pair in lists["dtypes"]},
        classes=dict.fromkeys(lists["classes"], reason),
        features=dict.fromkeys(lists["features"], reason),
        parts=dict.fromkeys(lists["parts"], reason),
    )
