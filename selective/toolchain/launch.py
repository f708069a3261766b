"""Starting a build's program so that it loads that build's library, and no other."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from selective.core.errors import ToolError
from selective.core.platforms import RUNNER

# A search path cannot hold every folder's name, so the build is reached through this one.
_STAGE = ".build"
_SEARCHED_FIRST = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_LOADED_FIRST = ("LD_PRELOAD", "DYLD_INSERT_LIBRARIES")
_REDIRECTING = ("LD_AUDIT", "DYLD_VERSIONED_LIBRARY_PATH", "DYLD_IMAGE_SUFFIX", "DYLD_ROOT_PATH")
_QEMU_SETTINGS = "QEMU_SET_ENV"
_COMPILERS_LIBRARY = re.compile(r"lib(stdc\+\+|c\+\+|gcc_s|unwind|(a|hwa|l|t|ub)san\b|clang_rt)")


def launch(
    build: Path, emulator: Sequence[str], folder: Path, program: str = RUNNER
) -> tuple[list[str], dict[str, str]]:
    """The start of the command, and the variables to set, for running it in `folder`."""
    runner, stage = build.absolute() / program, folder / _STAGE
    try:
        (stage / program).parent.mkdir(parents=True)
        (stage / "lib").symlink_to(build.absolute() / "lib")
        # A download of CI artifacts loses the permission. The user's folder stays as it is.
        if not os.access(runner, os.X_OK):
            runner = shutil.copyfile(runner, stage / program)
            runner.chmod(0o755)
    except OSError as error:
        raise ToolError(f"cannot be run: {error.strerror}", where=str(build / program)) from error
    names = (*_SEARCHED_FIRST, *_LOADED_FIRST, *_REDIRECTING, _QEMU_SETTINGS)
    variables = {name: _pinned(name, os.environ[name]) for name in names if name in os.environ}
    return [*map(_pinned_settings, emulator), str(runner)], variables


def _pinned(name: str, value: str) -> str:
    """The user's folders stay behind ours: a compiler's own C++ library may be in one."""
    if name in _SEARCHED_FIRST:
        return ":".join([f"{_STAGE}/lib", *filter(None, [value])])
    if name in _LOADED_FIRST:
        paths = re.split("[: ]" if name == "LD_PRELOAD" else ":", value)
        return ":".join(path for path in paths if _COMPILERS_LIBRARY.match(Path(path).name))
    if name == _QEMU_SETTINGS:
        return _pinned_settings(value)
    return "" if name in _REDIRECTING else value


def _pinned_settings(text: str) -> str:
    """`NAME=VALUE,...`, as qemu takes it after `-E`. Any other text stays as it is."""
    settings = (each.partition("=") for each in text.split(","))
    return ",".join(name + (sign and sign + _pinned(name, value)) for name, sign, value in settings)
