"""Graphs and captured selections as the inputs of the commands."""

import json
import shutil
import subprocess
import sys

import pytest
import yaml

from selective.graph.text import render_graph
from selective.read.graphs import read_graphs

TEXTS = ("model.scripted.txt", "model.traced.txt", "lazy.txt")
SCATTER_REASON = "writes `add_` at model.py:15 back through `select`"


@pytest.fixture
def scan(run_cli):
    def operators(*arguments):
        run = run_cli("scan", *arguments)
        assert run.code == 0, run.err
        return {name.removeprefix("aten::") for name in yaml.safe_load(run.out)["operators"]}

    return operators


@pytest.fixture
def captured(run_cli, graphs, tmp_path):
    assert run_cli("capture", f"{graphs}/model.py:example", "-o", tmp_path / "c.yaml").code == 0
    return tmp_path / "c.yaml"


def entries(run):
    found = json.loads(run.out)["entries"]
    return {each["name"]: each for each in found if each["kind"] == "operator"}


@pytest.mark.parametrize("name", ["model.pt2", "model-2.6.pt2", *TEXTS[:2]])
def test_functionalizing_any_graph(scan, graphs, name):
    path, watched = graphs / name, {"select.int", "select_copy.int", "select_scatter", "sigmoid_"}
    assert scan(path) & watched == {"select.int", "sigmoid_"}
    # The bare option stands before the input, and must not take it for its value.
    assert scan("--functionalize", path) & watched == {"select_copy.int", "select_scatter"}
    assert scan(path, "--functionalize=mutations") & watched == {"select.int", "select_scatter"}


def test_graphs_are_read_without_torch(graphs):
    program = "import sys; sys.modules['torch'] = None; import selective.cli as c; c.main()"
    command = [sys.executable, "-c", program, "scan", "--functionalize", graphs]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    # One operator that only the dump has, and one that only the scripted graph has.
    assert {"aten::max.dim", "aten::add.Scalar"} <= yaml.safe_load(run.stdout)["operators"].keys()
    assert "skipped make.py, model.py" in run.stderr
    assert "lazy.txt: a dump lacks the operators" in run.stderr


@pytest.mark.parametrize("name", TEXTS)
def test_text_as_windows_saves_it(run_cli, graphs, write, name):
    text = "\n" + (graphs / name).read_text().replace("\n", " \r\n")
    saved = write("saved.log", text.encode("utf-16"))
    assert run_cli("scan", saved).out == run_cli("scan", graphs / name).out


def test_errors_name_the_file(run_cli, graphs, write):
    cut = write("cut.txt", "\n".join((graphs / TEXTS[0]).read_text().splitlines()[:12]))
    assert "cut.txt:12: the graph ends before its `return`" in run_cli("scan", cut).err
    cut = write("cut.pt2", (graphs / "model.pt2").read_bytes()[:5000])
    assert "cut.pt2: the model is truncated" in run_cli("scan", cut).err
    unsure = write("g.txt", "graph(%x):\n %y = aten::ravel(%x)\n %z = aten::neg_(%y)\n return (%z)")
    run = run_cli("scan", unsure, "--functionalize")
    assert (run.code, run.out) == (2, "")
    assert "g.txt: cannot functionalize: `neg_` writes to what came through `ravel`" in run.err
    assert run_cli("scan", unsure, "--functionalize=views").code == 2


def test_the_option_says_when_it_has_nothing_to_change(run_cli, fixtures):
    run = run_cli("scan", fixtures / "scripted.ptl", "--functionalize")
    assert run.out == run_cli("scan", fixtures / "scripted.ptl").out
    assert "no input is one" in run.err


def test_the_header_of_a_functionalized_graph(run_cli, graphs, tmp_path):
    assert run_cli("header", "--functionalize", graphs / "model.pt2", "-o", tmp_path).code == 0
    header = (tmp_path / "selected_mobile_ops.h").read_text()
    assert "aten::select_scatter" in header
    assert "aten::add_" not in header


def test_why_gives_the_lines_and_the_reasons(run_cli, graphs, captured):
    model = graphs / "model.pt2"
    assert run_cli("why", "select_scatter", "--functionalize", model).out == (
        f"model.pt2 -> aten::select_scatter\n  {SCATTER_REASON}\n"
    )
    assert run_cli("why", "aten::add.Tensor", captured).out == (
        "c.yaml -> aten::add.Tensor\n  at model.py:15\n  at model.py:18\n"
    )
    assert run_cli("why", "aten::sigmoid_", model).out.startswith(
        "model.pt2 -> forward -> aten::sigmoid_\n  at model.py:16\n"
    )


def test_the_reasons_survive_a_scan(run_cli, graphs, tmp_path):
    run_cli("scan", graphs / "model.pt2", "--functionalize", "-o", tmp_path / "kept.yaml")
    entry = entries(run_cli("audit", tmp_path / "kept.yaml", "--format", "json"))
    location = {"file": "model.py", "line": 15, "is_exact": True}
    assert entry["aten::select_scatter"]["reason"] == SCATTER_REASON
    assert entry["aten::select_scatter"]["uses"] == [
        {"input": "kept.yaml", "location": location, "reason": SCATTER_REASON}
    ]


def test_which_operators_have_an_executorch_kernel(run_cli, graphs):
    arguments = ["--functionalize", graphs / "model.pt2", "--runtime", "executorch"]
    run = run_cli("audit", *arguments, "--format", "json")
    scatter = entries(run)["aten::select_scatter.out"]
    assert scatter["reason"] == f"{SCATTER_REASON}; kernel from portable"
    findings = json.loads(run.out)["findings"]
    assert [(each["severity"], each["message"]) for each in findings] == [
        (
            "warning",
            f"no kernel exists for aten::{name} in portable, quantized, used at model.py:{n}",
        )
        for name, n in (("hardswish", 19), ("linear", 14))
    ]
    assert "the optimized library's kernel" in findings[1]["fix"]
    assert (run.code, run_cli("audit", *arguments, "--strict").code) == (0, 1)

    offered = run_cli("audit", *arguments, "--kernels", "optimized", "--format", "json")
    assert entries(offered)["aten::linear.out"]["reason"].endswith("kernel from optimized")
    assert run_cli("why", "aten::mul.Tensor", *arguments).out == (
        "model.pt2 -> aten::mul.Tensor -> runs as aten::mul.out\n  at model.py:19\n"
    )


def test_a_kernel_that_a_list_lacks_too_is_still_an_error(run_cli, graphs, write):
    listed = write("list.txt", "aten::hardswish")
    run = run_cli("audit", graphs / "model.pt2", listed, "--runtime", "executorch")
    assert run.code == 1
    assert "no kernel exists for aten::hardswish" in run.err


def test_sizes_are_prim_operators_and_assertions_need_no_kernel(scan, write):
    text = """graph(%x : Tensor, %n : int):
      %size : int = aten::size(%x, %n)
      %twice : int = aten::mul(%size, %n)
      aten::_assert_async(%x)
      return (%twice)"""
    found = scan(write("g.txt", text), "--runtime", "executorch")
    assert found == {"sym_size.int", "executorch_prim::mul.Scalar"}


def test_diff_between_a_captured_and_an_exported_model(run_cli, graphs, captured):
    def roots(*options):
        run = run_cli("diff", captured, graphs / "model.pt2", "--format", "json", *options)
        data = json.loads(run.out)
        sides = (data["removed"], data["added"])
        return *({each["name"] for each in side if each["is_root"]} for side in sides), data[
            "notes"
        ]

    removed, added, notes = roots()
    assert {"aten::select_scatter", "aten::t_copy"} <= removed
    checks = {"aten::eq.int", "aten::size.int"}
    assert added == {"selective::linear", "aten::add_.Scalar", "aten::sigmoid_", *checks}
    assert "only the old one calls them itself: aten::add.Tensor" in " ".join(notes)
    assert roots("--functionalize")[:2] == ({"aten::t_copy"}, {"aten::linear"})


def test_the_gate_names_the_line_that_left_the_lock(run_cli, graphs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(graphs / "model.pt2", tmp_path)
    assert run_cli("lock", "model.pt2").code == 0
    assert run_cli("check", "model.pt2", "--no-github").code == 0
    run = run_cli("check", "--functionalize", "model.pt2", "--no-github")
    assert run.code == 1
    assert f"aten::select_scatter (added at model.py:15: {SCATTER_REASON})" in run.out
    assert run_cli("lock", "--functionalize", "model.pt2").code == 0
    assert run_cli("check", "--functionalize", "model.pt2", "--no-github").code == 0


def test_an_emitted_graph_selects_what_its_capture_does(run_cli, graphs, tmp_path):
    text = tmp_path / "graph.txt"
    run = run_cli("capture", f"{graphs}/model.py:example", "--emit-graph", text)
    assert run_cli("scan", text).out == run.out
    assert render_graph(*read_graphs(text)) == text.read_text()
