"""The five formats. Whatever a name holds, it stays text."""

import csv
import io
import json
import re
from dataclasses import replace
from html import escape

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from selective.audit.render import REPORT_FORMATS, render_report
from selective.audit.report import Entry, Input, Report, Step
from selective.commands.audit import run_audit
from selective.core.findings import Finding
from selective.core.weights import WeightSize

HOSTILE = st.text("ab |`*_<>[]()@#\\&!=:/\n\x1b", min_size=1, max_size=12)


def report_naming(name):
    """Without sizes, as for a runtime that is not compiled here."""
    entry = Entry(kind="operator", name=name, needed_by=(name,), reason="r", chain=(Step(name),))
    finding = Finding("warning", "code", name, name, "Fix it.")
    model = Input(name, weights=(WeightSize(name, "float32", 4000, 1000),))
    fields = {"inputs": (model,), "entries": (entry,), "findings": (finding,)}
    return Report(runtime="lite", version="2.6.0", mode="safe", **fields)


@pytest.mark.parametrize("format", REPORT_FORMATS)
def test_output_is_the_same_in_any_order_and_has_no_paths(format, fixtures, tmp_path, run_cli):
    paths = [fixtures / "operators/traced.yaml", fixtures / "scripted.ptl"]
    printed = run_cli("audit", *paths, "--format", format).out
    assert run_cli("audit", *paths[::-1], "--format", format, "-o", tmp_path / "out").out == ""
    assert (tmp_path / "out").read_text(encoding="utf-8") == printed
    assert "estimate" in printed.lower()
    assert str(fixtures) not in printed


def test_top_rows_remainder_and_total_add_up(build_folder, run_cli):
    table = run_cli("audit", build_folder, "--top", 1).out.split("\n\n")[1].splitlines()[3:]
    assert [re.split(r"  +", line)[:2] for line in table] == [
        ["aten::tanh", "2,000"],
        ["2 more", "1,100"],
        ["shared", "400"],
        ["core runtime", "5,000"],
        ["unattributed", "1,500"],
        ["total", "10,000"],
    ]
    assert " more" not in run_cli("audit", build_folder, "--top", 0).out


def test_a_narrow_terminal_loses_no_reason(build_folder):
    text = render_report(run_audit([build_folder]), width=60)
    assert max(map(len, text.splitlines())) <= 60
    assert "a root of b.ptl" in text


def test_json_and_csv_hold_every_entry(two_models):
    data = json.loads(render_report(two_models, "json"))
    assert data["format_version"] == 1
    names = [entry.name for entry in two_models.entries]
    assert [entry["name"] for entry in data["entries"]] == names
    rows = list(csv.DictReader(io.StringIO(render_report(two_models, "csv"))))
    assert [row["name"] for row in rows[: len(names)]] == names
    by_model = (int(row["exclusive"]) for row in rows if row["kind"] == "bytes by model")
    assert sum(by_model) == data["sizes"]["total"]


@given(HOSTILE)
@example("[red]x[/]\x1b[2J")
def test_names_stay_text_in_the_terminal(name):
    text = render_report(report_naming(name))
    assert "\x1b" not in text
    assert name.replace("\n", r"\n").replace("\x1b", r"\x1b").strip() in text


@given(HOSTILE)
@example("=cmd|a")
def test_names_are_no_formulas(name):
    rows = list(csv.reader(io.StringIO(render_report(report_naming(name), "csv"))))
    assert [row[0] for row in rows] == ["kind", "operator", "dtype", "weight", "warning"]
    assert not any(cell.lstrip().startswith(("=", "@")) for row in rows for cell in row)


@given(HOSTILE)
@example("<img src=x> [a](b) @team | **b** `")
def test_names_stay_text_in_markdown(name):
    def page(of):
        return MarkdownIt().enable("table").render(render_report(report_naming(of), "markdown"))

    def tags(html):
        return [tag for tag in re.findall(r"<(\w+)", html) if tag != "code"]

    assert tags(page(name)) == tags(page("plain"))
    assert "@" not in re.sub(r"<code>.*?</code>", "", page(name))
    assert "<td>r</td>" in page(name)


def test_markdown_fits_in_a_comment(two_models):
    findings = tuple(Finding("error", "c", "a.yaml", f"no <op{n}>", "Fix.") for n in range(5000))
    text = render_report(replace(two_models, findings=findings), "markdown")
    assert len(text) < 65_536
    assert escape("<op0>") in MarkdownIt().render(text)
    assert "- 4950 more" in text
