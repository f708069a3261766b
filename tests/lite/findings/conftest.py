import warnings

import pytest

from selective.commands.inputs import read_inputs
from selective.lite.findings import findings


@pytest.fixture(autouse=True)
def quietly():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


@pytest.fixture
def saved(tmp_path):
    """`saved(module)` is the path of a scripted, traced or frozen module's `.ptl` file."""

    def save(module, flatbuffer=False):
        module._save_for_lite_interpreter(str(tmp_path / "model.ptl"), _use_flatbuffer=flatbuffer)
        return tmp_path / "model.ptl"

    return save


@pytest.fixture
def model_of(saved):
    """`model_of(*lines)` saves a module with that body, and perhaps attributes."""
    import torch

    def save(*lines, takes="x", flatbuffer=False, **attributes):
        holder = torch.nn.Module()
        vars(holder).update(attributes)
        module = torch.jit._recursive.create_script_module(holder, lambda _: [], share_types=False)
        module.define("\n    ".join([f"def forward(self, {takes}):", *lines]) + "\n")
        return saved(module, flatbuffer)

    return save


@pytest.fixture
def found(study_of):
    """`found(path)` gives the findings of one input."""

    def find(path, **options):
        return findings(study_of(read_inputs([path]), **options))

    return find


@pytest.fixture
def verdicts(found):
    """The same, as triples of severity, code and subject."""
    return lambda *path, **options: [
        (f.severity, f.code, f.subject) for f in found(*path, **options)
    ]
