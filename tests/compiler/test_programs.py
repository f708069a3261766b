"""Compiled programs give their modules' answers, call after call."""

import copy

import pytest
import torch
from program_cases import cases
from torch.utils._pytree import tree_leaves

CASES = cases()


def assert_answers(model, case):
    for given, (expected, afterwards) in zip(
        copy.deepcopy(case.calls), case.answers(), strict=True
    ):
        with torch.no_grad():
            actual = model(*given)
        assert type(actual) is type(expected)
        torch.testing.assert_close(
            tree_leaves((actual, given)), tree_leaves((expected, afterwards))
        )


# PyTorch itself fails to decompose those regions.
@pytest.mark.parametrize(
    ("name", "decompose"),
    [(name, False) for name in CASES] + [(name, True) for name in CASES if name != "regions"],
)
def test_a_program_gives_its_modules_answers(compiled, tmp_path, name, decompose):
    assert_answers(compiled(CASES[name].export(tmp_path / "model.pt2", decompose)), CASES[name])
