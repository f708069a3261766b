"""linux-aarch64 under qemu-user. Too slow for CI: run `pytest -m arm`."""

import re
import subprocess

import pytest

import selective

pytestmark = pytest.mark.arm


@pytest.fixture(scope="module")
def readelf(require_tool):
    program = require_tool("readelf")
    return lambda *arguments: subprocess.check_output([program, "-W", *arguments], text=True)


def test_plain_prepacked_and_quantized_models_match_pytorch(arm, arm_models, fixtures):
    assert arm.printed.count(": matches ") == len(arm_models)
    assert arm.manifest["platform"]["architecture"] == "aarch64"
    assert arm.manifest["verified"] is True
    assert (arm.manifest["mode"], arm.manifest["traced_on"]) == ("typed", None)
    arm.assert_matches(arm_models[0], fixtures / "samples/mobilenet_v2.unseen.npz")


def test_kernels_have_no_second_copy_for_sve(arm, readelf):
    symbols = readelf("-s", arm.folder / "debug/libselective_runtime.so.debug")
    assert "7DEFAULT" in symbols
    assert "SVE256" not in symbols


def test_embedding_bag_needs_no_kernel_for_sve(build, require_tool, tmp_path):
    import torch

    require_tool("qemu-aarch64")
    ids = torch.tensor([[1, 4, 2], [0, 3, 3]])
    saved = selective.save_model(torch.nn.EmbeddingBag(5, 8, mode="sum"), ids, tmp_path / "bag.ptl")
    assert ": matches " in build(saved.path, "--target", "linux-aarch64").printed


def test_segments_are_aligned_and_symbols_are_in_a_file_of_their_own(arm, readelf):
    library = arm.folder / "lib/libselective_runtime.so"
    symbols = arm.folder / "debug/libselective_runtime.so.debug"
    assert "AArch64" in readelf("-h", library)
    alignments = re.findall(r"LOAD .* (0x\w+)$", readelf("-l", library), re.MULTILINE)
    assert {int(each, 16) for each in alignments} == {16384}
    (ours,), (theirs,) = (
        re.findall(r"Build ID: (\w+)", readelf("-n", f)) for f in (library, symbols)
    )
    assert ours == theirs
    assert ".symtab" not in readelf("-S", library)
    assert "InterpreterState" in readelf("-s", symbols)
