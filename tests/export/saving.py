"""What the tests of save_model share. Desktop PyTorch's lite interpreter runs the saved files."""

import warnings
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
import torch
from torch.jit.mobile import _load_for_lite_interpreter
from torch.utils._pytree import tree_leaves

import selective

MARKS = [
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
    pytest.mark.filterwarnings("error::selective.ExportWarning"),
]
X = torch.linspace(-1, 2, 12).reshape(3, 4)

save_model = partial(selective.save_model, portable=True)


class Unscriptable(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *args, **kwargs):
        return self.function(*args, **kwargs)


@contextmanager
def allowing_refusals():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*gives an error for")
        yield


def load(path):
    return _load_for_lite_interpreter(str(path))


def arrays(sample):
    with np.load(sample) as file:
        return dict(file)


@torch.no_grad()
def assert_same(loaded, module, *arguments):
    torch.testing.assert_close(tree_leaves(loaded(*arguments)), tree_leaves(module(*arguments)))


def assert_refuses(loaded, message, *arguments):
    with pytest.raises(Exception, match=message):
        loaded(*arguments)
