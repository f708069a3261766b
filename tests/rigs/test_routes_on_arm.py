"""Routes and our operators on the android-arm64 rig: their answers, and which kernels ran."""

import re

import pytest
from operator_suite import route_cases
from operator_suite.export import write_suite
from operator_suite.run import run_suite
from own_cases import cases
from own_suite import write_own_suite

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


@pytest.fixture(scope="module")
def compiled_suite(tmp_path_factory, rigs, build):
    folder = tmp_path_factory.mktemp("own")
    models = write_own_suite(folder, ["trace"])
    target = rigs("android") / "android-arm64.yaml"
    return folder, models, build(*(folder / m.file for m in models), "--target", target, "--no-lto")


def functions_entered(suite, name, llvm, tmp_path):
    """By the models of this name, which must give the desktop's answers."""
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
    return [symbol for address, symbol in rows if int(address, 16) in entered]


@pytest.mark.parametrize("name", KERNELS)
def test_a_route_is_taken_and_gives_the_desktops_answers(suite, name, llvm, tmp_path):
    functions = functions_entered(suite, name, llvm, tmp_path)
    assert any(re.match(KERNELS[name], each) for each in functions)
    assert any("selective6routes" in each for each in functions)


@pytest.mark.parametrize("name", [name for name in cases() if name != "shared"])
def test_our_operators_take_neon_kernels_and_give_them_too(compiled_suite, name, llvm, tmp_path):
    functions = functions_entered(compiled_suite, name, llvm, tmp_path)
    layers = [each for each in functions if re.match(r"xnn_f32_(i?gemm|dwconv)\w*_ukernel", each)]
    assert layers and all("neon" in each for each in layers)
    assert any("selective9operators" in each for each in functions)
