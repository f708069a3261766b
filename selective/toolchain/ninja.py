"""Running compile jobs through Ninja. An object appears in the cache whole or not at all."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from selective.binary.truncation import is_cut_short
from selective.core.errors import InputError
from selective.system.cache import mark_used, scratch_folder
from selective.system.lifeline import lifeline, tied
from selective.system.process import environment, failure
from selective.system.programs import NINJA
from selective.system.reporter import Reporter

# The heaviest of PyTorch's files need about this much to compile.
_MEMORY_PER_JOB = 2 << 30
_CONTAINER_MEMORY_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)
_HEADER_COST = 8.0
_COST_WORTH_SHOWING = 3.0
_FINISHED = "finished "


@dataclass(frozen=True)
class Job:
    name: str
    command: tuple[str, ...]
    """All but `-o` and the output."""
    output: Path
    needs: Job | None = None
    """The precompiled header."""
    shortcut: tuple[str, ...] = ()
    """A quicker command, which is tried first and may fail."""


def default_parallelism() -> int:
    if sys.platform == "win32":
        raise AssertionError("no toolchain is found on Windows")
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for limit in _CONTAINER_MEMORY_LIMITS:
        # Without a limit the file is missing, or says `max`.
        with suppress(OSError, ValueError):
            memory = min(memory, int(limit.read_text()))
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(1, min(cores, memory // _MEMORY_PER_JOB))


def compile_jobs(costs: Mapping[Job, float], parallelism: int, reporter: Reporter) -> None:
    """Makes the outputs that are not there yet. `costs` are relative guesses of each job's time."""
    todo = [job for job in costs if not mark_used(job.output) or is_cut_short(job.output)]
    # The longest first, so that no core idles at the end.
    todo.sort(key=lambda job: -costs[job])
    headers = [job.needs for job in todo if job.needs and not job.needs.output.exists()]
    todo = [*dict.fromkeys(headers), *todo]
    if not todo:
        return
    if sum(costs.get(job, _HEADER_COST) for job in todo) < _COST_WORTH_SHOWING:
        reporter = Reporter()
    weights = [costs.get(job, _HEADER_COST) for job in todo]
    with scratch_folder() as folder, lifeline() as descriptor:
        (folder / "build.ninja").write_bytes(os.fsencode(_ninja_file(todo, descriptor)))
        reporter.compiling(0, len(todo), 0)
        with subprocess.Popen(
            [NINJA, "-j", str(parallelism)],
            cwd=folder,
            env=environment({"NINJA_STATUS": ""}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[descriptor],
            encoding="utf-8",
            errors="replace",
        ) as ninja:
            assert ninja.stdout
            done, work, said = 0, 0.0, []
            try:
                for line in ninja.stdout:
                    if line.startswith(_FINISHED):
                        done += 1
                        work += weights[int(line.removeprefix(_FINISHED))]
                        reporter.compiling(done, len(todo), work / sum(weights))
                    else:
                        said.append(line)
            except BaseException:
                ninja.terminate()
                raise
        if ninja.returncode:
            raise _first_failure(todo, folder, "".join(said))


def _ninja_file(todo: list[Job], descriptor: int) -> str:
    lines = ["rule compile", "  command = $command_line", f"  description = {_FINISHED}$out"]
    places = {job: place for place, job in enumerate(todo)}
    for job, place in places.items():
        steps = f"{shlex.join(job.command)} -o {place}.o"
        if job.shortcut:
            steps = f"({shlex.join(job.shortcut)} -o {place}.o >/dev/null 2>&1 || {steps})"
        # A rename within the cache is atomic, so a killed compiler leaves nothing half-written.
        steps += f" && mv {place}.o {shlex.quote(str(job.output))}"
        command = tied(f"({steps}) >{place}.log 2>&1 || (touch {place}.failed; false)", descriptor)
        if "\n" in command:
            raise InputError("Ninja cannot use a path with a line break in it", where=job.name)
        header = places.get(job.needs, "") if job.needs else ""
        lines.append(f"build {place}: compile {header}")
        lines.append(f"  command_line = {command.replace('$', '$$')}")
    return "\n".join(lines) + "\n"


def _first_failure(todo: list[Job], folder: Path, said: str) -> Exception:
    for marker in sorted(folder.glob("*.failed"), key=lambda path: path.stat().st_mtime_ns):
        job = todo[int(marker.stem)]
        output = marker.with_suffix(".log").read_text(errors="replace")
        return failure(f"compiling {job.name}", shlex.join(job.command), output)
    return failure("compiling", str(NINJA), said)
