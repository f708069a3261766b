"""PyTorch's own samples of its operators, through `torch.export` and the compiler."""

import importlib

import pytest

# It compiles no runtime, but takes as long as one.
pytestmark = [pytest.mark.native, pytest.mark.long]


def test_each_operator_gives_pytorchs_answer_or_is_refused(fixtures, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(fixtures.parent / "benchmarks")
    benchmark = importlib.import_module("compiled_operators")
    benchmark.export_all(tmp_path)
    outcomes = benchmark.run_all(tmp_path)
    assert len(outcomes) > 900
    assert {name: kind for name, (kind, _) in outcomes.items() if kind != "same"} == {
        "hash_tensor": "refused"
    }
