"""The fast routes on the android-arm64 rig: their answers, and which kernels qemu saw run."""

import re

import pytest
from operator_suite import route_cases
from operator_suite.export import write_suite
from operator_suite.run import run_suite

pytestmark = pytest.mark.rigs

# A kernel that nothing but the route would enter for these models.
KERNELS = {
    "linear_route": "xnn_f32_gemm_minmax_ukernel_.*aarch64_neonfma",
    "convolution_route": "xnn_f32_igemm_minmax_ukernel_.*aarch64_neonfma",
    "depthwise": "xnn_f32_dwconv_minmax_ukernel_25p8c__neonfma",
    "attention_route": "xnn_f32_raddstoreexpminusmax_ukernel__neonfma",
    "softmax_route": "xnn_f32_raddstoreexpminusmax_ukernel__neonfma",
    "activation_route": "xnn_f32_vgelu_ukernel__neon",
    "layout_route": "xnn_x32_transposec_ukernel__4x4_aarch64_neon",
    "written_weights": "xnn_x32_packw_gemm_goi_ukernel_x8__neon",
}


@pytest.fixture(scope="module")
def suite(tmp_path_factory, rigs, build):
    folder = tmp_path_factory.mktemp("routes")
    models = write_suite(folder, {"route": route_cases.cases})
    target = rigs("android") / "android-arm64.yaml"
    return folder, models, build(folder / "selective.yaml", "--target", target, "--no-lto")


@pytest.mark.parametrize("name", KERNELS)
def test_a_route_is_taken_and_gives_the_desktops_answers(suite, name, llvm, tmp_path):
    folder, models, built = suite
    logs = ["-d", "in_asm", "-D", tmp_path / "qemu", "-E", f"LD_DEBUG_OUTPUT={tmp_path}/loader"]
    emulator = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-E", "LD_DEBUG=files", *logs]
    own = [model for model in models if model.operator == name]
    results = run_suite(folder, own, built.folder, emulator=emulator, threads=2)
    assert results and [str(each) for each in results if each.differs] == []

    (loader,) = tmp_path.glob("loader.*")
    base = re.search(r"libselective_runtime.*generating.*\n.*base: (\w+)", loader.read_text())[1]
    run = re.findall(r"^IN:.*\n(0x\w+):", (tmp_path / "qemu").read_text(), re.M)
    entered = {int(address, 16) - int(base, 16) for address in run}
    symbols = llvm("nm", "-U", built.folder / "debug/libselective_runtime.so.debug")
    rows = re.findall(r"^(\w+) \w (\S+)", symbols, re.M)
    functions = [symbol for address, symbol in rows if int(address, 16) in entered]
    assert any(re.match(KERNELS[name], each) for each in functions)
    assert any("selective6routes" in each for each in functions)
