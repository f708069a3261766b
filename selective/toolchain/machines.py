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
from selective.system.process import attempt, failure, run
from selective.system.programs import install_hint
from selective.toolchain.launch import launch
from selective.toolchain.targets import Target

_DEVICE_SCRATCH = "/data/local/tmp"
_SCRIPT, _CODE, _OUT, _ERR = ".run.sh", ".exit-code", ".stdout", ".stderr"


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
        variables = {**env, "LD_LIBRARY_PATH": "../lib"}
        # Android 5 has no `env`.
        settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
        command = shlex.join([f"../{program}", "../model.ptl", *words])
        # Before Android 7, adb drops the exit code, mixes the streams and takes only a short
        # command. So all of these travel as files.
        script = f"chmod 755 ../{program}; {settings} {command}; echo $? >{_CODE}\n"
        (folder / _SCRIPT).write_bytes(script.encode(errors="surrogateescape"))
        try:
            run([*adb, "shell", f"mkdir -p {remote}"], doing="preparing the device")
            for path, name in copies.items():
                run(
                    [*adb, "push", path.absolute(), f"{remote}/{name}"],
                    doing="copying to the device",
                )
            shell = attempt([*adb, "shell", f"cd {remote}/work && sh {_SCRIPT} >{_OUT} 2>{_ERR}"])
            run([*adb, "pull", f"{remote}/work/.", folder], doing="copying from the device")
        finally:
            attempt([*adb, "shell", f"rm -rf {remote}"])
        _, code, output, errors = (_take(folder / name) for name in (_SCRIPT, _CODE, _OUT, _ERR))
        if not code.strip().isdigit():
            raise failure("running on the device", command, shell.stdout + shell.stderr + errors)
        return subprocess.CompletedProcess(command, int(code), output, errors)


def _take(path: Path) -> str:
    text = path.read_text("utf-8", errors="replace") if path.exists() else ""
    path.unlink(missing_ok=True)
    return text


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
    wanted, passed_over = platform.android_abi, ""
    for serial in sorted(row[0] for row in rows if row[1:] == ["device"]):
        if serial != (chosen or serial):
            continue
        listed = attempt([adb, "-s", serial, "shell", "getprop ro.product.cpu.abilist"]).stdout
        abis = listed.strip().split(",")
        if wanted in abis and _is_translated(wanted, abis):
            passed_over = f" ({serial} only translates Arm code, which verifies nothing)"
        elif not wanted or wanted in abis:
            return AndroidDevice(adb, serial)
    raise ToolError(
        f"no Android device for {wanted or platform.architecture} is attached{passed_over}",
        hint="Attach one with USB debugging on, and see that `adb devices` lists it.",
    )


def _is_translated(abi: str, offered: Sequence[str]) -> bool:
    """An x86 emulator or laptop lists Arm's ABIs too. No Arm device lists another processor's."""
    return abi.startswith("arm") and not all(each.startswith("arm") for each in offered)
