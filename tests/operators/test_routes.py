"""The fast routes against desktop PyTorch."""

import json
import subprocess
import sys

import pytest
from operator_suite.route_cases import write_project
from operator_suite.run import run_suite

from selective.catalog.release import load_release

pytestmark = pytest.mark.native


@pytest.fixture(scope="module")
def suite(tmp_path_factory, require_tool):
    require_tool("cc")
    folder = tmp_path_factory.mktemp("routes")
    return folder, write_project(folder)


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


def assert_same(results):
    assert [str(each) for each in results if each.differs] == []
    assert sum(each.verdict == "same" for each in results) > len(results) / 2


def test_the_suite_brings_every_route(host):
    routes = {name for name in load_release().tunings if name.endswith("_route")}
    assert routes <= set(json.loads((host / "manifest.json").read_text())["tunings"])


@pytest.mark.parametrize("threads", [1, 3])
def test_routes_give_the_desktops_answers(suite, host, threads):
    assert_same(run_suite(*suite, host, threads=threads))


# The first has no AVX, the second no FMA, and XNNPACK gives the third kernels of another layout.
@pytest.mark.parametrize("processor", ["Nehalem", "SandyBridge", "EPYC"])
def test_other_processors_give_them_too(suite, host, processor, require_tool):
    if json.loads((host / "manifest.json").read_text())["platform"]["architecture"] != "x86_64":
        pytest.skip("these are x86-64 processors")
    emulator = [require_tool("qemu-x86_64"), "-cpu", f"{processor},check=off"]
    assert_same(run_suite(*suite, host, emulator=emulator))
