"""Resolving against the shipped catalog. Nothing here needs sources or a compiler."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selective import InputError, VerificationError, read_inputs
from selective.catalog.release import load_release
from selective.catalog.store import dump_catalog, load_catalog
from selective.core.findings import refuse
from selective.core.model import StoredTensor
from selective.core.plan import Plan
from selective.core.reasons import Reason
from selective.lite.building.objects.jobs import EVERYTHING
from selective.lite.building.objects.slices import Slicer
from selective.lite.findings import findings
from selective.lite.findings.deny import denied_in
from selective.lite.gate.needs import wanted_by
from selective.lite.resolve.closure import close, files_needed
from selective.lite.resolve.parts import with_implied_parts
from selective.lite.resolve.resolution import Resolution
from selective.lite.resolve.study import Study
from selective.lite.resolve.traced import Trace, can_reach_tensors, unproven_share

RELEASE = load_release()
CATALOG = RELEASE.catalog
NAMES = st.sets(st.sampled_from(sorted(CATALOG.operators)), max_size=3)


def roots(*names):
    reasons = dict.fromkeys(names, Reason("root", source="test"))
    return Resolution(operators=reasons, roots=frozenset(names), backends=frozenset({"CPU"}))


def study(inputs, mode, **options):
    return Study.of(inputs, RELEASE, Plan(mode=mode, optimize="speed", **options))


def demand_of(inputs, **options):
    return study(inputs, "traced", **options).demand


def require_runnable(inputs):
    refuse(findings(study(inputs, "typed")))


def closure_of(path, **options):
    demand = demand_of(read_inputs([path]), **options)
    return close(demand.all_needs, CATALOG, demand.edges)


def with_model(path, **changes):
    inputs = read_inputs([path])
    (source,) = inputs.sources
    return replace(inputs, sources=(replace(source, model=replace(source.model, **changes)),))


def test_the_catalog_survives_its_file_format(write):
    assert load_catalog(write("copy.gz", dump_catalog(CATALOG))) == CATALOG
    oldest, newest = CATALOG.bytecode_versions
    assert RELEASE.bytecode_versions == range(oldest, newest + 1)
    assert RELEASE.version == CATALOG.version == RELEASE.pins.version
    assert RELEASE.operator_names == CATALOG.pytorchs_operators.keys()


def test_a_damaged_catalog_says_how_to_remake_it(write):
    with pytest.raises(InputError, match="selective catalog"):
        load_catalog(write("cut.gz", RELEASE.catalog_path.read_bytes()[:5000]))


def test_the_catalog_has_every_function_that_pytorch_declares(pytorch_source):
    text = (pytorch_source / "aten/src/ATen/native/native_functions.yaml").read_text()
    declared = [line[8:].partition("(")[0] for line in text.splitlines() if line[:8] == "- func: "]
    assert len(declared) > 2500
    assert all(CATALOG.operators[f"aten::{name}"].is_generated for name in declared)


def test_the_closure_follows_calls_down_to_kernel_tags():
    resolution = close(roots("aten::batch_norm"), CATALOG, {})
    assert resolution.chain("aten::native_batch_norm") == [
        "aten::batch_norm: a root of test",
        "aten::_batch_norm_impl_index: called by aten::batch_norm",
        "aten::native_batch_norm: called by aten::_batch_norm_impl_index",
    ]
    assert {"Float", "Double"} <= resolution.dtypes_by_tag()["batch_norm"]
    assert "aten::conv2d" not in resolution.operators
    assert "aten/src/ATen/native/cpu/batch_norm_kernel.cpp" in files_needed(resolution, CATALOG)


def test_the_closure_holds_all_that_pytorchs_profiler_sees(fixtures):
    import numpy as np
    import torch
    from torch.jit.mobile import _load_for_lite_interpreter

    path = fixtures / "transformer.ptl"
    sample = np.load(path.with_suffix(".npz"))
    arguments = [torch.from_numpy(sample[name]) for name in sorted(sample) if "input" in name]
    model = _load_for_lite_interpreter(str(path))
    with torch.profiler.profile() as profile, torch.inference_mode():
        model(*arguments)
    seen = {event.name for event in profile.events() if event.name.startswith("aten::")}
    kept = {name.partition(".")[0] for name in closure_of(path).operators}
    assert "aten::native_layer_norm" in seen and seen <= kept


def test_an_inner_operator_registered_by_hand_reaches_the_header():
    resolution = close(roots("aten::relu"), CATALOG, {"aten::relu": ["quantized::add"]})
    assert "quantized::add" not in resolution.roots
    assert resolution.selection(CATALOG).is_root_operator("quantized::add")


def test_a_class_named_only_in_a_schema_is_kept():
    resolution = close(roots("quantized::conv2d.new"), CATALOG, {})
    assert resolution.classes["Conv2dPackedParamsBase"].by == "quantized::conv2d.new"


@given(NAMES, NAMES)
def test_closing_is_monotonic_and_idempotent_and_explains_everything(some, others):
    small, large = (close(roots(*names), CATALOG, {}) for names in (some, some | others))
    assert small.operators.keys() <= large.operators.keys()
    assert small.dtypes.keys() <= large.dtypes.keys()
    assert close(small, CATALOG, {}) == small
    assert all(not why.by or why.by in large.operators for why in large.operators.values())


def test_a_bare_name_is_exact_where_it_can_be(write):
    demand = demand_of(read_inputs([write("a.yaml", "- aten::relu\n- aten::select\n")]))
    assert {"aten::relu", "aten::select.int", "aten::select.t"} <= demand.all_needs.roots
    assert "aten::relu.out" not in demand.all_needs.roots
    assert [note for note in demand.notes if "aten::select" in note and "relu" not in note]


def test_instruction_names_are_skipped_and_misspelt_roots_refused(write):
    old = write("old.yaml", "- prim::Constant\n- aten::relu\n")
    assert demand_of(read_inputs([old])).all_needs.roots == {"aten::relu"}
    with pytest.raises(InputError, match=r"aten::cumsun\nDid you mean aten::cumsum\?"):
        require_runnable(read_inputs([write("typo.yaml", "- aten::cumsun\n")]))
    with pytest.raises(InputError, match="torchaudio::lfilter is an operator of another library"):
        require_runnable(read_inputs([write("audio.yaml", "- torchaudio::lfilter\n")]))


def test_extra_edges_cover_overloads_and_cycles(write):
    edges = {"aten::relu": {"aten::cumprod"}, "aten::cumprod": {"aten::relu", "aten::nothing"}}
    resolution = closure_of(write("a.yaml", "- aten::relu\n"), op_deps=edges)
    assert resolution.operators["aten::cumprod.dimname"] == Reason("edge", by="aten::relu")


def test_an_old_model_brings_its_upgraders_operators(pytorch_source):
    path = pytorch_source / "test/cpp/jit/upgrader_models/test_versioned_div_tensor_v2.ptl"
    resolution = closure_of(path)
    assert resolution.operators["aten::div.Tensor_mode"].kind == "upgrader"
    assert "aten::is_floating_point" in resolution.roots
    new = demand_of(with_model(path, operator_version=10))
    assert "aten::div.Tensor_mode" not in new.all_needs.operators


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bytecode_version": 10}, "bytecode version 10 is outside the runtime's 4 to 9"),
        ({"operator_version": 11}, "archive version 11 is outside the runtime's 1 to 10"),
        ({"delegates": ("coreml",)}, "delegate coreml"),
        ({"tensors": (StoredTensor("fc.weight", "Float", (1,), "CUDA"),)}, "CUDA .* fc.weight"),
        ({"tensors": (StoredTensor("mask", "Float", (1,), "SparseCPU"),)}, "SparseCPU .* mask"),
    ],
)
def test_a_model_that_cannot_run_is_refused_with_the_cause(fixtures, changes, message):
    with pytest.raises(InputError, match=message):
        require_runnable(with_model(fixtures / "scripted.ptl", **changes))


def test_the_models_decide_backends_and_parts(fixtures):
    def needs(name):
        inputs = read_inputs([fixtures / name])
        return demand_of(inputs).all_needs

    assert needs("mobilenet_v2.ptl").backends == {"CPU"}
    assert needs("more/quantized.ptl").backends == {"CPU", "QuantizedCPU"}
    assert needs("operators/flat.yaml").backends == {"CPU", "QuantizedCPU"}
    assert set(needs("mobilenet_v2.ptl").parts) == set()
    assert set(needs("more/flatbuffer.ptl").parts) == {"flatbuffer"}
    assert set(needs("operators/flat.yaml").parts) == {"flatbuffer"}


def test_upgraders_come_with_any_root_that_has_one():
    def parts(*names):
        return with_implied_parts(close(roots(*names), CATALOG, {}), RELEASE).parts

    assert "aten::div_.Scalar" in close(roots("aten::mean.dim"), CATALOG, {}).operators
    assert "upgraders" not in parts("aten::mean.dim")
    assert str(parts("aten::mean.dim", "aten::gelu")["upgraders"]) == "needed by aten::gelu"


def test_no_lock_needs_the_upgraders_by_name(pytorch_source):
    """Locks that were written when every runtime had them must still pass."""
    path = pytorch_source / "test/cpp/jit/upgrader_models/test_versioned_div_tensor_v2.ptl"
    (needs,) = wanted_by(study(read_inputs([path]), "safe")).lock.inputs.values()
    assert "aten::div.Tensor" in needs.roots and not needs.parts


def test_the_project_file_can_keep_a_part(fixtures, write):
    def parts(name):
        project = {"version": 1, "models": [str(fixtures / "scripted.ptl")], "parts": [name]}
        inputs = read_inputs([write("selective.yaml", json.dumps(project))])
        return set(demand_of(inputs).all_needs.parts)

    assert parts("autograd") == {"autograd"}
    with pytest.raises(InputError, match="Did you mean autograd"):
        parts("autogard")


def test_a_denied_operator_is_shown_with_its_chain():
    resolution = close(roots("aten::batch_norm"), CATALOG, {})
    refuse(denied_in(resolution, ["aten::conv*d"]))
    with pytest.raises(VerificationError, match="called by aten::_batch_norm_impl_index"):
        refuse(denied_in(resolution, ["aten::native_batch_*"]))


def test_only_the_roots_that_did_not_run_get_a_closure(fixtures):
    inputs = read_inputs([fixtures / "mobilenet_v2.ptl"])
    (source,) = inputs.sources
    (method,) = source.model.methods
    demand = demand_of(inputs)

    def share(*skipped, through=method.qualified_name):
        ran = frozenset((through, name) for name in method.operators if name not in skipped)
        return unproven_share(demand, {source.name: Trace(Resolution(), ran)}, load_release())

    assert not share().operators
    assert share("aten::batch_norm").operators.keys() == {"aten::batch_norm"}
    assert share(through="Other.forward").operators.keys() == set(method.operators)
    assert can_reach_tensors(share("aten::batch_norm"), {}, CATALOG)
    assert can_reach_tensors(roots("aten::tensor"), {}, CATALOG)
    assert not can_reach_tensors(roots("aten::add.int", "prim::RaiseException"), {}, CATALOG)


def test_operators_without_a_whole_name_in_any_object_are_known():
    for name, file in (
        ("prim::tolist", "register_prim_ops"),
        ("profiler::_record_function_exit", "record_function_ops"),
    ):
        assert [each for each in files_needed(roots(name), CATALOG) if each.endswith(f"{file}.cpp")]


def test_the_resolved_selection_keeps_the_inputs_flags(write):
    training = write("a.yaml", "operators:\n  aten::relu: {is_used_for_training: true}\n")
    selection = closure_of(training).selection(CATALOG)
    assert selection.is_operator_selected_for_training("aten::relu")
    assert not selection.is_operator_selected_for_training("aten::clamp_min")
    assert not selection.include_all_operators
    everything = write("b.yaml", "include_all_operators: true\n")
    assert closure_of(everything).selection(CATALOG).include_all_operators


def test_a_slice_changes_only_with_the_files_own_tags():
    name = "aten/src/ATen/native/cpu/FillKernel.cpp"
    why = Reason("listed")

    def header(*dtypes, file=name):
        resolution = Resolution(dtypes=dict.fromkeys(dtypes, why))
        return Slicer(resolution, CATALOG).header(file, reads_allowlists=False)

    assert header(("fill_cpu", "Float")) == header(("fill_cpu", "Float"), ("add_stub", "Long"))
    assert header(("fill_cpu", "Float")) != header(("fill_cpu", "Long"))
    assert header(("fill_cpu", "Float"), file="c10/core/TensorImpl.cpp") == EVERYTHING
