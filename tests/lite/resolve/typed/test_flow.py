"""Which dtypes reach which operators, and which cuts a model allows."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import selective
from selective.catalog.release import load_release
from selective.core.bytecode import OPCODES
from selective.core.profile import grouped
from selective.lite.resolve.typed.flow import ModelFlows
from selective.lite.resolve.typed.operators import Lost
from selective.read.models import read_model

FLOATS = np.ones((2, 3), np.float32)
USUAL = {"Float", "Long", "Bool"}
ALL_CUTS = set(load_release().cuts)


def method(body, arguments="x"):
    return f"def forward(self, {arguments}):\n" + "".join(f"  {e}\n" for e in body.split("; "))


@pytest.mark.parametrize("flatbuffer", [False, True])
@pytest.mark.parametrize(
    ("body", "dtypes"),
    [
        ("return x.neg()", {"Float"}),
        ("return x.argmax(1).neg()", {"Long"}),
        ("return ((x > 0) * 2).neg()", {"Long"}),
        ("return (x.long() / 2).neg()", {"Float"}),
        ("return x.to(torch.int16).neg()", {"Short"}),
        ("return torch.zeros(2, dtype=x.int().dtype).neg()", {"Int"}),
        ("return x.sort()[1].neg()", {"Long"}),
        ("return (x.unsqueeze(0) * self.half).neg()", {"Float"}),
        # Both may have no dimensions, and then the wider one wins.
        ("return (x.sum() * self.half).neg()", {"Float", "Double"}),
        ("y = x.unsqueeze(0); y.squeeze_(); return (y * self.half).neg()", {"Float", "Double"}),
        ("y = x; if x.size(0) > 1:;   y = x.int(); return y.neg()", {"Float", "Int"}),
        ("y = x; if self.training:;   y = x.int(); return y.neg()", {"Float"}),
        ("y = x; for _ in range(x.size(0)):;   x = y.neg();   y = x.double(); return y",
         {"Float", "Double"}),
        ("a = [x]; b = a; b.append(x.int()); return a[x.size(0)].neg()", {"Float", "Int"}),
        ("d = {'a': x}; d['b'] = x.int(); return [v.neg() for v in d.values()]", {"Float", "Int"}),
        ("y = self.state.neg(); self.state = x.double(); return y", {"Long", "Double"}),
    ],
)  # fmt: skip
def test_the_dtypes_that_reach_an_operator(scripted, typed, body, dtypes, flatbuffer):
    stored = {"half": torch.tensor(0.5, dtype=torch.float64), "state": torch.ones(2).long()}
    kept = typed(scripted(method(body), FLOATS, flatbuffer=flatbuffer, **stored))
    assert set(grouped(kept.demand.profile.calls)["aten::neg"]) == dtypes
    assert dtypes <= kept.resolution.dtypes_by_tag()["neg_cpu"]


@pytest.mark.parametrize(
    ("body", "dtypes"),
    [
        ("assert x.dtype == torch.int64; return x.neg()", {"Long"}),
        ("if x.dtype != torch.float32:;   raise ValueError('no'); return x.neg()", {"Float"}),
        ("assert x.dim() == 2 and not x.is_floating_point(); return x.neg()", {"Long", "Bool"}),
        ("if x.dim() > 9 or x.dtype == torch.bool:;   raise ValueError('no'); return x.neg()",
         {"Float", "Long"}),
        ("return x.neg() if x.is_floating_point() else x", {"Float"}),
        ("assert x.dim() == 1 and x.is_floating_point(); return (x * self.half).neg()", {"Float"}),
        # None of these rules anything out.
        ("if x.size(0) > 1:;   assert x.is_floating_point(); return x.neg()", USUAL),
        ("for _ in range(x.size(0)):;   assert x.is_floating_point(); return x.neg()", USUAL),
        ("assert x.size(0) > 1 or x.is_floating_point(); return x.neg()", USUAL),
        ("y = x.neg(); assert x.is_floating_point(); return y", USUAL),
    ],
)  # fmt: skip
def test_a_test_of_a_dtype_or_rank_narrows_what_flows_on(scripted, typed, body, dtypes):
    kept = typed(scripted(method(body), half=torch.tensor(0.5, dtype=torch.float64)))
    assert set(grouped(kept.demand.profile.calls)["aten::neg"]) == dtypes


def test_a_compiled_program_is_followed_through_its_checks(tmp_path):
    class Counting(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.zeros(3, dtype=torch.float64))

        def forward(self, x):
            self.total.add_(x.sum(0))
            return torch.cond(x.sum() > 0, torch.neg, torch.abs, (x.reshape(x.size(0) * 3),))

    shapes = ({0: torch.export.Dim.AUTO},)
    program = torch.export.export(Counting(), (torch.ones(2, 3).int(),), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "model.pt2")
    selective.compile_model(tmp_path / "model.pt2", tmp_path / "model.ptl")
    # With no inputs given, any dtype is tried.
    usages = ModelFlows(read_model(tmp_path / "model.ptl"), load_release()).flow().usages
    assert (usages["aten::neg"].dtypes, usages["aten::add_.Tensor"].dtypes) == ({"Int"}, {"Double"})


@pytest.mark.parametrize(
    ("body", "undone"),
    [
        ("return torch.dropout(x, 0.5, self.training)", set()),
        ("return torch.dropout(x, 0.5, True)", {"dropout"}),
        ("return torch.dropout(x, 0.5, x.size(0) > 1)", {"dropout"}),
        ("return torch.ops.aten.scaled_dot_product_attention(x, x, x, None, 0.1)", {"dropout"}),
        ("return torch.batch_norm(x, None, None, None, None, True, 0.1, 0.1, False)",
         {"batch_statistics"}),
        ("return torch.conv2d(x, self.weight)", set()),
        ("return torch.conv2d(x, self.weight, dilation=[1, 2])", {"dilated_convolution"}),
        ("d = [1, 1]; d[0] = 3; return torch.conv2d(x, self.weight, dilation=d)",
         {"dilated_convolution"}),
        ("return torch.conv_transpose2d(x, self.weight)", {"transposed_convolution"}),
        ("return torch.conv3d(x, self.weight.unsqueeze(0))", {"convolution_3d"}),
        ("return torch.convolution(x, self.weight, None, [1], [0], [1], False, [0], 1)", set()),
        ("return torch.convolution(x, x, None, [1], [0], [1], False, [0], 1)", {"convolution_3d"}),
        ("return torch.ops.aten.pad(x, [1, 1], 'reflect')", {"other_padding"}),
        ("return torch.ops.aten.fft_rfft(x).abs()", {"complex"}),
        ("return x * 2j", {"complex"}),
        ("return 'of {}'.format(x.size())", set()),
        ("return 'of {}'.format([x])", {"printing"}),
        ("return x.to_sparse().to_dense()", {"sparse", "sparse_views", "printing"}),
        ("return torch.quantize_per_tensor(x, 0.1, 0, torch.quint8).dequantize()",
         {"quantized", "quantized_views"}),
    ],
)  # fmt: skip
def test_the_cuts_that_a_model_undoes(scripted, typed, body, undone):
    kept = typed(scripted(method(body), FLOATS, weight=torch.ones(2, 2, 1, 1)))
    assert ALL_CUTS - kept.demand.profile.cuts == undone


def test_a_closure_has_what_shapes_can_reach_and_not_what_constants_rule_out(fixtures, typed):
    resolution = typed(fixtures / "mobilenet_v2.ptl").resolution
    assert {"aten::cat", "aten::_adaptive_avg_pool2d", "aten::resolve_conj"} < {
        *resolution.operators
    }
    assert "aten::slow_conv3d" in resolution.cuts["convolution_3d"] - {*resolution.operators}
    assert {dtype for _, dtype in resolution.dtypes} == {"Float", "Double", "Long"}
    assert resolution.dtypes_by_tag()["slow_conv2d_cpu"] == {"Float"}
    assert "double_blas" not in resolution.parts


def test_input_dtypes_come_from_samples_the_project_or_the_usual_ones(scripted, typed, write):
    def inputs(*paths):
        demand = typed(*paths).demand
        return grouped(demand.profiles["model.ptl"].inputs), " ".join(demand.notes)

    source = method("return x.neg()", "x, n: int, y: Optional[Tensor] = None")
    found, notes = inputs(scripted(source))
    assert found == dict.fromkeys(["forward.0", "forward.2"], ("Bool", "Float", "Long"))
    assert "float32, int64 and bool" in notes
    project = write("selective.yaml", "version: 1\nmodels: [{path: model.ptl, dtypes: [int32]}]")
    assert inputs(project) == ({"forward.0": ("Int",), "forward.2": ("Int",)}, "")
    scripted(source, np.ones(2), 1)
    assert inputs(project)[0] == {"forward.0": ("Double", "Int"), "forward.2": ("Int",)}


def test_bundled_inputs_give_dtypes(fixtures, typed):
    demand = typed(fixtures / "more/bundled.ptl").demand
    assert (demand.profiles["bundled.ptl"].inputs, demand.notes) == ({("forward.0", "Float")}, ())


def test_beside_a_list_nothing_is_cut(fixtures, typed, write):
    resolution = typed(fixtures / "mobilenet_v2.ptl", write("app.yaml", "- aten::tanh")).resolution
    assert not resolution.cuts
    assert "Double" in resolution.dtypes_by_tag()["tanh_vml_cpu"]
    assert resolution.dtypes_by_tag()["slow_conv2d_cpu"] == {"Float"}


def test_a_cut_can_be_lifted(fixtures, typed, write, run_cli):
    project = f"version: 1\nmodels: ['{fixtures}/mobilenet_v2.ptl']\nuncut: "
    path = write("selective.yaml", project + "[dropout]")
    assert "aten::bernoulli_.float" in typed(path).resolution.operators
    run = run_cli("audit", write("selective.yaml", project + "[drop_out]"))
    assert (run.code, "Did you mean dropout?" in run.err) == (2, True)


def test_why_and_audit_show_the_cuts(fixtures, run_cli):
    model, fact = fixtures / "mobilenet_v2.ptl", "no convolution is transposed"
    assert fact in run_cli("why", "slow_conv_transpose2d", model).out
    assert "aten::slow_conv_transpose2d" in run_cli("why", "transposed_convolution", model).out
    for form in ("table", "json", "csv", "markdown", "html"):
        assert fact in run_cli("audit", model, "--format", form, "--top", "0").out


def test_code_that_cannot_be_followed_keeps_everything(scripted, typed):
    kept = typed(scripted(method("torch.ops.aten.set_data(x, x.int()); return x.neg()"), FLOATS))
    assert kept.resolution.keeps_all_dtypes
    assert "every dtype and path is kept" in kept.demand.notes[0]


numbers = st.integers(-3, 12) | st.sampled_from([-(2**31), 2**31 - 1])


@given(changes=st.lists(st.tuples(st.integers(0, 500), st.sampled_from(OPCODES), numbers, numbers)))
def test_damaged_code_is_followed_or_given_up(fixtures, changes):
    model = read_model(fixtures / "scripted.ptl")
    functions = [replace(e, instructions=list(e.instructions)) for e in model.code.functions]
    for place, *instruction in changes:
        code = functions[place % len(functions)].instructions
        code[place % len(code)] = tuple(instruction)
    try:
        flow = ModelFlows(
            replace(model, code=replace(model.code, functions=functions)), load_release()
        ).flow()
    except Lost:
        assert changes
    else:
        assert flow.usages.keys() <= {*load_release().catalog.operators}
