"""What `selective bench` prints. docs/reference/bench.md describes the fields."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict

from selective.audit.render.as_table import outline_table
from selective.audit.render.outline import Outline, Row, Table
from selective.builds.bench import BenchResult
from selective.builds.bench_generation import Generation

FORMAT_VERSION = 1
EMULATED = "These figures are an emulator's. They say nothing of a device."
_SOURCES = {"path": "its path", "buffer": "a buffer", "borrowed": "a borrowed buffer"}


def bench_json(result: BenchResult) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **asdict(result)}, indent=1) + "\n"


def bench_table(
    result: BenchResult, *, top: int | None = None, width: int | None = None, colour: bool = False
) -> str:
    threads = f"{result.threads} thread{'s' * (result.threads != 1)}"
    heading = f"{result.model} on {result.machine} ({result.target}), with {threads}"
    heading += f"; optimized for {result.optimize}" if result.optimize else ""
    paragraphs = [f"{result.method}, on {result.sample}"] if result.method else []
    paragraphs += [EMULATED] * result.emulated
    tables = [Table("Time", ("what", ">ms"), list(_times(result)))]
    if result.generation:
        tables.insert(0, _generation(result.generation))
    if memory := list(_memory(result)):
        tables.append(Table("Memory", ("what", ">MB"), memory))
    if result.operators is not None:
        tables.append(_operators(result, top))
    return outline_table(Outline(heading, paragraphs, (), tables), width=width, colour=colour)


def _ms(time: float) -> str:
    return f"{time:,.3f}"


def _times(result: BenchResult) -> Iterator[Row]:
    times = {
        f"loading from {_SOURCES[result.load]}": result.load_ms,
        "the first run": result.first_run_ms,
        "to the first result": result.first_result_ms,
    }
    if latency := result.latency:
        times |= {
            f"latency, median of {latency.runs:,}": latency.median_ms,
            "  least": latency.min_ms,
            "  mean": latency.mean_ms,
            "  90th percentile": latency.p90_ms,
            "  most": latency.max_ms,
            "processor time, mean": latency.cpu_ms,
        }
    return ((what, _ms(time)) for what, time in times.items() if time is not None)


def _generation(found: Generation) -> Table:
    rows: list[Row] = [
        (f"a prompt of {found.prompt_tokens:,}, tokens/s", f"{found.prompt_tokens_per_s:,.1f}"),
        (f"generating {found.tokens:,} more, tokens/s", f"{found.tokens_per_s:,.1f}"),
        ("to the first token, ms", _ms(found.first_token_ms)),
    ]
    return Table("Generation", ("what", ">median"), rows)


def _memory(result: BenchResult) -> Iterator[Row]:
    sizes = {
        "peak" if result.load == "path" else "peak, with the buffer": result.peak_memory_bytes,
        "before loading": result.memory_before_bytes,
        "the model's file": result.peak_memory_bytes and result.model_bytes,
    }
    return ((what, f"{size / 1e6:,.1f}") for what, size in sizes.items() if size)


def _operators(result: BenchResult, top: int | None) -> Table:
    operators, outside = result.operators or (), result.outside_operators_ms or 0
    whole = outside + sum(each.total_ms for each in operators)

    def row(name: str, calls: float | None, time: float) -> Row:
        # A model whose path varies from run to run has a fraction here.
        count = "" if calls is None else f"{calls:,.1f}".removesuffix(".0")
        return name, count, _ms(time), f"{time / (whole or 1):.1%}"

    shown = operators[:top]
    footer = [
        row("outside operators", None, outside),
        row("total", sum(each.calls for each in operators), whole),
    ]
    if rest := operators[len(shown) :]:
        calls, time = sum(each.calls for each in rest), sum(each.total_ms for each in rest)
        footer.insert(0, row(f"{len(rest)} more", calls, time))
    rows = [row(each.name, each.calls, each.total_ms) for each in shown]
    return Table("Operators, in one run", ("operator", ">calls", ">ms", ">share"), rows, footer)
