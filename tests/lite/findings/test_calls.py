"""Calls that fail on any build: an error if they always happen, and silence if they never do."""

import json
import zipfile
from types import SimpleNamespace

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from torch import nn

from selective.export.save import save_model

SVD = "x = torch.linalg.svdvals(x)"
NEEDS_SVD = ("configured-out", "aten::linalg_svdvals")
# Its effect on dtypes is not known, so code that has it is not followed.
UNFOLLOWED = "torch.ops.aten.set_data(x, x)"


@pytest.mark.parametrize(
    ("expression", "code", "operator"),
    [
        ("torch.linalg.qr(x)", "configured-out", "linalg_qr"),
        ("torch.pinverse(x)", "configured-out", "pinverse"),
        ("torch.linalg.eigvalsh(x)", "configured-out", "linalg_eigvalsh"),
        ("torch.cholesky_inverse(x)", "configured-out", "cholesky_inverse"),
        ("torch.linalg.matrix_norm(x, -2)", "configured-out", "linalg_matrix_norm"),
        ("torch.linalg.norm(x, 'nuc')", "configured-out", "linalg_norm.ord_str"),
        ("torch.linalg.norm(x, 2.0, [0, 1])", "configured-out", "linalg_norm"),
        ("torch.linalg.norm(x.view([2, 2]), 2)", "configured-out", "linalg_norm"),
        ("torch.linalg.cond(x)", "configured-out", "linalg_cond"),
        ("x.to_mkldnn()", "configured-out", "to_mkldnn"),
        ("torch.fbgemm_pack_quantized_matrix(x)", "configured-out", "fbgemm_pack_quantized_matrix"),
        ("torch.fft.hfft(x)", "configured-out", "fft_hfft"),
        ("torch.fft.ifft(x.float())", "configured-out", "fft_ifft"),
        ("x.to(24)", "configured-out", "to.dtype"),
        ("x.sum().backward()", "needs-autograd", "backward"),
        ("x.cuda()", "wrong-device", "cuda"),
        ("x.pin_memory()", "wrong-device", "pin_memory"),
        ("x.to('cuda')", "wrong-device", "to.prim_Device"),
        ("x.to(torch.device('cuda', 1))", "wrong-device", "to.prim_Device"),
        ("torch.ones([1], device='meta')", "wrong-device", "ones"),
        ("torch.tensor([1.0], device=torch.device('mps'))", "wrong-device", "tensor"),
        ("torch.empty([1], pin_memory=True)", "wrong-device", "empty.memory_format"),
        ("torch.zeros([1], layout=1)", "wrong-device", "zeros"),
        ("x.to_sparse()", "wrong-device", "to_sparse"),
        ("torch.sparse_coo_tensor(x, x)", "wrong-device", "sparse_coo_tensor.indices"),
        ("torch.cudnn_grid_sampler(x, x)", "wrong-device", "cudnn_grid_sampler"),
        (
            "torch.ops.aten.cudnn_grid_sampler(x, x, out=x)",
            "wrong-device",
            "cudnn_grid_sampler.out",
        ),
        ("torch.stft(x, 4, center=False, align_to_window=True)", "newer-argument", "stft"),
    ],
)
@pytest.mark.parametrize("flatbuffer", [False, True])
def test_what_always_fails_is_an_error(model_of, verdicts, expression, code, operator, flatbuffer):
    model = model_of(f"return {expression}", flatbuffer=flatbuffer)
    assert verdicts(model) == [("error", code, f"aten::{operator}")]


@pytest.mark.parametrize(
    "expression",
    [
        "torch.inverse(x), torch.det(x), torch.linalg.cholesky(x), torch.linalg.solve(x, x)",
        "torch.linalg.solve_triangular(x, x, upper=True), torch.linalg.cond(x, 'fro')",
        "torch.linalg.norm(x), torch.linalg.norm(x, 2, [1]), torch.linalg.norm(x, 1, [0, 1])",
        "torch.linalg.matrix_norm(x), torch.linalg.norm(x.view([-1]), 2)",
        "x.to('cpu'), torch.ones([1], device=x.device, layout=x.layout), x.to(y.dtype)",
        "torch.ones([1], device=torch.device(name)), x.requires_grad_(False)",
        "torch.fft.ifft(torch.fft.fft(x).conj_physical()), x.float().mH",
        "torch.stft(x, 4), '{} {} {}'.format(name, name, name)",
    ],
)
@pytest.mark.parametrize("mode", ["typed", "safe"])
def test_their_harmless_relatives(model_of, verdicts, expression, mode):
    assert verdicts(model_of(f"return {expression}", takes="x, y, name: str"), mode=mode) == []


@pytest.mark.parametrize(
    "guard",
    [
        "x.is_cuda",
        "not x.is_cpu",
        "x.is_sparse or x.is_mkldnn or x.is_mps",
        "x.device.type == 'cuda'",
        "x.device != torch.device('cpu')",
        "self.exact",
        "len(self.reason) > 0",
    ],
)
@pytest.mark.parametrize("flatbuffer", [False, True])
def test_a_branch_that_never_runs(model_of, verdicts, guard, flatbuffer):
    lines = (f"if {guard}:", f"    {SVD}.cuda()", "return x")
    assert verdicts(model_of(*lines, flatbuffer=flatbuffer, exact=False, reason="")) == []


@pytest.mark.parametrize(
    ("lines", "severity"),
    [
        (["if n > 1:", f"    {SVD}"], "warning"),
        (["if n > 1:", "    return x", SVD], "warning"),
        (["for _ in range(n):", f"    {SVD}"], "warning"),
        (["if self.exact:", f"    {SVD}"], "error"),
        (["for _ in range(3):", f"    {SVD}"], "error"),
        (["for _ in range(n):", "    x = x + 1", SVD], "error"),
        (["if n > 1:", f"    {SVD}", "else:", f"    {SVD} * 2"], "error"),
        (["if n > 1:", f"    {SVD}", "else:", "    raise ValueError('n')"], "error"),
        ([UNFOLLOWED, SVD], "error"),
        ([UNFOLLOWED, "if n > 1:", f"    {SVD}"], "warning"),
    ],
)
def test_it_is_an_error_only_if_no_input_avoids_it(model_of, verdicts, lines, severity):
    model = model_of(*lines, "return x", takes="x, n: int", exact=True)
    assert verdicts(model) == [(severity, *NEEDS_SVD)]


def test_each_call_is_judged_by_its_own_arguments(model_of, verdicts):
    both = "torch.ones([1], device='cpu') + torch.ones([1], device='cuda')"
    assert verdicts(model_of(f"return {both}")) == [("error", "wrong-device", "aten::ones")]
    either = "torch.ones([1], device=torch.device('cuda' if x.dim() else 'cpu'))"
    assert verdicts(model_of(f"return {either}")) == [("warning", "wrong-device", "aten::ones")]


@pytest.mark.parametrize(
    ("test", "severities"),
    [("== 2", ["error"]), ("== 1", []), ("> 2", []), ("> 1", ["warning"]), ("!= 6", ["warning"])],
)
def test_a_check_of_the_rank_settles_a_norm(model_of, verdicts, test, severities):
    model = model_of(f"assert x.dim() {test}", "return torch.linalg.norm(x, -2)")
    assert [severity for severity, _, _ in verdicts(model)] == severities


def test_conjugating_what_may_be_complex(model_of, verdicts):
    model = model_of("return torch.fft.fft(x).conj() * x")
    assert verdicts(model) == [("error", "configured-out", "aten::conj")]


def test_constants_count_in_code_that_is_not_followed(model_of, verdicts):
    model = model_of(UNFOLLOWED, "return torch.ones([1], device='cuda'), torch.linalg.norm(x)")
    assert verdicts(model) == [("error", "wrong-device", "aten::ones")]


def test_a_method_that_is_left_out(saved, write, verdicts):
    class Two(nn.Module):
        def forward(self, x):
            return x + 1

        @torch.jit.export
        def rank(self, x):
            return torch.linalg.svdvals(x)

    assert verdicts(saved(torch.jit.script(Two()))) == [("error", *NEEDS_SVD)]
    project = {"version": 1, "models": [{"path": "model.ptl", "methods": ["forward"]}]}
    assert verdicts(write("selective.yaml", json.dumps(project))) == []


class Encoder(nn.Module):
    def __init__(self, nested):
        super().__init__()
        layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 1, enable_nested_tensor=nested)

    def forward(self, x):
        return self.encoder(x)


class MaskedEncoder(Encoder):
    def forward(self, x, padding):
        return self.encoder(x, src_key_padding_mask=padding)


def test_the_fast_path_of_a_scripted_encoder_needs_a_padding_mask(saved, found):
    assert found(saved(torch.jit.script(Encoder(True).eval()))) == []
    assert found(saved(torch.jit.script(MaskedEncoder(False).eval()))) == []
    masked = found(saved(torch.jit.script(MaskedEncoder(True).eval())))
    (error,) = (each for each in masked if each.severity == "error")
    assert "enable_nested_tensor=False" in error.fix


def test_save_model_keeps_an_encoder_off_that_path(found, tmp_path):
    module, padding = MaskedEncoder(True), torch.tensor([[False, False, True]] * 2)
    assert found(save_model(module, (torch.rand(2, 3, 8), padding), tmp_path / "a.ptl").path) == []
    assert module.encoder.use_nested_tensor


def test_an_argument_that_nobody_foresaw(model_of, found, tmp_path):
    model = model_of("return torch.stft(x, 4, center=False, align_to_window=True)")
    with zipfile.ZipFile(model) as old, zipfile.ZipFile(tmp_path / "future.ptl", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"aten::stft", b"aten::view"))
    (finding,) = found(tmp_path / "future.ptl")
    assert (finding.severity, finding.code) == ("error", "newer-argument")
    assert "aten::view with 9 arguments" in finding.message


class Served(nn.Module):
    def forward(self, x):
        return torch.inverse(torch.stft(x, 4, return_complex=True).abs())


def test_a_build_of_the_users_own_lacks_what_ours_adds(saved, verdicts):
    model = saved(torch.jit.script(Served()))
    assert verdicts(model) == []
    assert verdicts(model, is_own_build=True) == [
        ("warning", "configured-out", "aten::linalg_inv"),
        ("warning", "newer-argument", "aten::stft"),
    ]


def test_a_list_does_not_say_what_runs(write, verdicts):
    listed = write(
        "ops.yaml", "- aten::linalg_svdvals\n- aten::linalg_norm\n- aten::quantized_lstm"
    )
    assert verdicts(listed) == [("warning", *NEEDS_SVD)]


def indented(lines):
    return [f"    {line}" for line in lines]


def compound(blocks):
    guards = st.sampled_from(["a", "b", "not a", "a and b", "x.is_cuda", "x.is_cpu"])
    counts = st.sampled_from(["0", "2", "int(b)"])
    return st.one_of(
        st.builds(list.__add__, blocks, blocks),
        st.builds(
            lambda g, p, q: [f"if {g}:", *indented(p), "else:", *indented(q)],
            guards,
            blocks,
            blocks,
        ),
        st.builds(lambda n, body: [f"for _ in range({n}):", *indented(body)], counts, blocks),
    )


@given(st.recursive(st.sampled_from([[SVD], ["x = x + 1"], ["return x"]]), compound, max_leaves=6))
@settings(suppress_health_check=list(HealthCheck))
def test_verdicts_agree_with_running_the_code(model_of, verdicts, lines):
    def fails(a, b):
        scope = {"torch": SimpleNamespace(linalg=None)}
        exec("\n".join(["def run(x, a, b):", *indented(lines)]), scope)
        try:
            scope["run"](torch.ones(1), a, b)
        except AttributeError:
            return True
        return False

    outcomes = [fails(a, b) for a in (False, True) for b in (False, True)]
    model = model_of(*lines, "return x", takes="x, a: bool, b: bool")
    severities = [severity for severity, _, _ in verdicts(model)]
    assert all(outcomes) or "error" not in severities
    assert severities or not any(outcomes)
