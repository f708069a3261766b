"""The flags that we add to those that PyTorch's CMake gives a file."""

from __future__ import annotations

from selective.lite.building.objects.headers import SMALLEST, Headers
from selective.lite.building.source.workspace import GENERATED, Unit, Workspace

# Unwind tables only for code that can throw.
_FEWER_UNWIND_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
# Makes a declaration of the start-up object that older libstdc++ puts in each file. See checks.cpp.
_NO_STREAM_INITIALIZER = "-D__ioinit=no_stream_initializer()"


def flags_of(unit: Unit, workspace: Workspace, headers: Headers, *, cold: bool) -> tuple[str, ...]:
    folder = workspace.folder
    # Error messages hold __FILE__: short, and the same wherever the cache is.
    maps = [f"-ffile-prefix-map={folder / part}/=" for part in ("source", GENERATED)]
    smallest = [SMALLEST] if cold and workspace.toolchain.is_clang else []
    compiler, *given = unit.command
    # An exception may pass through C, which needs its tables for that.
    if unit.path.suffix not in (".cpp", ".cc"):
        return (compiler, *given, "-w", *maps, *smallest)
    hooks = headers.hook_flags * (unit.library in ("c10", "torch_cpu"))
    unwinding = _FEWER_UNWIND_TABLES * (not workspace.toolchain.platform.is_apple)
    return (
        compiler,
        *hooks,
        *given,
        "-w",
        *maps,
        *smallest,
        *unwinding,
        _NO_STREAM_INITIALIZER,
    )
