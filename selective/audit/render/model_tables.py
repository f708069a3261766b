"""The rows on what an app ships beside the runtime."""

from __future__ import annotations

from collections import Counter

from selective.audit.report import Report
from selective.core.errors import first_few
from selective.core.weights import BYTES_OF_A_VALUE, PLAIN, WAYS

Row = tuple[str, ...]
_SAVINGS = tuple(f">{each} would save" for each in BYTES_OF_A_VALUE)
FILE_COLUMNS = ("file", ">bytes", *_SAVINGS)
DTYPE_COLUMNS = ("model", "dtype", ">bytes")
LAYER_COLUMNS = ("weight", "model", "dtype", ">bytes", *_SAVINGS, "runs with")


def file_rows(report: Report) -> tuple[list[Row], list[Row]]:
    """With a footer of the total."""
    models = [each for each in report.inputs if each.size is not None]
    if not (models and report.sizes):
        return [], []
    rows = [("the runtime", f"{report.sizes.total:,}", *[""] * len(_SAVINGS))]
    for model in models:
        savings = (sum(each.saving(name) for each in model.weights) for name in BYTES_OF_A_VALUE)
        rows.append((model.name, f"{model.size:,}", *map(_bytes, savings)))
    return rows, [("total", f"{report.sizes.total + sum(each.size or 0 for each in models):,}")]


def dtype_rows(report: Report) -> list[Row]:
    sizes = Counter[tuple[str, str]]()
    for model in report.inputs:
        for each in model.weights:
            sizes[model.name, each.format] += each.size
    return [(*key, f"{size:,}") for key, size in sizes.most_common()]


def layer_rows(report: Report) -> list[Row]:
    weights = ((model.name, each) for model in report.inputs for each in model.weights)
    return [
        (
            *(each.name, model, each.format, f"{each.size:,}"),
            *(_bytes(each.saving(name)) for name in BYTES_OF_A_VALUE),
            WAYS.get(each.way, ""),
        )
        for model, each in sorted(weights, key=lambda pair: -pair[1].size)
    ]


def slow_weights(report: Report) -> list[str]:
    return [
        f"In {model.name}, PyTorch's operators widen {first_few(names)} on every call, which is"
        " slow. The model is portable, or no fast kernel takes that pattern."
        for model in report.inputs
        if (names := [f"{w.name} ({w.format})" for w in model.weights if w.way == PLAIN])
    ]


def _bytes(count: int) -> str:
    return f"{count:,}" if count else ""
