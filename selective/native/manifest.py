"""`manifest.json`: what a build holds, why, and what it was shown to run."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from selective.core.errors import InputError
from selective.core.inputs import Source
from selective.native.objects import Compiled
from selective.native.runner import LIBRARY
from selective.native.samples import Call
from selective.native.workspace import Workspace
from selective.resolve.resolution import Reason, Resolution

MANIFEST_NAME = "manifest.json"
FORMAT_VERSION = 1


def _reason(reason: Reason) -> dict[str, str]:
    return {key: value for key, value in asdict(reason).items() if value}


def render_manifest(
    folder: Path,
    compiled: Compiled,
    workspace: Workspace,
    *,
    target: str,
    mode: str,
    sources: Sequence[Source],
    calls: Mapping[str, Sequence[Call]],
    unreached: Mapping[str, Sequence[str]],
) -> str:
    """`folder` holds the linked library."""
    resolution = compiled.resolution
    dtypes: dict[str, dict[str, object]] = {}
    for (tag, dtype), reason in resolution.dtypes.items():
        dtypes.setdefault(tag, {})[dtype] = _reason(reason)
    library = (folder / LIBRARY).read_bytes()
    manifest = {
        "format_version": FORMAT_VERSION,
        "runtime": "lite",
        "pytorch_version": workspace.tree.version,
        "target": target,
        "compiler": workspace.toolchain.description,
        "mode": mode,
        "library": {"size": len(library), "sha256": hashlib.sha256(library).hexdigest()},
        "shared_libraries": {
            path.name: path.stat().st_size
            for path in (folder / LIBRARY).parent.iterdir()
            if path != folder / LIBRARY
        },
        "inputs": [source.name for source in sources],
        "models": {
            source.name: {
                "fingerprint": source.model.fingerprint,
                "roots": source.model.operators,
                "unreached_roots": unreached.get(source.name),
                "samples": [
                    {
                        "name": call.label,
                        "method": call.method,
                        "inputs": call.signature,
                        "compared": call.expected is not None,
                    }
                    for call in calls[source.name]
                    if call.method
                ],
            }
            for source in sources
            if source.model
        },
        "backends": sorted(resolution.backends),
        "keeps_all_dtypes": resolution.keeps_all_dtypes,
        "operators": {
            name: {"root": name in resolution.roots, "reason": _reason(reason)}
            for name, reason in resolution.operators.items()
        },
        "kernel_dtypes": dtypes,
        "custom_classes": {name: _reason(each) for name, each in resolution.classes.items()},
        "build_features": {name: _reason(each) for name, each in resolution.features.items()},
        "parts": {name: _reason(each) for name, each in resolution.parts.items()},
        "compiled_files": sorted(job.name for job in compiled.jobs),
    }
    return json.dumps(manifest, indent=1, sort_keys=True) + "\n"


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST_NAME
    hint = "Give a folder that `selective build` wrote."
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        is_newer = manifest["format_version"] > FORMAT_VERSION
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", where=str(path), hint=hint) from error
    except (ValueError, LookupError, TypeError) as error:
        raise InputError("is not the manifest of a build", where=str(path), hint=hint) from error
    if is_newer:
        raise InputError(
            f"has format version {manifest['format_version']}, and this program reads up to"
            f" {FORMAT_VERSION}",
            where=str(path),
            hint="Upgrade selective.",
        )
    return manifest


def resolution_of(manifest: Mapping[str, Any]) -> Resolution:
    def reasons(entries: Mapping[str, Mapping[str, str]]) -> dict[str, Reason]:
        return {name: Reason(**fields) for name, fields in entries.items()}

    operators = manifest["operators"]
    return Resolution(
        operators={name: Reason(**entry["reason"]) for name, entry in operators.items()},
        roots=frozenset(name for name, entry in operators.items() if entry["root"]),
        dtypes={
            (tag, dtype): reason
            for tag, entries in manifest["kernel_dtypes"].items()
            for dtype, reason in reasons(entries).items()
        },
        classes=reasons(manifest["custom_classes"]),
        features=reasons(manifest["build_features"]),
        parts=reasons(manifest["parts"]),
        backends=frozenset(manifest["backends"]),
        keeps_all_dtypes=manifest["keeps_all_dtypes"],
    )
