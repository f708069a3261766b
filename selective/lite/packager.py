"""What `selective package` takes from one build."""

from __future__ import annotations

from collections.abc import Iterable

from selective.lite.package.cmake import cmake_package
from selective.lite.package.ios import static_parts
from selective.lite.package.notices import render_notices
from selective.lite.package.parts import PackageParts
from selective.packaging.xcframework import StaticParts


class Packager(PackageParts):
    def notices_text(self, others: Iterable[Packager] = ()) -> bytes:
        """Of a package that holds this build and the `others`."""
        notices = {k: text for each in (self, *others) for k, text in each.notices().items()}
        return render_notices(notices, self.build.manifest.pytorch_version)

    def cmake_files(self, *, static: bool) -> dict[str, bytes]:
        return cmake_package(self.build, self.notices_text(), self.origin if static else None)

    def static_parts(self) -> StaticParts:
        return static_parts(self.origin)
