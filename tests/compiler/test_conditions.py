"""An input that a program was not exported for gets an error, never an answer."""

import re

import pytest
import torch
from desktop import load_compiled
from hypothesis import given
from hypothesis import strategies as st
from program_cases import AUTO, Function, cases, nested_arguments, values
from torch import nn
from torch.export import Dim

from selective.core.conditions import INPUT_CONDITION, MODEL_CHECK


def refusal(model, *arguments):
    with pytest.raises(torch.jit.Error) as refused:
        model(*arguments)
    return str(refused.value).removeprefix(INPUT_CONDITION)


class Related(nn.Module):
    def forward(self, x, y, z, count):
        assert z.shape[0] % 3 == 0
        return x.sum() + y.sum() + z.sum() * count


@pytest.fixture(scope="module")
def related(tmp_path_factory):
    folder, half = tmp_path_factory.mktemp("related"), Dim("half", min=3, max=8)
    shapes = ({0: 2 * half + 1}, {1: 2 * half + 1}, {0: AUTO}, Dim.DYNAMIC)
    example = (torch.ones(9, 2), torch.ones(4, 9), torch.ones(6), 5)
    program = torch.export.export(Related(), example, dynamic_shapes=shapes)
    torch.export.save(program, folder / "model.pt2")
    return load_compiled(folder / "model.pt2", folder), program.module()


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (0, torch.ones(9, 2).double(), "`x` must have dtype float32"),
        (0, torch.ones(9), "`x` must have 2 dimensions, and has 1"),
        (0, torch.ones(9, 1), "`x`.size(1) must be 2, and is 1"),
        (0, torch.ones(8, 2), "`x`.size(0) must be 1 more than a multiple of 2, and is 8"),
        (1, torch.ones(4, 7), "`y`.size(1) must equal `x`.size(0), which is 9, and is 7"),
        (2, torch.ones(4), "(`z`.size(0) % 3) == 0 must hold"),
        (3, -1, "`count` must be at least 0, and is -1"),
    ],
)
def test_the_error_names_the_argument(related, place, value, message):
    arguments = [torch.ones(9, 2), torch.ones(4, 9), torch.ones(6), 5]
    arguments[place] = value
    assert refusal(related[0], *arguments) == message


def test_the_range_of_a_derived_size_is_given_as_that_of_the_size(related):
    arguments = (torch.ones(19, 2), torch.ones(4, 19), torch.ones(6), 5)
    assert refusal(related[0], *arguments) == "`x`.size(0) must be at most 17, and is 19"


@given(st.integers(0, 21), st.integers(-1, 1), st.integers(1, 9))
def test_it_takes_what_the_conditions_allow(related, rows, more, length):
    model, module = related
    arguments = (values(rows, 2), values(4, max(rows + more, 0)), values(length), 2)
    if rows in range(7, 18, 2) and not more and length % 3 == 0:
        torch.testing.assert_close(model(*arguments), module(*arguments))
    else:
        assert refusal(model, *arguments)


def test_nested_and_fixed_arguments(compiled, tmp_path):
    model = compiled(cases()["nested"].export(tmp_path / "model.pt2"))
    table, pair, rows, gain, flag, absent = nested_arguments(4)
    assert model(table, pair, rows, gain)["more"][1] == 3
    for arguments, message in [
        (({"a": table["a"]}, pair, rows, gain), "`table` must have 'b'"),
        (({**table, "c": gain}, pair, rows, gain), "`table` must have 2 items, and has 3"),
        ((table, pair, rows * 2, gain), "`rows` must have 2 items, and has 4"),
        ((table, pair, [rows[0], gain], gain), "`rows[1]` must have 1 dimension, and has 0"),
        ((table, pair, rows, gain, not flag, absent), "`flag` must be True, as it was at export"),
        ((table, pair, rows, gain, flag, gain), "`absent` must be None, as it was at export"),
    ]:
        assert refusal(model, *arguments) == message


def test_a_size_of_one_passes_as_in_pytorch_and_zero_does_not(compiled, exported):
    model = compiled(exported(Function(lambda _, x: x.sum(0)), values(2, 3), shapes=({0: AUTO},)))
    assert model(torch.ones(1, 3)).tolist() == [1, 1, 1]
    assert refusal(model, torch.ones(0, 3)) == "`x`.size(0) must be at least 1, and is 0"


def test_the_programs_own_checks_stay(compiled, exported):
    def checked(_, x):
        count = x[0].item()
        torch._check(count <= 4)
        torch._check(count >= 0)
        torch._assert_async(x[1] > 0, "the second must be positive")
        return torch.ones(count)

    model = compiled(exported(Function(checked), torch.tensor([2, 1])))
    assert len(model(torch.tensor([4, 1]))) == 4
    assert re.fullmatch(rf"{MODEL_CHECK}u\d <= 4", refusal(model, torch.tensor([5, 1])))
    assert refusal(model, torch.tensor([1, 0])) == f"{MODEL_CHECK}the second must be positive"
