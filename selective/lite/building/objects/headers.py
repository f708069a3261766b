"""The headers that a build puts before PyTorch's: our hooks, allowlists and precompiled ones."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from selective.emit.header import HEADER_NAME
from selective.lite.building.objects.variants import CPP
from selective.lite.building.source.workspace import Workspace
from selective.system.cache import digest, local_prefix, made_once
from selective.system.files import write_if_changed
from selective.system.reporter import Reporter
from selective.toolchain.ninja import Job

ATEN, C10 = '#include "../common.h"\n', "#include <c10/core/TensorImpl.h>\n"
"""What the precompiled header of each library holds."""
SMALLEST = "-Oz"
# These take a header that was precompiled with -Os for a file with -Oz. Clang 23 refuses it.
_IGNORES_SIZE_LEVEL = re.compile(r"clang version 1\d\.")


class Headers:
    def __init__(self, workspace: Workspace, *, can_precompile: bool) -> None:
        self._folder, self._is_clang = workspace.folder, workspace.toolchain.is_clang
        self._can_precompile = can_precompile
        self._shares_levels = bool(_IGNORES_SIZE_LEVEL.search(workspace.toolchain.description))
        self._support = self._copy_support_headers()
        # Clang refuses a precompiled header once its inputs have other dates, as after a restore.
        self._prefix = local_prefix(self._support / "pch", self._support / "pch/common.h")
        self.hook_flags = (f"-I{self._support}/hooks", f"-ffile-prefix-map={self._support}/=")

    def _copy_support_headers(self) -> Path:
        """A precompiled header remembers its inputs' paths and dates, which a reinstall changes."""
        headers = sorted([*CPP.glob("hooks/**/*.h"), *CPP.glob("pch/*.h")])
        folder = self._folder / f"support-{digest(*map(Path.read_bytes, headers))[:12]}"

        def make() -> None:
            for name in ("hooks", "pch"):
                shutil.copytree(CPP / name, folder / name)

        return made_once(folder, make, Reporter())

    def allowlist_flag(self, header: str) -> str:
        """Makes this the text of `selected_mobile_ops.h`."""
        folder = self._folder / "slices" / digest(header)
        write_if_changed(folder / "ATen" / HEADER_NAME, header)
        return f"-I{folder}"

    def precompiled(self, flags: Sequence[str], text: str) -> Job | None:
        if not self._can_precompile:
            return None
        levels = [flag for flag in flags if flag.startswith("-O") and flag != SMALLEST]
        is_shared = self._shares_levels and levels[-1:] == ["-Os"]
        compiler, *rest = (flag for flag in flags if flag != SMALLEST or not is_shared)
        source = self._support / "pch" / (self._prefix + digest(compiler, *rest)) / "common.h"
        write_if_changed(source, text)
        command = (
            *(compiler, self.allowlist_flag(""), *rest),
            *["-fpch-instantiate-templates"] * self._is_clang,
            # Without -c, a linker flag in the compiler's own settings would make it link.
            *("-x", "c++-header", "-c", str(source)),
        )
        output = source.with_suffix(".h.pch" if self._is_clang else ".h.gch")
        return Job("the precompiled header", command, output)

    def flags_to_use(self, precompiled: Job | None) -> tuple[str, ...]:
        if precompiled is None:
            return ()
        if self._is_clang:
            return ("-include-pch", str(precompiled.output))
        return ("-include", str(precompiled.output.with_suffix("")))
