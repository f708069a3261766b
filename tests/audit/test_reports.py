"""What `audit`, `why` and `diff` say of models, operator files and build folders."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import selective
from selective.audit.costs import keeper_costs
from selective.audit.diff import compare
from selective.audit.report import Cost
from selective.audit.why import explain
from selective.commands.audit import run_audit
from selective.core.shares import Share
from selective.lite.audit.inputs import audit_inputs

TRACE = "root_operators: [{}]\ntraced_operators: [{}]\nkernel_metadata: {{{}: [Float]}}\n"


def rows(report, view):
    return {row.name: row.size for row in report.sizes.views[view]}


def test_models_get_their_closure_and_a_marked_estimate(two_models):
    assert two_models.mode == "typed"
    assert "(estimate)" in two_models.summary
    assert "typed mode" in two_models.sizes.basis
    assert not two_models.findings
    for view in two_models.sizes.views:
        assert sum(rows(two_models, view).values()) == two_models.sizes.total
    needed_by = {entry.name: entry.needed_by for entry in two_models.of_kind("operator")}
    assert needed_by["aten::hardtanh.out"] == ("mobilenet_v2.ptl",)
    assert needed_by["aten::addmm"] == ("mobilenet_v2.ptl", "transformer.ptl")
    assert all(entry.needed_by for entry in two_models.entries)


def test_a_traced_file_stands_unless_the_mode_is_safe(fixtures):
    path = fixtures / "operators/traced.yaml"
    traced, safe = run_audit([path]), run_audit([path], mode="safe")
    assert [each.name for each in traced.of_kind("operator")] == ["aten::clamp_min", "aten::relu"]
    assert len(safe.entries) > len(traced.entries)
    assert safe.sizes.total > traced.sizes.total


def test_all_overloads_entries_are_listed(write):
    report = run_audit(
        [write("a.yaml", "operators:\n  aten::tanh: {include_all_overloads: true}\n")]
    )
    [entry] = report.all_overloads
    assert entry.name == "aten::tanh"
    assert "aten::tanh.out" in entry.operators


def test_it_needs_no_torch_cache_or_compiler(fixtures, tmp_path):
    code = (
        "import sys, selective.commands.audit as m; m.run_audit(sys.argv[1:]); print(*sys.modules)"
    )
    command = [sys.executable, "-c", code, fixtures / "scripted.ptl"]
    environment = {"PATH": "", "SELECTIVE_CACHE": str(tmp_path / "cache")}
    modules = subprocess.check_output(command, env=environment, text=True).split()
    assert not {"torch", "socket"} & set(modules)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "severity", "code", "fix"),
    [
        ("- aten::rleu\n- aten::tanh", "error", "unknown-operator", "Did you mean aten::relu?"),
        ("- aten::add.Tensr", "error", "unknown-operator", "Did you mean aten::add.Tensor?"),
        ("- torchaudio::lfilter", "error", "foreign-operator", "custom_sources"),
        ("- aten::cudnn_convolution", "warning", "wrong-device", "on the CPU"),
        (TRACE.format("aten::relu", "aten::gone", "copy_"), "warning", "unknown-operator", "2.6.0"),
        (
            TRACE.format("aten::relu", "aten::abs", "copy_kernal"),
            "warning",
            "stale-tag",
            "copy_kernel",
        ),
        (TRACE.format("aten::relu", "aten::abs", "add_cuda"), "warning", "wrong-device", "CPU"),
        (
            TRACE.format("prepacked::linear_clamp_run", "aten::abs", "copy_"),
            *("warning", "missing-class", "Add LinearOpContext"),
        ),
        (
            "version: 1\nmodels: []\noperators: [aten::relu]\ndeny: [aten::clamp_min]",
            *("error", "denied-operator", "deny list"),
        ),
    ],
)
def test_findings_are_reported_with_their_fix(text, severity, code, fix, write, run_cli):
    path = write("input.yaml", text)
    run = run_cli("audit", path, "--format", "json")
    finding = json.loads(run.out)["findings"][0]
    assert (finding["severity"], finding["code"]) == (severity, code)
    assert fix in finding["fix"]
    assert run.code == (severity == "error")
    assert run_cli("audit", path, "--strict", "--format", "csv").code == 1


def test_a_model_that_cannot_run_is_still_audited(fixtures, study_of):
    inputs = selective.read_inputs([fixtures / "scripted.ptl"])
    [source] = inputs.sources
    tensors = tuple(replace(tensor, backend="CUDA") for tensor in source.model.tensors)
    model = replace(source.model, bytecode_version=12, tensors=tensors, delegates=("vulkan",))
    selection = replace(source.selection, custom_classes={"Mine"})
    inputs = replace(inputs, sources=(replace(source, model=model, selection=selection),))
    report = audit_inputs(study_of(inputs))
    codes = {finding.code for finding in report.findings if finding.severity == "error"}
    assert codes == {"wrong-version", "wrong-device", "delegate", "foreign-class"}
    assert explain(report, "aten::tanh")


def test_custom_operators_are_no_finding_with_their_sources(fixtures, run_cli):
    assert run_cli("audit", fixtures / "custom/selective.yaml", "--strict").code == 0
    assert run_cli("audit", fixtures / "custom/custom.ptl").code == 1


def test_a_build_has_measured_bytes(build_folder):
    report = run_audit([build_folder])
    rest = {"core runtime": 5000, "unattributed": 1500}
    own = {"aten::tanh": 2000, "aten::clamp_min": 1000, "aten::relu": 100}
    assert rows(report, "operator") == {**own, "shared": 400, **rest}
    # Both models call clamp_min, but only one needs its loop for Long.
    assert rows(report, "model") == {"b.ptl": 2300, "a.ptl": 0, "shared": 1200, **rest}
    assert explain(report, "relu")[0].cost == Cost(exclusive=100, shared=0, with_callees=1100)
    assert explain(report, "clamp_min_scalar_cpu[Long]")[0].cost.exclusive == 300


def test_what_tracing_left_out_is_shown(build_folder, run_cli):
    lines = [line.split() for line in run_cli("audit", build_folder).out.splitlines()]
    assert ["b.ptl", "forward(float32[2,", "3])", "aten::tanh", "none"] in lines


def test_a_build_without_sizes_gets_marked_estimates(build_folder):
    (build_folder / "sizes.json").unlink()
    report = run_audit([build_folder])
    assert report.sizes.total_is_measured
    assert not report.sizes.rows_are_measured
    assert sum(rows(report, "operator").values()) == 10_000
    assert explain(report, "clamp_min")[0].needed_by == ("a.ptl", "b.ptl")


def test_sizes_of_another_library_are_not_used(build_folder):
    path = build_folder / "sizes.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"library_sha256": "0"}))
    (build_folder / "lib/libselective_runtime.so").write_bytes(b"other")
    report = run_audit([build_folder])
    assert [finding.code for finding in report.findings] == ["changed-library", "stale-sizes"]
    assert not report.sizes.rows_are_measured


@pytest.mark.parametrize("name", ["manifest.json", "sizes.json"])
@pytest.mark.parametrize("text", ["", "[]", '{"format_version": 1}', '{"format_version": 99}'])
def test_a_damaged_build_is_bad_input(build_folder, name, text, run_cli):
    (build_folder / name).write_text(text)
    run = run_cli("audit", build_folder)
    assert run.code == 2
    assert name in run.err


def test_another_model_beside_a_build_is_refused(build_folder, fixtures, run_cli):
    run = run_cli("why", "relu", build_folder, fixtures / "scripted.ptl")
    assert run.code == 2
    assert "scripted.ptl: is not one of the models" in run.err


NAMES = st.sampled_from("abcdef")


@given(
    st.lists(st.tuples(st.frozensets(NAMES), st.integers(1, 99))),
    st.sets(NAMES, min_size=1),
    st.fixed_dictionaries({name: st.sets(NAMES) for name in "abcdef"}),
)
def test_with_callees_is_what_removal_saves(groups, held, calls):
    def reached(without=None):
        seen = held - {without}
        for _ in calls:
            seen = seen.union(*(calls[name] for name in seen)) - {without}
        return seen

    shares = [Share(keepers & reached(), "", size) for keepers, size in groups]
    costs = keeper_costs(shares, held, calls)
    for name in reached():
        lost = (each.size for each in shares if each.keepers and not each.keepers & reached(name))
        assert costs[name].with_callees == sum(lost)


def test_why_prints_the_labelled_chain(fixtures, run_cli):
    assert run_cli("why", "batch_norm[float]", fixtures / "mobilenet_v2.ptl").out == (
        "mobilenet_v2.ptl -> forward -> aten::batch_norm -> calls aten::_batch_norm_impl_index"
        " -> calls aten::native_batch_norm -> tag batch_norm [Float]\n"
    )


def test_why_takes_globs_and_short_names(two_models):
    def names(pattern):
        return [entry.name for entry in explain(two_models, pattern)]

    assert names("aten::*layer_norm") == ["aten::layer_norm", "aten::native_layer_norm"]
    assert names("flatten") == names("aten::flatten") == ["aten::flatten.using_ints"]
    assert "xnnpack_core" in names("xnnpack_*")


def test_why_names_the_method_and_the_class(fixtures, run_cli):
    out = run_cli("why", "aten::split.str", fixtures / "scripted.ptl").out
    assert out == "scripted.ptl -> combine -> aten::split.str\n"
    out = run_cli("why", "Conv2dOpContext", fixtures / "more/prepacked.ptl").out
    assert out == "prepacked.ptl -> holds class Conv2dOpContext\n"


@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("aten::rleu", "Did you mean aten::relu?"),
        ("clamp_min_scalar_cpu[Half]", "clamp_min_scalar_cpu [Float]"),
        ("quantized::*", "(traced mode)"),
    ],
)
def test_why_says_when_nothing_keeps_a_name(build_folder, name, more, run_cli):
    run = run_cli("why", name, build_folder)
    assert run.code == 0
    assert run.out.startswith(f"nothing keeps {name}")
    assert more in run.out


def test_diff_names_what_was_added_and_for_whom(two_models, fixtures):
    old = run_audit([fixtures / "mobilenet_v2.ptl"])
    forward, back = compare(old, two_models), compare(two_models, old)
    assert not forward.removed
    assert forward.added == back.removed
    assert {entry.needed_by for entry in forward.added} == {("transformer.ptl",)}
    assert forward.total.change == -back.total.change > 0
    for growth in forward.growth.values():
        assert sum(row.change for row in growth) == forward.total.change


def test_diff_shows_single_dtypes_and_classes(fixtures, write, run_cli):
    old = fixtures / "operators/traced.yaml"
    new = write("new.yaml", old.read_text().replace("Long", "Int").replace("Linear", "Conv2d"))
    data = json.loads(run_cli("diff", old, new, "--format", "json").out)
    assert [(each["name"], each["variants"]) for each in data["added"]] == [
        ("clamp_min_scalar_cpu", ["Int"]),
        ("Conv2dOpContext", []),
    ]
    assert run_cli("diff", old, new).out.startswith("dtypes +1 -1, classes +1 -1;")
    assert run_cli("diff", old, old).out.startswith("nothing added or removed; +0 bytes")


def test_diff_does_not_set_measured_rows_against_estimated_ones(build_folder, tmp_path):
    old = shutil.copytree(build_folder, tmp_path / "old", ignore=lambda *_: ["sizes.json"])
    difference = compare(run_audit([old]), run_audit([build_folder]))
    assert (difference.total.change, difference.growth) == (0, {})
