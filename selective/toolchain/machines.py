"""Where a target's programs run: on this machine, under an emulator, or on an Android device."""

from __future__ import annotations

import os
import secrets
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from selective.core.errors import ToolError
from selective.core.platforms import RUNNER, Platform
from selective.system.process import attempt, run
from selective.system.programs import install_hint
from selective.toolchain.launch import launch
from selective.toolchain.targets import Target

_DEVICE_SCRATCH = "/data/local/tmp"


class Machine(Protocol):
    """`str` of one names it in messages."""

    @property
    def is_emulated(self) -> bool: ...

    def run(
        self,
        build: Path,
        model: Path,
        words: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        program: str = RUNNER,
    ) -> subprocess.CompletedProcess[str]:
        """Runs one of the build's programs in `folder`, where its inputs and outputs are."""


@dataclass(frozen=True)
class Local:
    emulator: tuple[str, ...] = ()

    def __str__(self) -> str:
        return Path(self.emulator[0]).name if self.emulator else "this machine"

    @property
    def is_emulated(self) -> bool:
        return bool(self.emulator)

    def run(
        self,
        build: Path,
        model: Path,
        words: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        program: str = RUNNER,
    ) -> subprocess.CompletedProcess[str]:
        start, variables = launch(build, self.emulator, folder, program)
        command = [*start, str(model.absolute()), *words]
        return attempt(command, cwd=folder, env={**variables, **env})


@dataclass(frozen=True)
class AndroidDevice:
    adb: str
    serial: str

    def __str__(self) -> str:
        return "an Android device"

    @property
    def is_emulated(self) -> bool:
        return self.serial.startswith("emulator-")

    def run(
        self,
        build: Path,
        model: Path,
        words: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        program: str = RUNNER,
    ) -> subprocess.CompletedProcess[str]:
        adb = [self.adb, "-s", self.serial]
        remote = f"{_DEVICE_SCRATCH}/selective-{secrets.token_hex(6)}"
        copies = {build / "lib": "lib", build / "bin": "bin", model: "model.ptl", folder: "work"}
        settings = [
            f"{name}={value}" for name, value in {**env, "LD_LIBRARY_PATH": "../lib"}.items()
        ]
        command = shlex.join(["env", *settings, f"../{program}", "../model.ptl", *words])
        try:
            run([*adb, "shell", f"mkdir -p {remote}"], doing="preparing the device")
            for path, name in copies.items():
                run(
                    [*adb, "push", path.absolute(), f"{remote}/{name}"],
                    doing="copying to the device",
                )
            # An empty folder is not pushed.
            script = f"cd {remote} && chmod 755 {program} && mkdir -p work && cd work && {command}"
            result = attempt([*adb, "shell", script])
            run([*adb, "pull", f"{remote}/work/.", folder], doing="copying from the device")
        finally:
            attempt([*adb, "shell", f"rm -rf {remote}"])
        return result


def find_machine(target: Target, platform: Platform, emulator: Sequence[str] = ()) -> Machine:
    """Raises `ToolError` when nothing here can run the target's programs.

    `emulator` is the toolchain's, for a target that names none.
    """
    emulator = target.emulator or emulator
    if target.device == "adb" or (platform.system == "android" and not emulator):
        return _find_device(platform)
    if platform.is_this_machine:
        return Local()
    if not emulator:
        hint = None if platform.is_apple else "Give the target an `emulator`."
        raise ToolError(f"nothing here runs programs for {platform}", hint=hint)
    if not shutil.which(emulator[0]):
        hint = install_hint(" ".join(target.packages) or emulator[0])
        raise ToolError(f"the emulator {emulator[0]} is not on PATH", hint=hint)
    return Local(tuple(emulator))


def _find_device(platform: Platform) -> AndroidDevice:
    adb = shutil.which("adb")
    if not adb:
        raise ToolError("adb is not on PATH", hint=install_hint("adb"))
    rows = (line.split() for line in attempt([adb, "devices"]).stdout.splitlines())
    chosen = os.environ.get("ANDROID_SERIAL")
    for serial in sorted(row[0] for row in rows if row[1:] == ["device"]):
        if serial == (chosen or serial):
            abis = attempt([adb, "-s", serial, "shell", "getprop ro.product.cpu.abilist"]).stdout
            if not platform.android_abi or platform.android_abi in abis.strip().split(","):
                return AndroidDevice(adb, serial)
    raise ToolError(
        f"no Android device for {platform.android_abi or platform.architecture} is attached",
        hint="Attach one with USB debugging on, and see that `adb devices` lists it.",
    )
