import pytest
import torch


@pytest.fixture
def path(tmp_path):
    torch.manual_seed(0)
    return tmp_path / "model.ptl"
