import warnings
from functools import partial

import pytest
import torch
from desktop import load_compiled


@pytest.fixture
def exported(tmp_path):
    """`exported(module, *arguments, shapes=)` gives the path of its `.pt2`."""

    def export(module, *arguments, shapes=None, name="model"):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            program = torch.export.export(module.eval(), arguments, dynamic_shapes=shapes)
            torch.export.save(program, tmp_path / f"{name}.pt2")
        return tmp_path / f"{name}.pt2"

    return export


@pytest.fixture
def compiled(tmp_path):
    """`compiled(path)` compiles a model, and loads it in desktop PyTorch's lite interpreter."""

    return partial(load_compiled, folder=tmp_path)
