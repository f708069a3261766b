"""The lite interpreter's messages, with what the user gave to tell their causes apart."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from selective.builds.folder import open_build
from selective.builds.input_dtypes import built_for
from selective.catalog.release import Release
from selective.core.dtypes import dtype_from_numpy
from selective.core.profile import combined
from selective.gate.cause_table import read_causes
from selective.gate.lock import Lock, united
from selective.gate.messages import Given, Rules, bound
from selective.lite.gate import causes, causes_in_builds, causes_in_calls, causes_in_models
from selective.lite.gate.known import Evidence


def log_rules(release: Release, given: Given) -> Rules:
    sources = given.models.sources if given.models else ()
    known = Evidence(release, [each.model for each in sources if each.model], given.archives)
    if isinstance(given.held, Lock):
        known = _with_lock(known, given.held)
    elif given.held:
        known = _with_build(known, given.held)
    rules = causes.RULES | causes_in_builds.RULES | causes_in_models.RULES | causes_in_calls.RULES
    return bound(rules, known) | read_causes(Path(__file__).with_name("causes.yaml"))


def _with_lock(known: Evidence, lock: Lock) -> Evidence:
    held = united(lock.inputs.values())
    profiles = [each.profile for each in lock.inputs.values() if each.profile]
    dtypes = {dtype for profile in profiles for _, dtype in profile.inputs}
    dtypes |= {dtype_from_numpy(t.dtype).name for key in held.samples for t in key.tensors}
    cuts = combined(profiles).cuts
    return replace(known, held=held, mode=lock.mode, cuts=cuts, input_dtypes=frozenset(dtypes))


def _with_build(known: Evidence, folder: Path) -> Evidence:
    from selective.lite.gate.against_build import offer_of
    from selective.lite.resolve.recorded import resolution_of

    manifest = open_build(folder).manifest
    held = offer_of(resolution_of(manifest), known.catalog)
    cuts, dtypes = frozenset(manifest.cuts), built_for(manifest)
    return replace(known, held=held, mode=manifest.mode, cuts=cuts, input_dtypes=dtypes)
