"""Renaming and joining Mach-O files, with Xcode's tools or LLVM's."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from selective.core.errors import ToolError
from selective.system.cache import scratch_folder
from selective.system.process import run
from selective.system.programs import install_hint, newest_program


def with_install_name(library: bytes, name: str) -> bytes:
    tool = _tool("install_name_tool", "llvm-install-name-tool")
    with scratch_folder() as folder:
        # The signature of a library for the simulator is made again, and holds the file's name.
        path = folder / Path(name).name
        path.write_bytes(library)
        run([tool, "-id", name, path], doing="renaming the library")
        return path.read_bytes()


def universal(files: Sequence[bytes]) -> bytes:
    """One file for all the architectures of these libraries or archives."""
    if len(files) == 1:
        return files[0]
    with scratch_folder() as folder:
        paths = [folder / str(place) for place in range(len(files))]
        for path, content in zip(paths, files, strict=True):
            path.write_bytes(content)
        lipo, joined = _tool("lipo", "llvm-lipo"), folder / "all"
        run([lipo, "-create", *paths, "-output", joined], doing="joining the architectures")
        return joined.read_bytes()


def _tool(apples: str, llvms: str) -> Path:
    if found := shutil.which(apples) or newest_program(llvms):
        return Path(found)
    message = f"an XCFramework needs Xcode's {apples} or {llvms}, and neither is on PATH"
    raise ToolError(message, hint=install_hint("llvm"))
