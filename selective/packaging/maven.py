"""A local Maven repository that holds one AAR or JAR."""

from __future__ import annotations

from selective.packaging.java_apis import DEFAULT_JAVA_API, JAVA_APIS
from selective.packaging.resources import fill_template, package_version

# Gradle reads a local repository afresh each time, so an app never has to name another version.
# This program's own is in the POM's description, and in the archive.
_GROUP, _VERSION = "selective", "1.0"


def coordinates(api: str) -> str:
    return f"{_GROUP}:{JAVA_APIS[api]}:{_VERSION}"


def contents_list(api: str) -> str:
    """Each artifact has its own, so that both APIs can share a repository."""
    return f"{_GROUP}/{JAVA_APIS[api]}/contents.json"


def render_repository(api: str, packaging: str, archive: bytes) -> dict[str, bytes]:
    """`packaging` is `aar` or `jar`."""
    artifact = JAVA_APIS[api]
    names = {"group": _GROUP, "artifact": artifact, "version": _VERSION}
    stem = f"{_GROUP}/{artifact}/{_VERSION}/{artifact}-{_VERSION}"
    files = {
        f"{stem}.{packaging}": archive,
        f"{stem}.pom": fill_template(
            "pom.xml", packaging=packaging, made_by=package_version(), **names
        ),
        f"{_GROUP}/{artifact}/maven-metadata.xml": fill_template("maven-metadata.xml", **names),
    }
    if api != DEFAULT_JAVA_API:
        files["selective.gradle"] = fill_template("selective.gradle", coordinates=coordinates(api))
    return files
