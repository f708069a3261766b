"""Finding a C++ compiler and a linker, and checking that they work before any real work starts."""

from __future__ import annotations

import os
import platform
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import cmake
import ninja

from selective.core.errors import ToolError
from selective.native.cache import scratch_folder
from selective.native.process import attempt, first_error

CMAKE = Path(cmake.CMAKE_BIN_DIR) / "cmake"
NINJA = Path(ninja.BIN_DIR) / "ninja"

_INSTALLERS = {
    "apt-get": "sudo apt-get install",
    "dnf": "sudo dnf install",
    "zypper": "sudo zypper install",
    "pacman": "sudo pacman -S",
    "apk": "sudo apk add",
}
# Each makes the library smaller, and is used where the linker and the C library both know it.
_OPTIONAL_LINK_FLAGS = ("-Wl,--icf=safe", "-Wl,-z,pack-relative-relocs", "-Wl,-O2")
_TEST_PROGRAM = """\
#include <optional>
#include <string>
const char* words[] = {"a", "b"};
int main(int count, char**) { return std::optional<std::string>(words[count % 2])->empty(); }
"""


@dataclass(frozen=True)
class Toolchain:
    c: Path
    cxx: Path
    is_clang: bool
    description: str
    """The compiler's own name and version, and the machine that it compiles for."""
    link_flags: tuple[str, ...]
    flags: tuple[str, ...] = ()
    """What every compile and link needs in order to be for the target."""
    emulator: tuple[str, ...] = ()
    """The command to put before one of the target's programs, if it cannot be run directly."""


def install_hint(packages: str) -> str:
    for manager, command in _INSTALLERS.items():
        if shutil.which(manager):
            return f"Install it with: {command} {packages}"
    return f"Install these packages: {packages}"


def require_program(name: str, *, purpose: str) -> Path:
    if found := shutil.which(name):
        return Path(found)
    raise ToolError(f"{name} is needed {purpose}, and is not on PATH", hint=install_hint(name))


def newest_program(name: str) -> Path | None:
    """The newest of `name-19`, `name-18` and so on, or else plain `name`."""
    versions = {
        int(suffix)
        for folder in os.get_exec_path()
        for path in Path(folder).glob(f"{name}-[0-9]*")
        if (suffix := path.name.removeprefix(f"{name}-")).isdigit()
    }
    names = [*(f"{name}-{version}" for version in sorted(versions, reverse=True)), name]
    return next((Path(found) for each in names if (found := shutil.which(each))), None)


def find_toolchain(compiler: str | None = None) -> Toolchain:
    """`compiler` is `clang`, `gcc` or a C++ compiler's command. The default is $CXX, else clang,
    else gcc."""
    if sys.platform != "linux":
        raise ToolError(f"runtimes are built on Linux, and this is {platform.system()}")
    cxx = _find_cxx(compiler or os.environ.get("CXX"))
    version = attempt([cxx, "--version"]).stdout.partition("\n")[0]
    machine = attempt([cxx, "-dumpmachine"]).stdout.strip()
    is_clang = "clang" in version
    return Toolchain(_find_c(cxx), cxx, is_clang, f"{version}, {machine}", _link_flags(cxx))


def _find_cxx(wanted: str | None) -> Path:
    if wanted is None:
        found = newest_program("clang++") or newest_program("g++") or shutil.which("c++")
    elif wanted in ("clang", "gcc"):
        found = newest_program({"clang": "clang++", "gcc": "g++"}[wanted])
    else:
        found = shutil.which(wanted)
    if not found:
        raise ToolError(
            f"the C++ compiler {wanted} was not found" if wanted else "no C++ compiler was found",
            hint=install_hint("g++" if wanted == "gcc" else "clang lld"),
        )
    return Path(found).absolute()


def _find_c(cxx: Path) -> Path:
    partners = {"clang++": "clang", "g++": "gcc", "c++": "cc"}
    sibling = cxx.with_name(re.sub(r"(clang|g|c)\+\+", lambda word: partners[word[0]], cxx.name))
    found = shutil.which(sibling if sibling != cxx else os.environ.get("CC", "cc"))
    if not found:
        raise ToolError(f"{cxx} has no C compiler beside it", hint=install_hint(sibling.name))
    return Path(found).absolute()


def _link_flags(cxx: Path) -> tuple[str, ...]:
    with scratch_folder() as folder:
        (folder / "test.cpp").write_text(_TEST_PROGRAM)

        def link(*flags: str) -> str | None:
            """What goes wrong with these flags, if anything."""
            command = [str(cxx), "test.o", "-o", "test", "-Wl,--fatal-warnings", *flags]
            result = attempt(command, cwd=folder)
            result = result if result.returncode else attempt([folder / "test"])
            return first_error(result.stderr) if result.returncode else None

        compiled = attempt([cxx, "-std=c++17", "-fPIC", "-c", "test.cpp"], cwd=folder)
        flags: list[str] = []
        if lld := newest_program("ld.lld"):
            # The driver looks for the plain name, which sits beside a versioned one's target.
            flags = [f"-B{lld.resolve().parent}", "-fuse-ld=lld"]
            flags = [] if link(*flags) else flags
        problem = first_error(compiled.stderr) if compiled.returncode else link(*flags)
        if problem:
            raise ToolError(
                f"{cxx} cannot build a C++17 program:\n{problem}",
                hint=f"The C++ library or the linker may be missing. {install_hint('g++')}",
            )
        if not link(*flags, *_OPTIONAL_LINK_FLAGS):
            return (*flags, *_OPTIONAL_LINK_FLAGS)
        return (*flags, *(flag for flag in _OPTIONAL_LINK_FLAGS if not link(*flags, flag)))
