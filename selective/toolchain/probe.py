"""A target's compiler and linker, checked to work before any real work starts."""

from __future__ import annotations

import platform as host
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from selective.core.errors import ToolError
from selective.core.platforms import PAGE_SIZE, Platform, platform_of
from selective.system.cache import scratch_folder
from selective.system.process import attempt, first_error
from selective.system.programs import install_hint, newest_program
from selective.toolchain.find import XCODE_HINT, Compilers, find_compilers
from selective.toolchain.targets import Target, load_target

# Objects hold machine code, which the link graph reads, and bitcode for the last link.
# Not -funified-lto: with it, clang 19 leaves the vtables out of the machine code.
LTO_COMPILE_FLAGS = ("-flto", "-ffat-lto-objects")
# Half of the link is code generation, which partitions spread over cores. Their number affects
# the bytes, so it is the same on every machine.
_LTO_LINK_FLAGS = ("-Wl,--fat-lto-objects,--lto-partitions=2",)

# Each makes the library smaller, and is used where the linker knows it.
_OPTIONAL_LINK_FLAGS = ("-Wl,--icf=safe", "-Wl,-O2")
# The C library must know this one too, which only running a program shows.
_PACKED_RELOCATIONS = "-Wl,-z,pack-relative-relocs"
_DEVICE_LINK_FLAGS = (f"-Wl,-z,max-page-size={PAGE_SIZE}", "-Wl,--build-id=sha1")
_TEST_PROGRAM = """\
#include <optional>
const char* words[] = {"a", "b"};
int main(int count, char**) { return !std::optional<const char*>(words[count % 2]); }
"""


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    c: Path
    cxx: Path
    is_clang: bool
    description: str
    """The compiler's own name and version, and the machine that it compiles for."""
    platform: Platform
    flags: tuple[str, ...] = ()
    """What every compile and link needs in order to be for the target."""
    link_flags: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    """Link flags that go after the objects."""
    has_lto: bool = False
    objcopy: Path | None = None
    """Only where symbols go into a file of their own."""
    emulator: tuple[str, ...] = ()
    """The command to put before one of the target's programs, if it cannot be run directly."""
    cmake: Mapping[str, str] = field(default_factory=dict)
    """What makes CMake use this toolchain."""


def find_toolchain(compiler: str | None = None, target: Target | None = None) -> Toolchain:
    """`compiler` is `clang`, `gcc` or a C++ compiler's command. The default is $CXX, else clang,
    else gcc."""
    target = target or load_target("host")
    _require_host(target)
    found = find_compilers(compiler, target)
    flags = (*found.flags, *target.flags)
    version = attempt([found.cxx, "--version"]).stdout.partition("\n")[0]
    triple = attempt([found.cxx, *flags, "-dumpmachine"]).stdout.strip()
    platform = platform_of(triple)
    if target.triple and platform != platform_of(target.triple):
        raise ToolError(
            f"{found.cxx} builds for {platform}, and {target.name} is {platform_of(target.triple)}",
            hint="Leave out --compiler, or name a compiler for that target.",
        )
    emulator = () if platform.is_this_machine else (*target.emulator,) or found.emulator
    libraries = (*target.link_flags, *found.libraries)
    with scratch_folder() as folder:
        trial = _Trial(folder, [str(found.cxx), *flags], libraries)
        link_flags, has_lto = _choose_link_flags(trial, found, platform, target, emulator)
    return Toolchain(
        c=found.c,
        cxx=found.cxx,
        is_clang="clang" in version,
        description=f"{version}, {triple}",
        platform=platform,
        flags=flags,
        link_flags=link_flags,
        libraries=libraries,
        # gcc takes the same flags, but lld would pass over its bitcode.
        has_lto=has_lto and "clang" in version,
        objcopy=binary_tool(trial.driver, "objcopy") if platform.is_device else None,
        emulator=emulator,
        cmake=found.cmake,
    )


def _require_host(target: Target) -> None:
    if sys.platform == "win32":
        raise ToolError(
            "compiling needs Linux or macOS, and this is Windows",
            hint="Run this command in WSL (`wsl --install`), in a container or in CI."
            " The commands that compile nothing work here.",
        )
    if target.toolchain_file or target.xcode_sdk or sys.platform == "linux":
        return
    needs_linux = target.triple and not platform_of(target.triple).is_apple
    if needs_linux or sys.platform != "darwin":
        hosts = "Linux" if needs_linux else "Linux or macOS"
        raise ToolError(f"{target.name} is built on {hosts}, and this is {host.system()}")


@dataclass(frozen=True)
class _Trial:
    """Each step on the test program gives what went wrong, if anything."""

    folder: Path
    driver: Sequence[str]
    libraries: Sequence[str]

    def compile(self, *flags: str) -> str | None:
        (self.folder / "test.cpp").write_text(_TEST_PROGRAM)
        return self.run(*self.driver, "-std=c++17", "-fPIC", *flags, "-c", "test.cpp")

    def link(self, *flags: str) -> str | None:
        return self.run(*self.driver, "test.o", "-o", "test", *flags, *self.libraries)

    def run(self, *command: str) -> str | None:
        result = attempt(command, cwd=self.folder)
        return first_error(result.stderr) if result.returncode else None


def _choose_link_flags(
    trial: _Trial, found: Compilers, platform: Platform, target: Target, emulator: Sequence[str]
) -> tuple[tuple[str, ...], bool]:
    """Also says whether link-time optimisation works with them."""
    flags = [*found.link_flags, *(_DEVICE_LINK_FLAGS if platform.is_device else ())]

    def accepts(*more: str) -> bool:
        return not trial.link(*flags, "-Wl,--fatal-warnings", *more)

    problem = trial.compile()
    # The NDK and Xcode bring their own linkers.
    if not problem and platform.system == "linux" and (lld := newest_program("ld.lld")):
        # The driver looks for the plain name, which sits beside a versioned one's target.
        with_lld = [f"-B{lld.resolve().parent}", "-fuse-ld=lld"]
        flags += with_lld if accepts(*with_lld) else []
    if problem := problem or trial.link(*flags):
        packages = "g++" if platform.is_this_machine else " ".join(target.packages)
        advice = XCODE_HINT if platform.is_apple else packages and install_hint(packages)
        raise ToolError(
            f"{found.cxx} cannot build a C++17 program for {platform}:\n{problem}",
            hint=f"The C++ library or the linker may be missing. {advice}".strip(),
        )
    if platform.is_apple:
        return tuple(flags), False
    flags += [flag for flag in _OPTIONAL_LINK_FLAGS if accepts(flag)]
    can_run = platform.is_this_machine or (emulator and shutil.which(emulator[0]))
    # On Android it would have to run on the oldest version that the target allows.
    may_pack = can_run and platform.system == "linux" and accepts(_PACKED_RELOCATIONS)
    if may_pack and not trial.run(*emulator, "./test"):
        flags.append(_PACKED_RELOCATIONS)
    return tuple(flags), not trial.compile(*LTO_COMPILE_FLAGS) and accepts(
        *lto_link_flags(platform)
    )


def lto_link_flags(platform: Platform) -> tuple[str, ...]:
    # Only with -flto does clang tell the linker to emulate thread-local variables, which Android
    # does not have before version 10.
    return (*_LTO_LINK_FLAGS, *["-flto"] * (platform.system == "android"))


def binary_tool(driver: Sequence[str | Path], name: str) -> Path:
    """The compiler knows which of LLVM's or binutils' programs handles its target."""
    for candidate in (f"llvm-{name}", name):
        if found := shutil.which(
            attempt([*driver, f"-print-prog-name={candidate}"]).stdout.strip()
        ):
            return Path(found)
    raise ToolError(f"{name} is needed, and the compiler knows of none", hint=install_hint("llvm"))
