"""The fast routes against desktop PyTorch."""

import json
import re
import subprocess
import sys

import pytest
from operator_suite import route_cases, taken_cases
from operator_suite.export import write_suite
from operator_suite.profile import callgrind_command, functions_run
from operator_suite.run import LOADS, run_suite

from selective.catalog.release import load_release
from selective.lite.building.objects.variants import CPP

pytestmark = pytest.mark.native


@pytest.fixture(scope="module")
def suite(tmp_path_factory, require_tool):
    require_tool("cc")
    folder = tmp_path_factory.mktemp("routes")
    return folder, write_suite(folder, {"route": route_cases.cases, "taken": taken_cases.cases})


@pytest.fixture(scope="module")
def host(suite):
    command = [
        sys.executable,
        "-m",
        "selective",
        "build",
        "selective.yaml",
        "--no-lto",
        "-o",
        "out",
    ]
    subprocess.run(command, cwd=suite[0], check=True)
    return suite[0] / "out"


@pytest.fixture(scope="module", params=LOADS)
def profiles(request, suite, host, tmp_path_factory, require_tool):
    """The names of the functions that ran, for each sample of each model of `taken_cases`."""
    folder = tmp_path_factory.mktemp("profiles")
    models = [model for model in suite[1] if model.group == "taken"]
    callgrind = callgrind_command(require_tool("valgrind"), folder)
    results = run_suite(suite[0], models, host, load=request.param, emulator=callgrind)
    assert_same(results)
    found = {}
    for result, names in zip(results, functions_run(folder, host), strict=True):
        found.setdefault((result.model.operator, result.model.dtype), []).append(" ".join(names))
    return found


def was_declined(profile):
    return re.search(r"selective6routes\w+7decline", profile)


def assert_same(results):
    assert [str(each) for each in results if each.differs] == []
    assert sum(each.verdict == "same" for each in results) > len(results) / 2


def test_the_suite_brings_every_route(host):
    routes = {name for name in load_release().tunings if name.endswith("_route")}
    assert routes <= set(json.loads((host / "manifest.json").read_text())["tunings"])


@pytest.mark.parametrize("load", LOADS)
@pytest.mark.parametrize("threads", [1, 3])
def test_routes_give_the_desktops_answers(suite, host, threads, load):
    assert_same(run_suite(*suite, host, threads=threads, load=load))


def test_every_routed_operator_has_a_call_to_take():
    source = "".join(path.read_text() for path in (CPP / "routes").glob("*.cpp"))
    assert set(re.findall(r'[({]"(\w+)", "\w*", ', source)) == set(taken_cases.TAKEN)


@pytest.mark.parametrize("operator", taken_cases.TAKEN)
def test_a_route_takes_plain_calls(profiles, operator):
    for profile in profiles[operator, "taken"]:
        assert "ukernel" in profile and "selective6routes" in profile
        assert not was_declined(profile)


def test_products_inside_other_kernels_leave_eigen(profiles):
    (profile,) = profiles["blas", "inside"]
    assert "selective_sgemm" in profile and "xnn_f32_gemm" in profile and "Eigen" not in profile


def test_a_profile_shows_a_call_that_was_declined(profiles):
    assert was_declined(*profiles["tanh", "declined"])


# The first has no AVX, the second no FMA, and XNNPACK gives the third kernels of another layout.
@pytest.mark.parametrize("processor", ["Nehalem", "SandyBridge", "EPYC"])
def test_other_processors_give_them_too(suite, host, processor, require_tool):
    if json.loads((host / "manifest.json").read_text())["platform"]["architecture"] != "x86_64":
        pytest.skip("these are x86-64 processors")
    emulator = [require_tool("qemu-x86_64"), "-cpu", f"{processor},check=off"]
    assert_same(run_suite(*suite, host, emulator=emulator))
