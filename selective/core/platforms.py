"""The system and architecture that a compiler's target triple stands for."""

from __future__ import annotations

import platform
import re
import sys
from dataclasses import dataclass

from selective.core.errors import InputError

_SYSTEMS = {"linux": "linux", "ios": "ios", "darwin": "darwin", "macos": "darwin"}
_ANDROID_ABIS = {"aarch64": "arm64-v8a", "armv7": "armeabi-v7a", "x86_64": "x86_64", "i686": "x86"}
RUNNER = "bin/selective-run"
"""In a build folder, beside `Platform.library`."""
BENCH = "bin/selective-bench"
PAGE_SIZE = 16384
"""What Google Play asks load segments to be aligned to."""


@dataclass(frozen=True)
class Platform:
    system: str
    """`linux`, `darwin`, `android` or `ios`."""
    architecture: str
    android_abi: str | None = None
    android_api_level: int | None = None
    is_simulator: bool = False

    @property
    def is_this_machine(self) -> bool:
        return self == this_machine()

    @property
    def is_apple(self) -> bool:
        return self.system in ("darwin", "ios")

    @property
    def is_device(self) -> bool:
        """Its libraries get large pages, a build id and a file of symbols."""
        is_arm_linux = self.system == "linux" and self.architecture in ("aarch64", "armv7")
        return self.system == "android" or is_arm_linux

    @property
    def library(self) -> str:
        return f"lib/libselective_runtime.{'dylib' if self.is_apple else 'so'}"

    def __str__(self) -> str:
        return f"{self.system}{' simulator' * self.is_simulator} on {self.architecture}"


def _normal(architecture: str) -> str:
    if architecture in ("arm64", "amd64"):
        return {"arm64": "aarch64", "amd64": "x86_64"}[architecture]
    return "armv7" if re.fullmatch(r"(arm|thumb)(v7\w*)?", architecture) else architecture


def this_machine() -> Platform:
    return Platform(sys.platform, _normal(platform.machine()))


def platform_of(triple: str) -> Platform:
    architecture = _normal(triple.partition("-")[0])
    if android := re.search(r"-android(?:eabi)?(\d*)", triple):
        level = int(android[1]) if android[1] else None
        return Platform("android", architecture, _ANDROID_ABIS.get(architecture), level)
    for word, system in _SYSTEMS.items():
        if f"-{word}" in triple:
            return Platform(system, architecture, is_simulator=triple.endswith("-simulator"))
    raise InputError(
        f"the compiler builds for {triple or 'an unknown system'}, and runtimes are built for"
        " macOS, Linux, Android and iOS",
        hint="Choose another --target. `selective doctor` lists them.",
    )
