"""The passes that need only PyTorch's own operators: what they remove, and what they must not."""

import math

import pytest
import torch
from desktop import assert_answers, load_compiled
from hypothesis import given, settings
from hypothesis import strategies as st
from program_cases import Case, Function, values
from random_programs import STEPS, case_of
from torch.nn import functional as F

from selective.read.models import read_model

ODD = torch.tensor([[math.nan, math.inf, -math.inf, 0.0], [-0.0, 1e-30, 30.0, -30.0]])
ROOT = math.sqrt(2 / math.pi)


@pytest.fixture
def calls(compiled, tmp_path):
    """`calls(function, **buffers)` checks the answers, and gives the operators that are run."""

    def check(function, decompose=False, **tensors):
        case = Case(Function(function, **tensors), [(values(2, 4) * 3,), (ODD,)])
        assert_answers(compiled(case.export(tmp_path / "model.pt2", decompose)), case)
        (method,) = read_model(tmp_path / "compiled.ptl").code.functions
        names = (method.operators[x][0] for opcode, x, _ in method.instructions if opcode == "OP")
        return [
            name.removeprefix("aten::") for name in names if name not in ("aten::eq", "aten::size")
        ]

    return check


def layer_norm(_, x):
    centred = x - x.mean(-1, keepdim=True)
    return centred / torch.sqrt(centred.pow(2).mean(-1, keepdim=True) + 1e-6)


@pytest.mark.parametrize(
    ("function", "whole"),
    [
        (lambda _, x: x * 0.5 * (1.0 + torch.erf(x / math.sqrt(2.0))), "gelu"),
        (lambda _, x: 0.5 * x * (1.0 + torch.tanh(ROOT * (x + 0.044715 * x**3))), "gelu"),
        (
            lambda _, x: 0.5 * x * (1 + torch.tanh(x * 0.7978845608 * (1 + 0.044715 * x * x))),
            "gelu",
        ),
        (lambda _, x: x.sigmoid() * x, "silu"),
        (lambda _, x: x * F.relu6(x + 3) / 6, "hardswish"),
        (lambda _, x: (x + 3).clamp(min=0).clamp(max=6) / 6, "hardsigmoid"),
        (layer_norm, "layer_norm"),
    ],
)
def test_a_formula_in_pieces_becomes_one_call(calls, function, whole):
    assert calls(function) == [whole]


def written_between(_, x):
    x = x + 1
    gate = x.sigmoid()
    return x.mul_(2) * gate


@pytest.mark.parametrize(
    "function",
    [
        lambda _, x: x * (x * 1.702).sigmoid(),
        lambda _, x: x * 0.5 * (1.0 + torch.erf(x / 1.41)),
        lambda _, x: x.long() * x.long().clamp(-9, 9).sigmoid(),
        lambda _, x: (x - x.mean(-1, keepdim=True)) / (x.var(-1, keepdim=True) + 1e-6).sqrt(),
        written_between,
    ],
)
def test_a_formula_that_only_looks_like_one_stays(calls, function):
    assert not {"gelu", "silu", "layer_norm"} & set(calls(function))


def test_work_on_weights_alone_is_done_once(calls, tmp_path):
    def function(self, x):
        return x @ (self.w[1:].t() * 2 + self.b) + self.rest[0].view(1, -1)

    assert calls(function, w=values(4, 4), b=values(3), rest=values(900, 3)) == ["matmul", "add"]
    tensors = read_model(tmp_path / "compiled.ptl").tensors
    assert [(each.stored.storage.size, each.stored.strides) for each in tensors] == [
        (48, (1, 4)),
        (12, (3, 1)),
    ]


@pytest.mark.filterwarnings("ignore:The use of `x.T`")
def test_a_turned_weight_is_stored_turned(calls):
    def function(self, x):
        return [x[0, 0] * each for each in (self.w.T, self.w.mT, self.w.swapaxes(0, -2))]

    assert set(calls(function, w=values(2, 3, 4))) == {"select", "mul"}


@pytest.mark.parametrize(
    "function",
    [
        lambda self, x: x[0, 0] + self.column * self.row,
        lambda self, x: x[0, 0] * self.row + (self.row + 1),
    ],
)
def test_folding_never_makes_the_file_larger(calls, tmp_path, function):
    calls(function, column=values(50, 1), row=values(50))
    storages = {each.stored.storage for each in read_model(tmp_path / "compiled.ptl").tensors}
    assert [each.size for each in storages] == [200] * len(storages)
    assert sum(each.size for each in storages) <= 400


def test_repeated_work_is_done_once_unless_it_can_be_told_apart(calls):
    def function(_, x):
        masks = x.masked_fill(x > 0, 1) + x.masked_fill(x > 0, 1)
        return masks + x.cos().add_(1) + x.cos() + (x * 0.0).copysign(x * -0.0), x.sin(), x.sin()

    made = calls(function)
    assert [made.count(name) for name in ("gt", "masked_fill", "cos", "mul", "sin")] == [
        1,
        1,
        2,
        2,
        2,
    ]


def test_random_numbers_are_drawn_each_time(compiled, exported):
    model = compiled(exported(Function(lambda _, x: torch.rand_like(x) - torch.rand_like(x)), ODD))
    assert model(ODD).abs().sum() > 0


@settings(max_examples=8)
@given(
    st.lists(
        st.tuples(*map(st.integers, (0, 0, 0), (len(STEPS) - 1, 1, 8))), min_size=3, max_size=9
    )
)
def test_random_programs(tmp_path_factory, steps):
    folder, case = tmp_path_factory.mktemp("random"), case_of(steps)
    assert_answers(load_compiled(case.export(folder / "model.pt2"), folder), case)
