import warnings

import pytest
import torch
from torch.jit.mobile import _load_for_lite_interpreter

import selective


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

    def load(path, **options):
        output = tmp_path / "compiled.ptl"
        selective.compile_model(path, output, selective.CompileOptions(portable=True, **options))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _load_for_lite_interpreter(str(output))

    return load
