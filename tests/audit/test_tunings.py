"""The goal and the tunings, in `audit`, `why` and `diff`."""

import csv
import json

import pytest

from selective.audit.diff import compare
from selective.audit.render import render_report
from selective.catalog.release import load_release
from selective.commands.audit import run_audit
from selective.lite.sizes.components import component_of

IN_EVERY_BUILD = {"short_checks", "unwind_tables", "symbol_names"}


@pytest.fixture
def tuned_build(build_folder):
    path = build_folder / "manifest.json"
    more = {"optimize": "speed", "tunings": ["activation_route", "from_the_future"]}
    path.write_text(json.dumps(json.loads(path.read_text()) | more))
    return build_folder


@pytest.mark.parametrize("mode", ["typed", "traced", "safe"])
def test_tunings_follow_from_the_goal_and_change_no_selection(fixtures, mode):
    fast, small = (
        run_audit([fixtures / "mobilenet_v2.ptl"], mode=mode, optimize=goal, source_lines=False)
        for goal in (None, "size")
    )
    assert (fast.optimize, small.optimize) == ("speed", "size")
    of_fast, of_small = ({each.name for each in report.tunings} for report in (fast, small))
    assert of_fast & of_small >= IN_EVERY_BUILD
    assert "convolution_route" in of_fast - of_small and "small_kernels" in of_small - of_fast
    assert "attention_route" not in of_fast
    difference = compare(fast, small)
    assert {each.name for each in (*difference.added, *difference.removed)} <= {"xnnpack_core"}
    assert "optimized for speed and the new one for size" in difference.notes[0]
    assert compare(small, small).notes == ()


@pytest.mark.parametrize("format", ["table", "markdown", "json", "csv", "html"])
def test_every_format_has_the_goal_and_each_tuning(two_models, format):
    text = render_report(two_models, format, top=None).replace("`", "")
    goal = {"json": '"optimize": "speed"', "csv": "\noptimize,speed,"}
    assert goal.get(format, "optimized for speed") in text
    assert len(two_models.tunings) > len(IN_EVERY_BUILD)
    for each in two_models.tunings:
        assert each.name in text and each.description in text and each.reason in text


def test_a_build_has_the_tunings_of_its_manifest(tuned_build, run_cli):
    rows = csv.DictReader(run_cli("audit", tuned_build, "--format", "csv").out.splitlines())
    known, unknown = (row for row in rows if row["kind"] == "tuning")
    assert (known["name"], known["variants"]) == ("activation_route", "aten::tanh")
    assert unknown["name"] == "from_the_future" and "release that built it" in unknown["reason"]
    code, _, err = run_cli("audit", tuned_build, "--optimize", "size")
    assert code == 2 and "Leave out --mode, --optimize" in err


def test_a_released_build_has_no_goal(fixtures, tuned_build):
    old = run_audit([fixtures / "released/build"])
    assert (old.optimize, old.tunings, "optimized" in old.summary) == (None, (), False)
    assert "neither speed nor size" in compare(old, run_audit([tuned_build])).notes[0]


def test_why_explains_a_tuning(tuned_build, run_cli):
    tuning = load_release().tunings["activation_route"]
    assert run_cli("why", "*_route", tuned_build).out.splitlines() == [
        f"with the tuning activation_route, {tuning.description}, because {tuning.reason}",
        "  for aten::tanh",
    ]
    assert "Did you mean activation_route" in run_cli("why", "activation_rout", tuned_build).out


def test_the_part_that_a_route_needs_names_the_route_and_its_input(write):
    lists = [write("a.yaml", "- aten::sigmoid\n"), write("b.yaml", "- aten::add.int\n")]
    (part,) = (each for each in run_audit(lists).entries if each.name == "xnnpack_core")
    assert "_route" in part.reason and "a.yaml" in part.needed_by


def test_routes_and_tunings_are_components_of_their_own():
    files = (
        "selective/routes/linear.cpp",
        "selective/tuning/checksums.cpp",
        "selective/checks.cpp",
    )
    components = [component_of(file, load_release().recipe) for file in files]
    assert components == ["fast routes", "tunings", "C API"]
