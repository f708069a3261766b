"""Running a compiled model on desktop PyTorch's own lite interpreter."""

import copy
import warnings

import torch
from torch.jit.mobile import _load_for_lite_interpreter
from torch.utils._pytree import tree_leaves

import selective


def load_compiled(path, folder, **options):
    output = folder / "compiled.ptl"
    selective.compile_model(path, output, selective.CompileOptions(portable=True, **options))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _load_for_lite_interpreter(str(output))


def assert_answers(model, case):
    for given, expected in zip(copy.deepcopy(case.calls), case.answers(), strict=True):
        # oneDNN, which no phone has, makes a NaN of GELU at infinity.
        with torch.no_grad(), torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
            actual = model(*given)
        assert type(actual) is type(expected[0])
        torch.testing.assert_close(
            tree_leaves((actual, given)), tree_leaves(expected), equal_nan=True
        )
