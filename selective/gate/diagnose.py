"""`selective diagnose`: the causes of the failures in a device's log."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from selective.catalog.facts import Catalog
from selective.catalog.shipped import SHIPPED_PATH
from selective.catalog.store import load_catalog
from selective.core.errors import InputError
from selective.gate.diagnosis import Diagnosis, distinct
from selective.gate.lite_causes import Evidence, lite_diagnoses
from selective.gate.lock import Needs, united
from selective.gate.logs import unwrap_log
from selective.read.models import read_model


def diagnose_log(
    log: str | bytes,
    *,
    build: str | Path | None = None,
    lock: str | Path | None = None,
    models: Sequence[str | Path] = (),
) -> list[Diagnosis]:
    """`log` is the text itself. The app's build or lock, and its models, settle look-alikes."""
    catalog = load_catalog(SHIPPED_PATH)
    known = Evidence(catalog, _held(build, lock, catalog), [read_model(Path(m)) for m in models])
    streams = unwrap_log(log.encode(errors="replace") if isinstance(log, str) else log)
    return distinct(lite_diagnoses(streams, known))


def _held(build: str | Path | None, lock: str | Path | None, catalog: Catalog) -> Needs | None:
    if build is not None and lock is not None:
        raise InputError("both a build and a lock were given", hint="The build says more: use it.")
    if build is not None:
        from selective.gate.builds import checked_manifest
        from selective.gate.lite_build import offer_of
        from selective.native.manifest import resolution_of

        return offer_of(resolution_of(checked_manifest(Path(build))), catalog)
    if lock is not None:
        from selective.gate.lock_file import read_lock

        return united(read_lock(Path(lock)).inputs.values())
    return None
