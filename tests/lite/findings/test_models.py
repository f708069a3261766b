"""Files that do not load, and how each command tells of a model that cannot run."""

import json
from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.ao import quantization

from selective.commands.inputs import read_inputs
from selective.lite.findings import findings


@pytest.fixture(autouse=True)
def in_an_empty_folder(cache, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)


@pytest.fixture
def fbgemm(monkeypatch, unavailable):
    if "fbgemm" not in torch.backends.quantized.supported_engines:
        unavailable("this torch has no FBGEMM")
    monkeypatch.setattr(torch.backends.quantized, "engine", "fbgemm")


@pytest.mark.parametrize("layer", [nn.Linear, nn.LSTM])
@pytest.mark.parametrize("frozen", [False, True])
def test_half_weights(fbgemm, saved, verdicts, layer, frozen):
    def quantized(dtype):
        module = quantization.quantize_dynamic(nn.Sequential(layer(4, 3)).eval(), dtype=dtype)
        traced = torch.jit.trace(module, torch.randn(2, 1, 4))
        return saved(torch.jit.freeze(traced) if frozen else traced)

    assert ("error", "configured-out", "LinearPackedParamsBase") in verdicts(
        quantized(torch.float16)
    )
    assert verdicts(quantized(torch.qint8)) == []


def test_quantized_3d_convolutions(fbgemm, saved, verdicts):
    x = torch.quantize_per_tensor(torch.rand(1, 1, 2, 2, 2), 0.1, 0, torch.quint8)
    traced = torch.jit.trace(torch.ao.nn.quantized.Conv3d(1, 1, 1).eval(), x)
    # Unless it is frozen, it packs its weights as it loads, which QNNPACK can do.
    assert verdicts(saved(traced)) == []
    assert verdicts(saved(torch.jit.freeze(traced))) == [
        ("error", "configured-out", "Conv3dPackedParamsBase")
    ]


@pytest.mark.parametrize("opcode", ["FORK", "ENTER", "UNCHECKED_CAST"])
def test_an_instruction_that_the_interpreter_lacks(model_of, study_of, opcode):
    inputs = read_inputs([model_of("return x + 1")])
    inputs.sources[0].model.code.functions[0].instructions.insert(1, (opcode, 0, 0))
    (finding,) = findings(study_of(inputs))
    assert (finding.severity, finding.code) == ("error", "unknown-instruction")
    assert opcode in finding.message


class Upsampling(nn.Module):
    def forward(self, x):
        return nn.functional.interpolate(x, scale_factor=2.0, mode="bilinear")


class Broadcasting(nn.Module):
    def forward(self, x):
        return x.expand(torch.broadcast_shapes(x.shape, [1, 1]))


class Hashing(nn.Module):
    def forward(self, x):
        return torch.hash_tensor(x)


@pytest.mark.parametrize(
    ("module", "advice", "tracing_helps", "freezing_helps"),
    [
        (Upsampling(), "Tracing or freezing the model avoids it", True, True),
        (Broadcasting(), "Tracing the model avoids it. Freezing does not", True, False),
        (Hashing(), "Neither tracing nor freezing", False, False),
    ],
)
def test_the_advice_on_a_newer_operator_is_true(
    saved, found, module, advice, tracing_helps, freezing_helps
):
    scripted = torch.jit.script(module.eval())
    (finding,) = found(saved(scripted))
    assert finding.code == "unknown-operator" and advice in finding.fix
    assert (found(saved(torch.jit.freeze(scripted))) == []) == freezing_helps
    assert (found(saved(torch.jit.trace(module, torch.rand(1, 1, 2, 2)))) == []) == tracing_helps


def test_every_command_refuses_before_compiling(model_of, run_cli, write, tmp_path):
    model_of("return torch.linalg.svdvals(x)")
    write("selective.yaml", json.dumps({"version": 1, "models": ["model.ptl"]}))
    commands = [("build", "-o", "out"), ("gen", "-o", "out"), ("lock",), ("audit",)]
    runs = [run_cli(*each) for each in (*commands, ("check", "--no-lock", "--deny", "aten::abs"))]
    assert [each.code for each in runs] == [2, 2, 2, 1, 1]
    assert all("aten::linalg_svdvals" in each.out + each.err for each in runs)
    assert not (tmp_path / "out").exists()


def test_a_call_that_only_some_inputs_make_is_shown(model_of, run_cli):
    model = model_of("return torch.linalg.svdvals(x) if x.size(0) > 1 else x")
    assert run_cli("lock", model).code == 0
    checked, audited = run_cli("check", model), run_cli("audit", "--strict", model)
    assert (checked.code, audited.code) == (0, 1)
    assert all("aten::linalg_svdvals" in each.out + each.err for each in (checked, audited))


@pytest.mark.parametrize("mode", ["typed", "traced", "safe"])
def test_lapack_is_kept_for_a_root_that_needs_it(model_of, study_of, run_cli, tmp_path, mode):
    def kept(model):
        return study_of(read_inputs([model]), mode).kept.resolution

    assert "lapack" not in kept(model_of("return torch.linalg.norm(x)")).parts
    solving = kept(model := model_of("return torch.linalg.solve(x, x)"))
    assert "lapack" in solving.parts and "aten::broadcast_to" in solving.operators

    assert run_cli("lock", model, "--mode", mode).code == 0
    assert run_cli("check", model).code == 0
    assert "lapack" in (tmp_path / "selective.lock").read_text()


def test_a_lock_without_lapack_does_not_cover_it(model_of, run_cli):
    from selective.gate.lock_file import read_lock, render_lock

    model = model_of("return torch.det(x)")
    assert run_cli("lock", model, "--mode", "safe").code == 0
    lock = read_lock(path := model.with_name("selective.lock"))
    older = {name: replace(each, parts=frozenset()) for name, each in lock.inputs.items()}
    path.write_text(render_lock(replace(lock, inputs=older)))
    checked = run_cli("check", model)
    assert checked.code == 1 and "optional part lapack" in checked.out + checked.err


@pytest.mark.parametrize("classes", [[], ["Conv2dPackedParamsBase"]])
def test_header_tells_of_an_omitted_class_as_audit_does(run_cli, write, classes):
    entry = {"is_root_operator": True, "is_used_for_training": False}
    listed = {
        "operators": {"quantized::conv1d": entry | {"include_all_overloads": False}},
        "kernel_metadata": {"copy_": ["Float"]},
        "custom_classes": classes,
    }
    path = write("ops.yaml", json.dumps(listed))
    message = "the schema of quantized::conv1d needs the class Conv2dPackedParamsBase"
    assert (message in run_cli("header", path, "-o", "out").err) == (not classes)
    assert (message in " ".join(run_cli("audit", path).out.split())) == (not classes)
