"""What a build holds, from its manifest's records."""

from __future__ import annotations

from collections.abc import Mapping

from selective.builds.manifest import Manifest, ReasonRecord
from selective.core.reasons import Reason
from selective.lite.resolve.resolution import Resolution


def resolution_of(manifest: Manifest) -> Resolution:
    longest_first = sorted(manifest.inputs, key=len, reverse=True)

    def reason(record: ReasonRecord) -> Reason:
        # Version 1 of the format has one field for a traced input and its sample.
        for name in longest_first if record.kind == "traced" else ():
            if record.source.startswith(start := f"{name} with "):
                return Reason(record.kind, record.by, name, record.source.removeprefix(start))
        return Reason(record.kind, record.by, record.source)

    def reasons(records: Mapping[str, ReasonRecord]) -> dict[str, Reason]:
        return {name: reason(record) for name, record in records.items()}

    return Resolution(
        operators={name: reason(entry.reason) for name, entry in manifest.operators.items()},
        roots=manifest.roots,
        dtypes={
            (tag, dtype): reason(record)
            for tag, records in manifest.kernel_dtypes.items()
            for dtype, record in records.items()
        },
        classes=reasons(manifest.custom_classes),
        features=reasons(manifest.build_features),
        parts=reasons(manifest.parts),
        backends=frozenset(manifest.backends),
        keeps_all_dtypes=manifest.keeps_all_dtypes,
        cuts={name: frozenset(removed) for name, removed in manifest.cuts.items()},
        left_out_methods=frozenset(manifest.left_out_methods),
        optimize=manifest.optimize,
    )
