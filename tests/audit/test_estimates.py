"""Estimates against one another. tests/lite/native/test_audit.py sets them against builds."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import selective
from selective.catalog.release import load_release
from selective.commands.audit import run_audit
from selective.core.shares import Share
from selective.lite.building.measure.dtype_cases import with_conversions_divided
from selective.lite.sizes.estimate import estimate_shares, estimate_size


@pytest.fixture(scope="module")
def models(fixtures):
    return [fixtures / f"{name}.ptl" for name in ("mobilenet_v2", "transformer")]


@pytest.fixture(scope="module")
def resolution(models, study_of):
    return study_of(selective.read_inputs(models), "typed").kept.resolution


@pytest.mark.parametrize("mode", ["typed", "safe"])
def test_a_models_exclusive_bytes_are_what_the_estimate_loses_without_it(models, mode):
    both = run_audit(models, mode=mode).sizes
    rows = {row.name: row.size for row in both.views["model"]}
    for model, other in (models, reversed(models)):
        saved = both.total - run_audit([other], mode=mode).sizes.total
        assert rows[model.name] == pytest.approx(saved, rel=0.1)


@pytest.mark.parametrize("mode", ["typed", "safe"])
def test_registries_are_a_small_part(models, mode):
    sizes = run_audit(models, mode=mode).sizes
    (registries,) = (row for row in sizes.views["component"] if "registries" in row.name)
    assert registries.size < sizes.total / 5


def test_only_what_is_selected_keeps_bytes(resolution):
    for share in estimate_shares(resolution, load_release()):
        assert share.keepers <= {*resolution.operators, *resolution.classes}
        assert share.cases <= resolution.dtypes.keys()


def test_more_dtypes_cost_more(resolution):
    floats = {case: why for case, why in resolution.dtypes.items() if case[1] == "Float"}
    variants = (
        replace(resolution, dtypes=floats),
        resolution,
        replace(resolution, keeps_all_dtypes=True),
    )
    least, middle, most = (estimate_size(each, load_release()) for each in variants)
    assert least < middle < most


def test_a_build_for_size_has_no_routes(resolution):
    release = load_release()
    fast, small = (
        {each.component for each in estimate_shares(replace(resolution, optimize=goal), release)}
        for goal in ("speed", "size")
    )
    assert fast - small == {"fast routes"}


def conversions(**sizes):
    keepers = frozenset({"aten::copy_"})
    return [Share(keepers, "", size, frozenset({("copy_", key)})) for key, size in sizes.items()]


def test_a_conversion_is_the_rarer_dtypes():
    divided = with_conversions_divided(conversions(Half=300, Long=300, Float=300))
    assert list(divided) == conversions(Float=100, Long=300, Half=500)


@given(st.dictionaries(st.sampled_from(["Float", "Bool", "Half", "Char"]), st.integers(0, 10**6)))
def test_dividing_conversions_loses_no_byte(sizes):
    other = Share(frozenset(), "", 7, frozenset({("add_stub", "Float")}))
    divided = list(with_conversions_divided([other, *conversions(**sizes)]))
    assert other in divided
    assert sum(share.size for share in divided) == 7 + sum(sizes.values())
