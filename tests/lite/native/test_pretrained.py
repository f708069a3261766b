"""Two of the benchmark's pretrained models, each built alone with no flag and one sample."""

import pytest

pytestmark = [pytest.mark.native, pytest.mark.long]

MOST_BYTES = 3_000_000


@pytest.mark.parametrize("exporter", ["save_model", "trace"])
@pytest.mark.parametrize("name", ["minilm", "resnet18"])
def test_every_unseen_input_gives_pytorchs_answer(pretrained, export_pretrained, name, exporter):
    model = export_pretrained(name, exporter)
    assert len(list(model.with_suffix(".unseen").glob("*.npz"))) >= 15
    is_right, figures = pretrained.measure(model)
    assert is_right, figures
    library = model.with_suffix(".build") / "lib/libselective_runtime.so"
    assert library.stat().st_size <= MOST_BYTES
