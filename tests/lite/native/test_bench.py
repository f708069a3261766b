"""`selective bench` on a real build."""

import json

import pytest

import selective

pytestmark = pytest.mark.native


@pytest.mark.parametrize("load", ["path", "buffer", "borrowed"])
def test_every_operator_is_timed(mobilenet, fixtures, run_cli, load):
    options = ["--runs", "5", "--load", load, "--format", "json"]
    code, out, _ = run_cli("bench", mobilenet.folder, fixtures / "mobilenet_v2.ptl", *options)
    assert code == 0
    result = json.loads(out)
    assert 0 < result["load_ms"] < result["first_result_ms"]
    assert result["latency"]["runs"] == 5 and result["latency"]["min_ms"] > 0
    # Far less than this process, which started it, has.
    assert 0 < result["memory_before_bytes"] < result["peak_memory_bytes"] < 30e6
    calls = {each["name"]: each["calls"] for each in result["operators"]}
    assert (calls["aten::_convolution"], calls["aten::linear"]) == (52, 1)
    assert 0.3 < sum(each["share"] for each in result["operators"]) < 1


def test_a_model_that_the_build_cannot_load_is_refused_by_name(mobilenet, fixtures):
    with pytest.raises(selective.VerificationError, match="aten::embedding"):
        selective.bench_model(mobilenet.folder, fixtures / "transformer.ptl")
