"""What a module remembers is kept, call after call, or refused by name."""

import copy

import pytest
import torch
from saving import MARKS, X, allowing_refusals, arrays, assert_same, load, save_model
from torch import nn

from selective.core.errors import InputError

pytestmark = MARKS


class Assigns(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("last", torch.zeros(3, 4))

    def forward(self, x, **_):
        before, self.last = self.last, self.last * 0.5 + x
        return before

    def reset(self):
        self.last = torch.zeros(3, 4)


class Stream(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(4, 2)
        self.reset()

    def forward(self, x, **_):
        y, self.state = self.lstm(x, self.state)
        return y

    def reset(self):
        self.state = (torch.zeros(1, 2), torch.zeros(1, 2))


class Delay(nn.Module):
    def __init__(self):
        super().__init__()
        self.frames, self.calls, self.inner = [X, -X], torch.zeros(()), Assigns()

    def forward(self, x, **_):
        self.calls += 1
        self.frames.append(self.inner(x))
        return self.frames.pop(0) * self.calls

    def reset(self):
        self.calls.zero_()


@pytest.mark.parametrize("make", [Assigns, Stream, Delay])
def test_state_is_kept_and_can_be_reset(path, make):
    module = make()
    untouched = copy.deepcopy(module)
    with allowing_refusals():
        assert save_model(module, X, path, methods={"reset": ()}).way == "exporting"
    loaded = load(path)
    assert_same(copy.deepcopy(module), copy.deepcopy(untouched), X)
    for _ in range(2):
        for _ in range(4):
            assert_same(loaded, module, torch.randn(3, 4))
        assert loaded.run_method("reset") is module.reset() is None


class Holds(nn.Module):
    def __init__(self, step, value):
        super().__init__()
        self.step, self.value = step, value

    def forward(self, x, **_):
        result, self.value = self.step(x, self.value)
        return result


@pytest.mark.parametrize(
    ("step", "value"),
    [
        (lambda x, calls: (x * (calls < 1000), calls + 1), 0),
        (lambda x, last: (x, x) if last is None else (x + (last > 1e6), last + x), None),
        (lambda x, past: (torch.cat([past, x]).sum(0), torch.cat([past, x])), torch.zeros(0, 4)),
        (lambda x, first: (x, x) if first is None else (x - first.mean(), first), None),
    ],
)
def test_state_that_cannot_be_kept_is_refused_by_name(path, step, value):
    module = Holds(step, value)
    with pytest.raises(InputError, match=r"exporting: .*(changes|assigns) value"):
        save_model(module, X, path)
    assert module.value is value and not path.exists()


@pytest.mark.parametrize(
    ("step", "value"),
    [
        (lambda x, _: (x * 2, x), X),
        (lambda x, table: (x.sum() + (t := torch.arange(4) if table is None else table), t), None),
    ],
)
def test_a_record_or_a_cache_is_no_state(path, step, value):
    module = Holds(step, value)
    assert not save_model(module, X, path).warnings
    assert_same(load(path), module, torch.randn(7, 2))


def test_the_sample_of_a_module_with_state_is_a_run_of_calls(path):
    found = arrays(save_model(Assigns(), X, path).sample)
    assert str(found["call_1.method"]) == "forward"
    assert not found["output_0"].any()
    assert (found["call_1.output_0"] == X.numpy()).all()
