"""Timing a model through a build's selective-bench."""

from __future__ import annotations

import math
import statistics
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import msgspec

from selective.builds.bench_generation import Generation, generation_of
from selective.builds.folder import BuildFolder
from selective.builds.run import run_program
from selective.core.errors import InputError, ToolError
from selective.core.platforms import BENCH
from selective.read.samples import Call
from selective.system.cache import scratch_folder
from selective.toolchain.machines import Machine

LOADS = ("path", "buffer", "borrowed")
_FIGURES = "./output_figures.json"
_NS_IN_MS = 1e6


@dataclass(frozen=True, kw_only=True)
class BenchOptions:
    method: str = "forward"
    threads: int = 1
    load: str = "path"
    """One of `LOADS`: `selective_model_load`, `..._load_buffer` or `..._load_borrowed`."""
    warmup: int = 2
    """Untimed runs after the first."""
    runs: int | None = None
    """With None, as many as fill `seconds`: at least 3, and at most 10,000."""
    seconds: float = 1.0
    operators: bool = True
    """Whether to run as often again, with a timer on each operator."""
    functionalize: bool = False
    prompt: int | None = None
    """For a model from `save_generator`, the tokens of the prompt: 32 by default, if they fit."""
    tokens: int | None = None
    """Likewise, how many it then generates."""

    def __post_init__(self) -> None:
        if self.load not in LOADS:
            raise InputError(f"load must be one of {', '.join(LOADS)}, not {self.load!r}")
        leasts = {"threads": 1, "warmup": 0, "runs": 1, "seconds": 0, "prompt": 1, "tokens": 1}
        for name, least in leasts.items():
            value = getattr(self, name)
            if value is not None and not least <= value < math.inf:
                raise InputError(f"{name} must be finite and at least {least}, not {value}")


@dataclass(frozen=True, kw_only=True)
class Latency:
    """Of the runs after the warm-up, with no timers on the operators."""

    runs: int
    min_ms: float
    median_ms: float
    mean_ms: float
    p90_ms: float
    max_ms: float
    cpu_ms: float
    """The mean processor time of a run, over all threads."""


@dataclass(frozen=True, kw_only=True)
class OperatorTime:
    """In one run, as the mean of those with timers."""

    name: str
    calls: float
    total_ms: float
    share: float


@dataclass(frozen=True, kw_only=True)
class BenchResult:
    """What needs a run is None if the model was only loaded."""

    target: str
    optimize: str | None
    machine: str
    emulated: bool
    """If so, the figures say nothing of a device."""
    model: str
    model_bytes: int
    method: str | None
    sample: str | None
    threads: int
    load: str
    load_ms: float
    first_run_ms: float | None
    first_result_ms: float | None
    """Loading and the first run together."""
    latency: Latency | None
    memory_before_bytes: int | None
    peak_memory_bytes: int | None
    """Resident, of the whole process, with any buffer. None if the system does not say."""
    operators: tuple[OperatorTime, ...] | None
    """The slowest first."""
    outside_operators_ms: float | None
    """The rest of a run with timers: the interpreter, the C API and the timers themselves."""
    advice: tuple[str, ...] = ()
    """How the model could be made faster."""
    generation: Generation | None = None


class _Figures(msgspec.Struct):
    """As cpp/bench.cpp writes them, in nanoseconds and bytes."""

    memory_before: int
    load: int
    peak_memory: int
    first_run: int | None = None
    cpu: int = 0
    runs: list[int] = []
    steps: list[int] = []
    with_timers: int = 0
    operators: list[tuple[str, int, int]] | None = None


def bench_call(
    build: BuildFolder, model: Path, call: Call, options: BenchOptions, machine: Machine
) -> BenchResult:
    """Raises `VerificationError` if the model does not load or run."""
    words = ["--output", _FIGURES, "--threads", str(options.threads), "--load", options.load]
    words += ["--warmup", str(options.warmup), "--seconds", str(options.seconds)]
    words += ["--runs", str(options.runs)] if options.runs else []
    words += [] if options.operators else ["--no-operators"]
    with scratch_folder() as folder:
        run_program(BENCH, build.path, model, call, words, machine=machine, folder=folder)
        try:
            figures = msgspec.json.decode((folder / _FIGURES).read_bytes(), type=_Figures)
        except (OSError, msgspec.DecodeError) as error:
            raise ToolError(f"gave no figures: {error}", where=str(build.path / BENCH)) from error
    first = figures.first_run
    operators, outside = _operators(figures) if figures.operators is not None else (None, None)
    return BenchResult(
        target=build.target,
        optimize=build.manifest.optimize,
        machine=str(machine),
        emulated=machine.is_emulated,
        model=model.name,
        model_bytes=model.stat().st_size,
        method=options.method if call.later else call.method,
        sample=call.label if call.method else None,
        threads=options.threads,
        load=options.load,
        load_ms=figures.load / _NS_IN_MS,
        first_run_ms=None if first is None else first / _NS_IN_MS,
        first_result_ms=None if first is None else (figures.load + first) / _NS_IN_MS,
        latency=_latency(figures) if figures.runs else None,
        memory_before_bytes=figures.memory_before or None,
        peak_memory_bytes=figures.peak_memory or None,
        operators=operators,
        outside_operators_ms=outside,
        generation=generation_of(call, figures.steps) if call.later else None,
    )


def _latency(figures: _Figures) -> Latency:
    times = sorted(each / _NS_IN_MS for each in figures.runs)
    return Latency(
        runs=len(times),
        min_ms=times[0],
        median_ms=statistics.median(times),
        mean_ms=statistics.mean(times),
        p90_ms=times[math.ceil(len(times) * 9 / 10) - 1],
        max_ms=times[-1],
        cpu_ms=figures.cpu / len(times) / _NS_IN_MS,
    )


def _operators(figures: _Figures) -> tuple[tuple[OperatorTime, ...], float]:
    """Each function of a model has its own entry for an operator, or several."""
    calls, times, runs = Counter[str](), Counter[str](), len(figures.runs)
    for name, count, time in figures.operators or ():
        calls[name] += count
        times[name] += time
    rows = tuple(
        OperatorTime(
            name=name,
            calls=calls[name] / runs,
            total_ms=times[name] / runs / _NS_IN_MS,
            share=times[name] / (figures.with_timers or 1),
        )
        for name in sorted(times, key=lambda name: (-times[name], name))
    )
    return rows, (figures.with_timers - times.total()) / runs / _NS_IN_MS
