"""`audit`, `why` and `diff` for ExecuTorch."""

import json

import pytest


@pytest.fixture
def as_json(run_cli):
    return lambda *arguments: json.loads(run_cli(*arguments, "--format", "json").out)


def labels(entries):
    return {(entry["kind"], entry["name"], *entry["variants"]) for entry in entries}


def test_a_report_has_operators_dtypes_and_delegates_but_no_sizes(as_json, models):
    report = as_json("audit", models / "methods.pte", models / "partly_delegated.pte")
    assert (report["runtime"], report["sizes"], report["findings"]) == ("executorch", None, [])
    assert labels(report["entries"]) > {
        ("operator", "aten::tanh.out"),
        ("tag", "aten::add.out", "Long"),
        ("part", "XnnpackBackend"),
    }
    cumsum = next(entry for entry in report["entries"] if entry["name"] == "aten::cumsum.out")
    assert cumsum["needed_by"] == ["methods.pte", "partly_delegated.pte"]
    assert cumsum["reason"] == "called by count; kernel from portable"


@pytest.mark.parametrize("form", ["table", "csv", "markdown", "html"])
def test_every_format(run_cli, models, form):
    run = run_cli("audit", models / "dynamic.pte", "--format", form)
    assert run.code == 0 and "aten::sym_size.int" in run.out


def test_a_folder_has_the_report_of_its_inputs(as_json, gen, models, write):
    inputs = [models / "dynamic.pte", models / "delegated.pte", write("x.txt", "aten::abs.out")]
    inputs += ["--kernels", "portable", "--kernels", "optimized"]
    _, folder = gen(*inputs)
    assert as_json("audit", folder) == as_json("audit", *inputs)
    (folder / "selected_prim_ops.h").unlink()
    assert [each["code"] for each in as_json("audit", folder)["findings"]] == ["changed-file"]


def test_no_kernel_exists_is_told_apart_from_not_selected(run_cli, models):
    run = run_cli("audit", models / "quantized.pte", "--kernels", "portable", "--format", "csv")
    assert run.code == 1
    assert "no kernel exists for quantized_decomposed::quantize_per_tensor.out" in run.out
    assert "is not selected" in run_cli("why", "aten::abs.out", models / "methods.pte").out
    assert "no kernel exists" in run_cli("why", "aten::digamma.out", models / "methods.pte").out


def test_why_names_the_method(run_cli, models):
    model = models / "methods.pte"
    assert run_cli("why", "cumsum", model).out == "methods.pte -> count -> aten::cumsum.out\n"
    floats = run_cli("why", "aten::add.out[Float]", model).out
    assert floats == "methods.pte -> forward -> aten::add.out [Float]\n"


def test_diff_shows_new_operators_and_new_dtypes(as_json, gen, models):
    _, old = gen(models / "partly_delegated.pte")
    difference = as_json("diff", old, models / "methods.pte")
    added = labels(difference["added"])
    assert added > {("operator", "aten::add.out"), ("tag", "aten::cumsum.out", "Long")}
    assert ("operator", "aten::cumsum.out") not in added
    assert ("part", "XnnpackBackend") in labels(difference["removed"])


def test_a_project_denies_operators(run_cli, write, models):
    project = {"version": 1, "models": [str(models / "methods.pte")], "deny": ["aten::tanh"]}
    run = run_cli("audit", write("selective.yaml", json.dumps(project)))
    assert run.code == 1 and "forbids aten::tanh.out" in run.err
