"""Finding the programs that a build runs, and saying how to install them."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

import cmake
import ninja

from selective.core.errors import ToolError

CMAKE = Path(cmake.CMAKE_BIN_DIR) / "cmake"
NINJA = Path(ninja.BIN_DIR) / "ninja"

_INSTALLERS = {
    "apt-get": "sudo apt-get install",
    "dnf": "sudo dnf install",
    "zypper": "sudo zypper install",
    "pacman": "sudo pacman -S",
    "apk": "sudo apk add",
    "brew": "brew install",
}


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


def find_javac() -> Path:
    home = os.environ.get("JAVA_HOME")
    # By its bare name, or Windows would not try `.exe`.
    if found := (home and shutil.which("javac", path=f"{home}/bin")) or shutil.which("javac"):
        return Path(found)
    raise ToolError(
        "javac is needed to compile the Java binding, and is not in $JAVA_HOME or on PATH",
        hint=install_hint("default-jdk-headless"),
    )
