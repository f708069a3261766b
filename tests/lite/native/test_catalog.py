"""`selective catalog`, on a few of PyTorch's real files. The shipped catalog is the oracle."""

from dataclasses import replace

import pytest

from selective.catalog.release import load_release
from selective.catalog.store import load_catalog
from selective.lite.building import make_catalog
from selective.lite.building.source.registries import generate_registries
from selective.lite.building.source.workspace import prepare_workspace

pytestmark = [pytest.mark.native, pytest.mark.long]

OPERATORS = ("aten::empty_like", "aten::fill.Scalar", "aten::fill_.Scalar")
FILL, KERNEL = "aten/src/ATen/native/Fill.cpp", "aten/src/ATen/native/cpu/FillKernel.cpp"
FILES = {FILL, KERNEL, "torch/csrc/jit/mobile/module.cpp", *load_release().recipe.always_linked}


def test_a_part_of_a_catalog_agrees_with_the_shipped_one(
    run_cli, pytorch_source, tmp_path, monkeypatch
):
    def few_files(*arguments):
        whole = prepare_workspace(*arguments)
        return replace(whole, units={k: v for k, v in whole.units.items() if k in FILES})

    def few_operators(tree, _all, backends, reporter):
        return generate_registries(tree, OPERATORS, backends, reporter)

    monkeypatch.setattr(make_catalog, "prepare_workspace", few_files)
    monkeypatch.setattr(make_catalog, "generate_registries", few_operators)
    # In the cache, later builds of this tree would take it for a whole catalog.
    monkeypatch.setattr(make_catalog, "catalog_path", lambda _: tmp_path / "cached.gz")
    run = run_cli("catalog", "--source", pytorch_source, "-o", tmp_path / "part.gz")
    assert run.code == 0, run.err

    part, whole = load_catalog(tmp_path / "part.gz"), load_release().catalog
    assert part.files.keys() == FILES
    assert (part.version, part.bytecode_versions) == (whole.version, whole.bytecode_versions)
    assert part.upgraders == whole.upgraders
    for name in OPERATORS:
        assert part.operators[name].schema == whole.operators[name].schema
        assert part.operators[name].kernels.keys() == whole.operators[name].kernels.keys()
    (copying,) = part.operators["aten::fill.Scalar"].kernels.values()
    assert {"aten::empty_like", "aten::fill_.Scalar"} <= copying.calls
    in_place = part.operators["aten::fill_.Scalar"].kernels["CPU"]
    assert {FILL, KERNEL} <= in_place.files and "fill_cpu" in in_place.tags and in_place.size > 0
    assert part.files[KERNEL].tags == whole.files[KERNEL].tags
