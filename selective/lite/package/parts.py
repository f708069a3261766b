"""The parts of a package that need the sources or the target's compiler.

A build makes them, and its folder carries them.
"""

from __future__ import annotations

import sys
from functools import cached_property

from selective.builds.folder import BuildFolder
from selective.builds.provenance import recall
from selective.catalog.torchvision import FOLDER
from selective.core.errors import SelectiveError, ToolError
from selective.lite.building.origin import Reopened, reopen_build
from selective.lite.building.source.torchvision import LICENSE, fetch_torchvision
from selective.lite.building.source.workspace import Workspace
from selective.lite.package.notices import collect_notices, ndk_notices
from selective.packaging.aar import ndk_major_version
from selective.packaging.carried import (
    AndroidParts,
    Carried,
    Notices,
    read_carried,
    render_carried,
)
from selective.packaging.java_binding import compile_jni
from selective.system.reporter import Reporter
from selective.toolchain.probe import Toolchain, find_toolchain


def files_for_packaging(
    build: BuildFolder, workspace: Workspace, reporter: Reporter
) -> dict[str, bytes]:
    """A runtime that cannot be packaged is still of use, so a failure here only warns."""
    notices, android = None, None
    try:
        notices = _notices(build, workspace)
        if build.platform.system == "android":
            toolchain = workspace.toolchain
            android = AndroidParts(compile_jni(build, toolchain), ndk_major_version(toolchain))
    except SelectiveError as error:
        reporter.warn(f"`selective package` will fail{' for an AAR' * bool(notices)}: {error}")
    return render_carried(build, Carried(notices, android))


class PackageParts:
    def __init__(self, build: BuildFolder, reporter: Reporter) -> None:
        self.build, self._reporter, self._carried = build, reporter, read_carried(build)

    @property
    def is_in_cache(self) -> bool:
        return recall(self.build.manifest) is not None

    @cached_property
    def origin(self) -> Reopened:
        return reopen_build(self.build.path, self._reporter)

    def notices(self) -> Notices:
        if not self._carried.notices:
            raise self._lacks("licence notices")
        return self._carried.notices

    def android(self) -> AndroidParts:
        if not self._carried.android:
            raise self._lacks("JNI library of this version of selective")
        return self._carried.android

    def toolchain(self) -> Toolchain:
        """One that can link C against the library."""
        # On Windows, this says where to compile instead.
        if self.build.platform.is_this_machine or sys.platform == "win32":
            return find_toolchain()
        if not self.is_in_cache:
            raise self._lacks("JNI library for a desktop, and the cache does not know this build")
        return self.origin.compiler.planner.workspace.toolchain

    def _lacks(self, part: str) -> ToolError:
        hint = "Build it again with this version of selective, and copy the whole folder."
        return ToolError(f"has no {part}", where=str(self.build.path), hint=hint)


def _notices(build: BuildFolder, workspace: Workspace) -> Notices:
    notices = collect_notices(workspace.source, build.manifest.compiled_files)
    if any(name.startswith(FOLDER) for name in build.manifest.compiled_files):
        licence = fetch_torchvision(workspace.release, Reporter()) / LICENSE
        notices[f"torchvision: {LICENSE}"] = licence.read_text(encoding="utf-8").strip("\n")
    if build.platform.system == "android":
        notices |= ndk_notices(workspace.toolchain.cxx)
    return notices
