"""Which changes to a quantized model leave a traced runtime good for it."""

import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.ao import quantization
from torch.ao.nn import quantized

from selective.catalog.release import load_release
from selective.lite.resolve.graph_digest import graph_digest
from selective.read.models import read_model

IMAGE = torch.ones(1, 2, 4, 4)


class Net(nn.Module):
    def __init__(self, stride):
        super().__init__()
        self.quantize, self.dequantize = quantization.QuantStub(), quantization.DeQuantStub()
        self.conv, self.linear = nn.Conv2d(2, 2, 1, stride), nn.Linear(2, 2)
        self.activation = nn.Hardswish()
        self.sum, self.join = quantized.FloatFunctional(), quantized.FloatFunctional()

    def forward(self, x):
        x = self.conv(self.quantize(x))
        x = self.join.cat([self.sum.add(x, self.activation(x)), x], 0)
        return self.dequantize(self.linear(x.mean([2, 3])))


def save(module, name):
    module._save_for_lite_interpreter(name)
    np.savez(Path(name).with_suffix(".npz"), input_0=IMAGE.numpy())
    return name


@pytest.fixture(autouse=True)
def qnnpack(monkeypatch):
    monkeypatch.setattr(torch.backends.quantized, "engine", "qnnpack")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


@pytest.mark.parametrize("exporter", ["trace", "script", "freeze"])
def test_a_new_calibration_passes_but_not_a_new_stride(run_cli, mock_build, exporter):
    def export(name, data, stride=1):
        net = Net(stride).eval()
        net.qconfig = quantization.QConfig(
            quantization.MinMaxObserver, quantization.default_weight_observer
        )
        quantization.prepare(net, inplace=True)(data)
        net = quantization.convert(net).eval()
        net = torch.jit.trace(net, IMAGE) if exporter == "trace" else torch.jit.script(net)
        return save(torch.jit.freeze(net) if exporter == "freeze" else net, name)

    torch.manual_seed(0)
    # Its first zero point is 0, which the constants then share with a dimension.
    before = export("before.ptl", torch.rand(8, 2, 4, 4))
    after = export("after.ptl", torch.randn(8, 2, 4, 4) * 5)
    assert read_model(Path(before)).fingerprint != read_model(Path(after)).fingerprint
    run_cli("lock", before, "--mode", "traced")
    build = ("--no-lock", "--build", mock_build(before, runner=None))
    strided = export("strided.ptl", torch.rand(8, 2, 4, 4), stride=2)
    for against in ((), build):
        assert run_cli("check", after, *against).code == 0
        assert "not proven" in run_cli("check", strided, *against).out
    lock = Path("selective.lock")
    lines = lock.read_text().splitlines(keepends=True)
    lock.write_text("".join(line for line in lines if " graph: " not in line))
    assert run_cli("check", before).code == 0
    assert "earlier release" in run_cli("check", after).out


@pytest.mark.parametrize(
    ("result", "old", "new", "is_same"),
    [
        ("torch.ops.quantized.add(q, q, 0.5, {})", 3, 127, True),
        ("torch.ops.quantized.mul(q, q, 0.5, {})", 3, 4, True),
        ("torch.ops.quantized.mul(q, q, 0.5, {})", 3, 127, False),
        ("torch.ops.quantized.softmax(q, 1, {}, 0)", 1 / 256, 0.5, False),
        ("torch.ops.quantized.add_scalar(torch.ops.quantized.add(q, q, 0.5, {}), 1)", 3, 4, False),
        ("torch.ops.quantized.cat([q, q], {}, 0.5, 0)", 0, 1, False),
        ("torch.quantize_per_tensor(x, 0.5, 0, {})", 12, 13, False),
    ],
)
def test_numbers_that_choose_a_path_still_count(result, old, new, is_same):
    def graphs(value):
        module = torch.jit.script(type("Fresh", (nn.Module,), {})())
        start = "def forward(self, x):\n  q = torch.quantize_per_tensor(x, 0.25, 0, 12)\n"
        module.define(f"{start}  return q, {result.format(value)}\n")
        model = read_model(Path(save(module, "model.ptl")))
        return graph_digest(model, load_release().catalog) or model.fingerprint

    assert (graphs(old) == graphs(new)) == is_same


def test_a_size_that_tracing_made_a_tensor_is_no_weight(run_cli):
    class Pool(nn.Module):
        def forward(self, x):
            return nn.functional.adaptive_avg_pool2d(x, [x.size(2) // self.by] * 2)

    def export(by):
        pool = Pool()
        pool.by = by
        return save(torch.jit.trace(pool, IMAGE), "pool.ptl")

    run_cli("lock", export(4), "--mode", "traced")
    assert [run_cli("check", export(by)).code for by in (4, 2)] == [0, 1]
