"""`selective doctor`: what this machine has and lacks for a target."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass

from selective.commands.runtimes import lite
from selective.core.errors import InputError, ToolError
from selective.system.cache import cache_folder
from selective.system.programs import find_javac, install_hint, require_program
from selective.toolchain.machines import find_machine
from selective.toolchain.probe import Toolchain, find_toolchain
from selective.toolchain.stand_in import find_stand_in
from selective.toolchain.targets import Target


@dataclass(frozen=True)
class Requirement:
    name: str
    is_met: bool
    detail: str
    fix: str | None = None
    is_optional: bool = False
    """A build works without it, but is larger or unverified."""


def examine(target: Target, compiler: str | None = None) -> list[Requirement]:
    """Stops at a missing compiler, since the rest depends on what that builds for."""
    cache = _try("cache", _writable_cache)
    if not cache.is_met:
        return [cache]
    try:
        toolchain = find_toolchain(compiler, target)
    except (ToolError, InputError) as error:
        return [cache, _unmet("compiler", error)]
    found = [cache, Requirement("compiler", True, toolchain.description)]
    if toolchain.platform.system == "linux":
        found.append(_optimisation(toolchain))
    found.append(_try("sources", _sources))
    found.append(_machine(target, toolchain, compiler))
    if "aar" in target.package_formats:
        found.append(_try("javac", lambda: str(find_javac()), is_optional=True))
    return found


def _unmet(name: str, error: ToolError | InputError, is_optional: bool = False) -> Requirement:
    detail = f"{error.where}: {error.message}" if error.where else error.message
    return Requirement(name, False, detail, error.hint, is_optional)


def _try(name: str, find: Callable[[], str], is_optional: bool = False) -> Requirement:
    try:
        return Requirement(name, True, find(), is_optional=is_optional)
    except ToolError as error:
        return _unmet(name, error, is_optional)


def _writable_cache() -> str:
    hint = "Set SELECTIVE_CACHE to a folder that you may write to."
    try:
        folder = cache_folder()
    except OSError as error:
        raise ToolError(
            f"cannot be made: {error.strerror}", where=error.filename, hint=hint
        ) from error
    if not os.access(folder, os.W_OK):
        raise ToolError("may not be written to", where=str(folder), hint=hint)
    return str(folder)


def _optimisation(toolchain: Toolchain) -> Requirement:
    if toolchain.has_lto:
        return Requirement("LTO", True, "link-time optimisation works", is_optional=True)
    detail = "link-time optimisation needs clang and lld, 18 or later; libraries will be larger"
    return Requirement("LTO", False, detail, install_hint("clang-19 lld-19"), is_optional=True)


def _sources() -> str:
    if not lite().clones_sources():
        return "fetched from Debian's source packages"
    require_program("git", purpose="to fetch PyTorch's sources")
    return "fetched with git"


def _machine(target: Target, toolchain: Toolchain, compiler: str | None) -> Requirement:
    try:
        machine = find_machine(target, toolchain.platform, toolchain.emulator)
    except ToolError as error:
        stand_in = find_stand_in(target, toolchain, compiler)
        instead = f"traced as {stand_in}" if stand_in else "not traced"
        detail = f"{error.message}, so builds are {instead} and not verified"
        return Requirement("running", False, detail, error.hint, is_optional=True)
    detail = f"traced and verified on {machine}"
    if target.rig:
        detail = f"run on {machine}, which as a rig verifies nothing for a phone"
    return Requirement("running", True, detail, is_optional=True)
