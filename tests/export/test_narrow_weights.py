"""`save_model` with `weights`."""

import copy
import re
import sys

import numpy as np
import pytest
import torch
from narrow_cases import SAVED, distance, harmful, layers
from torch import nn
from torch.jit.mobile import _load_for_lite_interpreter

import selective

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def own_operators(path):
    operators = selective.read_inputs([path]).selection.operators
    return {each[11:] for each in operators if each.startswith("selective::")}


def save(module, x, path, **options):
    # With fixed sizes there is one export.
    return selective.save_model(module, x, path / "m.ptl", dynamic_shapes=({},), **options)


@pytest.mark.parametrize("name", SAVED)
def test_the_file_is_small_and_the_report_is_true(tmp_path, name):
    case = SAVED[name]
    module, x, saved = case.save(tmp_path / "m.ptl")
    assert set(case.calls.split()) <= own_operators(saved.path)
    assert saved.weights.float32_size == sum(4 * each.numel() for each in module.parameters())
    assert saved.weights.size < case.share * saved.weights.float32_size
    assert 1 < saved.path.stat().st_size / saved.weights.size < 1.15 + 12_000 / saved.weights.size
    with np.load(saved.sample) as sample, torch.no_grad():
        wanted = module(x)
        outputs = wanted if isinstance(wanted, tuple) else [wanted]
        error = max(distance(sample[f"output_{n}"], each.float()) for n, each in enumerate(outputs))
        assert ("float_0" in sample) == ("integer" in case.calls)
    assert saved.weights.error == pytest.approx(error, rel=0.05)


@pytest.mark.parametrize("name", ["tokens_int4", "images_int8", "recurrent_int8"])
def test_a_portable_one_gives_the_unrounded_answers(tmp_path, name):
    _, x, saved = SAVED[name].save(tmp_path / "m.ptl", portable=True)
    assert own_operators(saved.path) == set()
    result = _load_for_lite_interpreter(str(saved.path))(x)
    with np.load(saved.sample) as sample:
        expected = torch.from_numpy(sample["float_0"])
    assert distance(result[0] if isinstance(result, tuple) else result, expected) < 1e-5


@pytest.mark.parametrize(
    ("part", "format_", "activations"),
    [("activations", "int8", "16-bit"), ("weights", "float16", "float32")],
)
def test_the_layer_that_does_the_harm_is_left_wider(tmp_path, part, format_, activations):
    module, examples = harmful(part), [torch.randn(9, 64)]
    before = [each.clone() for each in module.parameters()]
    report = save(module, torch.randn(9, 64), tmp_path, weights="int8", examples=examples).weights
    assert [(each.name, each.format) for each in report.wider] == [("2.weight", format_)]
    assert report.error < 0.065
    assert f"2.weight is {format_} with {activations} activations" in str(report)
    assert all(map(torch.equal, module.parameters(), before))
    assert all(each.grad is None for each in module.parameters())


def test_equal_weights_are_narrowed_as_one(tmp_path):
    module = harmful("weights")
    module.append(copy.deepcopy(module[2]))
    saved = save(
        module, x := torch.randn(9, 64), tmp_path, weights="int8", portable=True, max_error=9
    )
    with np.load(saved.sample) as sample:
        expected = torch.from_numpy(sample["float_0"])
    assert distance(_load_for_lite_interpreter(str(saved.path))(x), expected) < 1e-3
    assert saved.weights.size < 0.27 * saved.weights.float32_size


def test_the_sample_of_a_module_with_state_is_a_run_of_narrow_answers(tmp_path):
    class Summing(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers, self.total = layers(), nn.Buffer(torch.zeros(9, 37))

        def forward(self, x):
            return self.total.add_(self.layers(x)) * 1

    with np.load(save(Summing(), torch.randn(9, 64), tmp_path, weights="int8").sample) as sample:
        for kind in ("output_0", "float_0"):
            np.testing.assert_allclose(sample[f"call_1.{kind}"], 2 * sample[kind])


def test_it_is_found_without_a_gradient_too(tmp_path):
    class Detached(nn.Sequential):
        def forward(self, x):
            return super().forward(x).detach()

    report = save(
        Detached(*harmful("weights")), torch.randn(9, 64), tmp_path, weights="int8"
    ).weights
    assert "2.weight" in [each.name for each in report.wider]


def test_a_poor_result_is_refused_with_the_setting_that_accepts_it(tmp_path):
    torch.manual_seed(0)
    module, x = layers(), torch.randn(9, 64)
    with pytest.raises(selective.InputError, match="with int4 weights") as refused:
        save(module, x, tmp_path, weights="int4", max_error=0.01)
    assert list(tmp_path.iterdir()) == []
    enough = float(re.search(r"max_error=([\d.]+\d)", refused.value.hint)[1])
    assert (
        0.01 < save(module, x, tmp_path, weights="int4", max_error=enough).weights.error <= enough
    )


def test_a_weight_too_large_for_float16_stays(tmp_path):
    module = layers()
    module[0].weight.data[0, 0] = 1e6
    saved = save(module, torch.randn(9, 64), tmp_path, weights="float16")
    assert own_operators(saved.path) == {"linear", "narrow_linear"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "int2"}, "weights must be 'float16', 'int8' or 'int4'"),
        ({"weights": "int8", "max_error": 0}, "max_error must be a number above 0"),
        ({"max_error": 0.1}, "weights is not given"),
        ({"weights": "int8", "examples": torch.ones(2, 64)}, "examples must be a list"),
        ({"weights": "int8", "examples": [torch.ones(2, 5)]}, "does not take one of `examples`"),
    ],
)
def test_bad_settings_are_named(tmp_path, options, message):
    with pytest.raises(selective.InputError, match=message):
        save(layers(), torch.randn(2, 64), tmp_path, **options)


def test_only_integers_need_torchao(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torchao.quantization", None)
    assert save(layers(), torch.randn(2, 64), tmp_path, weights="float16").weights.error < 1e-3
    with pytest.raises(selective.ToolError, match="int8 weights need torchao"):
        save(layers(), torch.randn(2, 64), tmp_path, weights="int8")


@pytest.mark.parametrize("outputs", [2, 32])
def test_a_sample_of_few_values_shows_how_far_rounding_can_go(tmp_path, monkeypatch, outputs):
    torch.manual_seed(0)
    hidden = (each for _ in range(3) for each in (nn.Linear(256, 256), nn.Tanh()))
    module = nn.Sequential(*hidden, nn.Flatten(0), nn.Linear(256 * 256, outputs))
    x, errors = torch.randn(256, 256), []
    for draws in (8, 1):
        monkeypatch.setattr("selective.export.narrow.narrowing._DRAWS", draws)
        with np.load(save(module, x, tmp_path, weights="int8").sample) as sample:
            errors.append(abs(sample["output_0"] - sample["float_0"]).max())
    assert errors[1] < errors[0] < 3 * errors[1] if outputs == 2 else errors[0] == errors[1]
