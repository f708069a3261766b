"""The tables of what an app ships beside the runtime."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from selective.audit.report import Report
from selective.core.errors import first_few
from selective.core.weights import BYTES_OF_A_VALUE, PLAIN, WAYS, WeightSize

Row = tuple[str | int | None, ...]
SAVINGS = tuple(f">{each} would save" for each in BYTES_OF_A_VALUE)


@dataclass(frozen=True)
class ModelTable:
    kind: str
    """What one row is."""
    title: str
    columns: tuple[str, ...]
    """A name that starts with `>` is that of a column of numbers."""
    rows: Sequence[Row]
    footer: Sequence[Row] = ()


def model_tables(report: Report) -> list[ModelTable]:
    """Those that have rows."""
    return [each for each in (_files(report), _dtypes(report), _layers(report)) if each.rows]


def _files(report: Report) -> ModelTable:
    rows: list[Row] = []
    total, sizes = 0, report.sizes
    if sizes and (models := [each for each in report.inputs if each.size is not None]):
        name = "the runtime" + ("" if sizes.total_is_measured else " (estimate)")
        rows.append((name, sizes.total, *_savings(())))
        rows += ((each.name, each.size, *_savings(each.weights)) for each in models)
        total = sizes.total + sum(each.size or 0 for each in models)
    columns = ("file", ">bytes", *SAVINGS)
    return ModelTable("shipped", "What the app ships", columns, rows, [("total", total)])


def _dtypes(report: Report) -> ModelTable:
    sizes = Counter[tuple[str, str]]()
    for model in report.inputs:
        for each in model.weights:
            sizes[model.name, each.format] += each.size
    rows = [(*key, size) for key, size in sizes.most_common()]
    return ModelTable("dtype", "Weights by dtype", ("model", "dtype", ">bytes"), rows)


def _layers(report: Report) -> ModelTable:
    weights = ((model.name, each) for model in report.inputs for each in model.weights)
    rows = [
        (each.name, model, each.format, each.size, *_savings([each]), WAYS.get(each.way, ""))
        for model, each in sorted(weights, key=lambda pair: -pair[1].size)
    ]
    columns = ("weight", "model", "dtype", ">bytes", *SAVINGS, "runs with")
    return ModelTable("weight", "Weights by layer", columns, rows)


def _savings(weights: Sequence[WeightSize]) -> Iterable[int | None]:
    return (sum(each.saving(name) for each in weights) or None for name in BYTES_OF_A_VALUE)


def slow_weights(report: Report) -> list[str]:
    return [
        f"In {model.name}, PyTorch's operators widen {first_few(names)} on every call, which is"
        " slow. The model is portable, or no fast kernel takes that pattern."
        for model in report.inputs
        if (names := [f"{w.name} ({w.format})" for w in model.weights if w.way == PLAIN])
    ]
