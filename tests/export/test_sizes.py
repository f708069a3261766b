"""One example gives a model for every size, and an input outside its conditions gets an error."""

from itertools import product

import pytest
import torch
from saving import MARKS, Unscriptable, X, assert_refuses, assert_same, load, save_model
from torch import nn
from torch.export import Dim

from selective import ExportWarning

pytestmark = MARKS


@pytest.fixture(autouse=True)
def without_torchscript(monkeypatch):
    def gone(*_, **__):
        raise AttributeError("TorchScript is gone")

    for name in ("script", "trace", "trace_module", "_recursive.create_script_module"):
        monkeypatch.setattr(f"torch.jit.{name}", gone)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * 2 if len(x.shape) == 2 and x.shape[0] == 1 else x + x.shape[1],
        lambda x: x.squeeze() * x.squeeze().ndim,
        lambda x: x[:2] * x[:2].shape[0] + x[:, 1:].shape[1],
        lambda x: torch.arange(x.shape[0]) * 0.5,
    ],
)
def test_a_size_of_one_is_right(path, function):
    save_model(Unscriptable(function), X[:1], path)
    for shape in product((1, 2, 5), repeat=2):
        assert_same(load(path), function, torch.randn(shape))


def test_an_image_may_shrink_to_one_pixel(path):
    last = Unscriptable(lambda x: (x.permute(0, 2, 3, 1).contiguous() * 2).permute(0, 3, 1, 2))
    layers = (nn.Conv2d(3, 4, 3, 2, 1), nn.MaxPool2d(3, 2, 1), last, nn.Conv2d(4, 4, 1))
    module = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten()).eval()
    save_model(module, torch.randn(1, 3, 16, 16), path)
    for batch, height, width in product((1, 2), (1, 3, 21), (1, 4)):
        assert_same(load(path), module, torch.randn(batch, 3, height, width))


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.LSTM(4, 3, 2, bidirectional=True, batch_first=True, proj_size=2),
        lambda: nn.GRU(4, 3),
        lambda: nn.RNN(4, 3, nonlinearity="relu"),
    ],
)
def test_recurrent_layers_take_any_length(path, make):
    save_model(module := make(), X[None], path)
    for sizes in ((1, 1), (2, 40), (17, 1)):
        assert_same(load(path), module, torch.randn(*sizes, 4))


def test_the_least_input_that_the_module_takes_works(path):
    module = nn.Sequential(nn.Conv1d(2, 2, 8, 8), Unscriptable(lambda x: x.squeeze(2)))
    save_model(module, torch.randn(1, 2, 64), path)
    assert_same(load(path), module, torch.randn(2, 2, 9))


def test_another_dtype_rank_or_branch_gets_an_error(path):
    def function(x):
        x = x / 255 if x.dtype == torch.uint8 else x
        return x.mean(0) if x.dim() == 3 or x.shape[0] > 1000 else x

    save_model(Unscriptable(function), X, path)
    assert_refuses(load(path), "must have dtype float32", X.byte())
    assert_refuses(load(path), "must have 2 dimensions", X[None])
    assert_refuses(load(path), "1000", torch.ones(1001, 4))


def test_a_size_that_export_fixes_is_warned_of(path):
    module = Unscriptable(lambda x: torch.stack([row * 2 for row in x.unbind()]))
    with pytest.raises(ExportWarning, match=r"gives an error for \d+ of"):
        save_model(module, torch.ones(3, 3, 3), path)
    assert not path.exists()


class Flagged(nn.Module):
    def forward(self, x, count: int, flip: bool = False):
        return {"first": (-x if flip else x)[:count], "more": [x.sum(), x.mean()], "n": count + 1}


def test_declared_integers_and_flags_stay_arguments_and_results_stay_nested(path):
    saved = save_model(Flagged(), (X, 2, False), path)
    assert saved.inputs == ("x", "count", "flip")
    for count, flip in product((0, 1, 3, 7), (False, True)):
        torch.testing.assert_close(load(path)(X, count, flip), Flagged()(X, count, flip))


@pytest.mark.parametrize("wrap", [lambda spec: (spec,), lambda spec: {"input": spec}])
def test_dynamic_shapes_says_what_varies(path, wrap):
    module = nn.Linear(4, 2)
    save_model(module, X[None], path, dynamic_shapes=wrap({0: Dim("batch", max=8)}))
    for batch in (1, 2, 8):
        assert_same(load(path), module, torch.randn(batch, 3, 4))
    assert_refuses(load(path), "must be at most 8", torch.randn(9, 3, 4))
    assert_refuses(load(path), "must be 3", torch.randn(2, 5, 4))


class Branching(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)

    def forward(self, x, *, bias):
        return torch.cond(x.sum() > 0, self.linear, torch.sin, (x,)) + bias


@pytest.mark.parametrize("is_module", [False, True])
def test_takes_an_exported_program_and_its_module(path, is_module):
    module, shapes = Branching().eval(), {"x": {0: Dim("batch", max=8)}, "bias": None}
    program = torch.export.export(module, (X,), {"bias": X[0]}, dynamic_shapes=shapes)
    if is_module:
        save_model(program.module(), {"x": X, "bias": X[0]}, path)
    else:
        save_model(program, None, path)
    for x in (X[:1], -X, X.repeat(2, 1)):
        assert_same(load(path), lambda x, bias: module(x, bias=bias), x, X[1])
    assert_refuses(load(path), "8", X.repeat(3, 1), X[1])


class Int8(torch.Tensor):
    """A weight as quantizers make them."""

    def __new__(cls, integers, scale):
        return cls._make_wrapper_subclass(cls, integers.shape, dtype=scale.dtype)

    def __init__(self, integers, scale):
        self.integers, self.scale = integers, scale

    def __tensor_flatten__(self):
        return ["integers", "scale"], None

    @staticmethod
    def __tensor_unflatten__(parts, *_):
        return Int8(**parts)

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        if func is nn.functional.linear:
            return func(args[0], args[1].integers.float() * args[1].scale, *args[2:])
        with torch._C.DisableTorchFunctionSubclass():
            return func(*args, **(kwargs or {}))

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return Int8(func(args[0].integers), func(args[0].scale))


def test_int8_weights_stay_int8(path):
    module, integers = nn.Linear(256, 256), torch.randint(-99, 99, (256, 256), dtype=torch.int8)
    module.weight = nn.Parameter(Int8(integers, torch.rand(256, 1) / 99), requires_grad=False)
    save_model(module, torch.randn(1, 256), path)
    assert path.stat().st_size < 80_000
    assert_same(load(path), module, torch.randn(5, 256))


def test_an_operator_that_is_declared_as_torchvisions_nms_may_keep_nothing(path):
    with torch.library._scoped_library("picking", "DEF") as library:
        library.define("positive(Tensor x) -> Tensor")
        library.impl("positive", lambda x: x[x > 0], "CPU")

        def some(x):
            return x.new_empty(torch.library.get_ctx().create_unbacked_symint())

        torch.library.register_fake("picking::positive", some, lib=library)
        module = Unscriptable(lambda x: torch.ops.picking.positive(x) * 2)
        assert save_model(module, X, path).way == "exporting"
        assert_same(load(path), module, -X.abs())
