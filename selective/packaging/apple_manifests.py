"""The Swift package's manifest and the podspecs, which go beside the XCFrameworks."""

from __future__ import annotations

from collections.abc import Sequence

from selective.packaging.resources import (
    NOTICES_NAME,
    STATIC_LIBRARY,
    fill_template,
    package_version,
)
from selective.packaging.xcframework import STATIC_NAME, Slice, minimum_version

POD_VERSION = "1.13.0.1"
"""Pods that depend on LibTorch-Lite mostly ask for this one, and would refuse PyTorch's own."""


def dynamic_manifests(name: str, slices: Sequence[Slice]) -> dict[str, bytes]:
    notices = f"{name}.xcframework/{slices[0].identifier}/{name}.framework/{NOTICES_NAME}"
    values = {**_facts(slices), "name": name, "version": package_version(), "notices": notices}
    return {
        "Package.swift": fill_template("Package.swift", **values),
        f"{name}.podspec": fill_template("framework.podspec", **values),
    }


def static_podspec(
    slices: Sequence[Slice], link_flags: Sequence[str], version: str = POD_VERSION
) -> dict[str, bytes]:
    """A Swift package cannot ask for -force_load, so the static library is only a pod."""
    folders = {f"SELECTIVE_SLICE_{each.sdk.lower()}": each.identifier for each in slices}
    podspec = fill_template(
        f"{STATIC_NAME}.podspec",
        **_facts(slices),
        version=version,
        library=STATIC_LIBRARY,
        first_slice=f"{STATIC_NAME}.xcframework/{slices[0].identifier}",
        slice_folders=_ruby_hash(folders),
        link_flags=_ruby_string(" ".join(link_flags)),
    )
    return {f"{STATIC_NAME}.podspec": podspec}


def _facts(slices: Sequence[Slice]) -> dict[str, str]:
    manifests = [build.manifest for each in slices for build in each.builds.values()]
    if any(each.rig for each in manifests):
        status = "Built on a rig: it does not run on a phone."
    elif all(each.verified for each in manifests):
        status = "Its models were verified."
    else:
        status = "Not verified: no model has run on it."
    # Without this, a build for any simulator asks for an architecture that is not there.
    simulated = [each.builds.keys() for each in slices if each.is_simulator]
    absent = [cpu for cpus in simulated for cpu in {"arm64", "x86_64"} - cpus]
    settings = {"EXCLUDED_ARCHS[sdk=iphonesimulator*]": absent[0]} if absent else {}
    return {
        "pytorch_version": manifests[0].pytorch_version,
        "minimum_version": minimum_version(slices),
        "status": status,
        "absent_architectures": _ruby_hash(settings),
    }


def _ruby_string(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _ruby_hash(pairs: dict[str, str]) -> str:
    return "{" + ", ".join(" => ".join(map(_ruby_string, each)) for each in pairs.items()) + "}"
