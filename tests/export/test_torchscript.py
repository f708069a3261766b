"""What export cannot capture is scripted or traced, and is still right or refused."""

from operator import attrgetter

import pytest
import torch
from saving import (
    MARKS,
    Unscriptable,
    X,
    allowing_refusals,
    assert_refuses,
    assert_same,
    load,
    save_model,
)
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

import selective
from selective import ExportWarning
from selective.core.errors import InputError

pytestmark = MARKS


class Branches(nn.Module):
    def forward(self, x):
        return x + 1 if x.sum() > 0 else x - 1


def test_a_branch_on_values_is_scripted(path):
    assert save_model(Branches(), X, path).way == "scripting"
    assert_same(load(path), Branches(), -X)


class Pads(nn.Module):
    def forward(self, x):
        return x * 2 if x.size(1) % 7 == 4 else x * 3 if x.size(1) % 7 < 3 else x


def test_many_branches_on_sizes_are_scripted(path):
    assert save_model(Pads(), X, path).way == "scripting"
    for length in range(1, 9):
        assert_same(load(path), Pads(), torch.randn(2, length))


def test_a_trace_checks_that_an_input_goes_its_way(path):
    module = Unscriptable(Branches())
    with pytest.warns(ExportWarning, match="(?s)negated values.*Scripting .* variable number"):
        saved = save_model(module, X, path)
    assert saved.is_traced and __file__ in saved.assumptions[0]
    assert_same(load(path), module, torch.rand(5, 1))
    assert_refuses(load(path), "does not go the way", -X)
    assert_refuses(load(path), "must have dtype float32 and 2 dimensions", X.double())


def test_a_traces_lines_are_the_modules_own(path):
    save_model(only_traceable(lambda x: x * (x.size(1) / 3)), X, path)
    lines = path.with_suffix(".lines.json").read_text()
    assert "test_torchscript.py" in lines and "traced_numbers.py" not in lines


def only_traceable(function):
    return Unscriptable(lambda x: function(x) if x.isfinite().all() else x)


def test_a_trace_is_not_judged_on_empty_results(path):
    module = Unscriptable(lambda x: x[x > 100] if x.sum() > 0 else -x[x > 100])
    with pytest.raises(InputError, match="every result of forward is empty"):
        save_model(module, X, path)


@pytest.mark.parametrize("asks", ["jit.is_tracing", "_C._get_tracing_state", "_C._is_tracing"])
def test_a_trace_does_not_take_a_path_that_is_only_for_the_tracer(path, asks):
    module = only_traceable(lambda x: x if attrgetter(asks)(torch)() else x.clamp(max=100))
    assert save_model(module, X, path).is_traced
    assert_same(load(path), module, X * 1000)


def shortened(x, scale):
    return F.interpolate(x[None], scale_factor=scale, recompute_scale_factor=True)


def sliced_twice(x):
    count = x.size(1) // 100
    return x[count:] * sum([2, 3][count:])


def halved_in_place(x):
    length = same = x.size(1)
    length *= 0.5
    return x * length - same


@pytest.mark.parametrize(
    ("function", "refused"),
    [
        (lambda x: shortened(x, 0.7), ()),
        (lambda x: shortened(x, 61 / x.size(1)), ()),
        (lambda x: x * x.size(1) ** -1 + x / abs(-x.size(1) // 7 % 5 + 0.5), ()),
        (halved_in_place, ()),
        # In float32, 90 * 0.7 is 63 as well.
        (lambda x: x[:, : int(x.size(1) * 0.7)], set(range(60, 200)) - {91}),
        (lambda x: x if x.size(1) * 0.7 >= 63 else -x, range(91)),
        (
            lambda x: x + torch.tensor([x.size(1) // 10]).eq(7),
            set(range(200)) - set(range(90, 100)),
        ),
        (
            lambda x: x + sum(each == 9 for each in range(x.size(1) // 19)),
            [*range(76), *range(95, 200)],
        ),
        (lambda x: torch._assert(True, f"a message with {x.shape}") or x + 1, ()),
        (lambda x: x * sum(1 for _ in x[0, ::100]), range(101, 200)),
        (sliced_twice, range(100, 200)),
        (lambda x: x[:, 1 : x.size(1) // 2].view(x.size(0), -1), ()),
    ],
)
def test_a_trace_computes_with_sizes_as_python_does(path, function, refused):
    module = only_traceable(function)
    with allowing_refusals():
        assert save_model(module, torch.rand(2, 91), path).is_traced
    loaded = load(path)
    for length in range(60, 200):
        if length in refused:
            assert_refuses(loaded, "does not go the way", torch.rand(2, length))
        else:
            assert_same(loaded, module, torch.rand(2, length))


def test_a_size_of_one_has_a_trace_of_its_own(path):
    linear = torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(4, 2)))
    module = Unscriptable(lambda x: linear(x) * (2 if x.shape[1] > 1 else 3))
    module.linear = linear
    assert save_model(module, X[None], path).is_traced
    for sizes in ((1, 1), (2, 1), (1, 5), (2, 5)):
        assert_same(load(path), module, torch.randn(*sizes, 4))


def limit(_, inputs: tuple[Tensor], result: Tensor) -> Tensor:
    return result.clamp(-50, 50)


@pytest.mark.parametrize(
    ("make", "prepare"), [(nn.ReLU, None), (Branches, None), (Branches, torch.jit.script)]
)
def test_a_hook_that_no_probe_notices_is_kept(path, make, prepare):
    module = make()
    module.register_forward_hook(limit)
    with allowing_refusals():
        save_model(prepare(module) if prepare else module, X, path)
    assert_same(load(path), module, X * 1000)


class Packed(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(4, 3, batch_first=True)

    def forward(self, x, lengths):
        packed = pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0]


@pytest.mark.parametrize("prepare", [lambda m: m, Unscriptable])
def test_a_packed_lstm_takes_other_lengths(path, prepare):
    module = prepare(Packed())
    save_model(module, (torch.randn(2, 5, 4), torch.tensor([5, 2])), path)
    assert_same(load(path), module, torch.randn(3, 9, 4), torch.tensor([1, 9, 4]))
    assert_same(load(path), module, torch.randn(1, 1, 4), torch.tensor([1]))


@pytest.mark.parametrize("prepare", [lambda m: m, Unscriptable])
def test_a_dynamically_quantized_model_is_saved(path, prepare):
    module = prepare(torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(4, 2))))
    save_model(module, X, path)
    assert_same(load(path), module, torch.randn(1, 4))


class Stream(nn.Module):
    state: Tensor | None

    def __init__(self):
        super().__init__()
        self.gru, self.state = nn.GRU(4, 2), None

    def forward(self, x):
        y, state = self.gru(x, self.state)
        self.state = state
        return y

    def reset(self):
        self.state = None


def test_state_that_starts_as_none_is_scripted(path):
    module = Stream()
    assert save_model(module, X, path, methods={"reset": ()}).way == "scripting"
    loaded = load(path)
    for _ in range(2):
        assert_same(loaded, module, X)
        assert_same(loaded, module, X[:1])
        assert loaded.run_method("reset") is module.reset()


@pytest.mark.parametrize("layer", [lambda: nn.BatchNorm1d(4), nn.Dropout])
@pytest.mark.parametrize(
    "capture",
    [
        lambda module: torch.jit.trace(module, X, check_trace=False),
        lambda module: torch.export.export(module, (X,)),
    ],
)
def test_what_was_captured_in_training_mode_is_refused(path, layer, capture):
    with pytest.raises(InputError, match=r"training mode: aten::(batch_norm|dropout)"):
        save_model(capture(nn.Sequential(layer())), X, path)
    assert not path.exists()


class Picky(nn.Module):
    def forward(self, x):
        raise ValueError("The size must be a list.\nAn integer will not do.")


def test_a_reason_of_several_lines_is_given_whole(path):
    with pytest.raises(InputError, match=r"a list\. An integer will not do\. \(at .*\.py:\d+\)"):
        save_model(Picky(), X, path)


class Quiet(nn.Module):
    def forward(self, x):
        return x.tanh()

    @torch.jit.export
    def whole_clip(self, x):
        with torch.no_grad():
            return self.forward(x).mean()


def test_the_advice_for_a_torchscript_archive_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.jit.script(Quiet()).save("model.pt")
    with pytest.raises(InputError) as refusal:
        selective.read_inputs(["model.pt"])
    line = refusal.value.hint.removeprefix("Convert it with ").removesuffix(".")
    saved = eval(line, {"selective": selective, "torch": torch, "example_inputs": X})
    assert "aten::tanh" in selective.read_inputs([saved.path]).sources[0].model.operators
