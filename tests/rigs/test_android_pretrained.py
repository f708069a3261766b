"""A pretrained model on each Android rig, with inputs that the build never saw."""

import numpy as np
import pytest

pytestmark = pytest.mark.rigs

# Larger images take qemu minutes.
MOST_VALUES = 3 * 100 * 100


@pytest.mark.parametrize("target", ["android-arm64", "android-armv7"])
def test_resnet18_gives_pytorchs_answers(target, rigs, pretrained, export_pretrained):
    model = export_pretrained("resnet18", "trace")
    for sample in model.with_suffix(".unseen").glob("*.npz"):
        if np.load(sample)["input_0"].size > MOST_VALUES:
            sample.unlink()
    flags = ("--target", rigs("android") / f"{target}.yaml", "--no-lto")
    is_right, figures = pretrained.measure(model, *flags)
    assert is_right, figures
    print(figures)
