import warnings

import numpy as np
import pytest

from selective.commands.inputs import read_inputs


@pytest.fixture
def scripted(tmp_path):
    """`scripted(source, *arrays)` saves a module with these TorchScript methods, and a sample."""
    import torch

    def save(source, *arrays, name="model", flatbuffer=False, **attributes):
        holder = torch.nn.Module()
        for key, value in attributes.items():
            setattr(holder, key, value)
        path = tmp_path / f"{name}.ptl"
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = torch.jit._recursive.create_script_module(
                holder.eval(), lambda _: [], share_types=False
            )
            module.define(source)
            module._save_for_lite_interpreter(str(path), _use_flatbuffer=flatbuffer)
        if arrays:
            np.savez(path.with_suffix(".npz"), **{f"input_{n}": a for n, a in enumerate(arrays)})
        return path

    return save


@pytest.fixture
def typed(study_of):
    """`typed(*arguments)` is what a typed build of these inputs keeps."""
    return lambda *paths, **more: study_of(read_inputs(paths, **more), "typed").kept
