"""Routes and our operators on the Android rigs: their answers, and which kernels ran."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from narrow_suite import QUICK, write_narrow_models
from operator_suite import route_cases
from operator_suite.export import write_suite
from operator_suite.run import run_suite
from own_cases import cases
from own_suite import write_own_suite

from selective.builds.tolerance import Tolerance, compare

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
    built = build(folder / "selective.yaml", "--target", target, "--no-lto")
    return folder, models, built, emulator_of(target)


@pytest.fixture(scope="module")
def compiled_models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    return folder, write_own_suite(folder, ["trace"]), write_narrow_models(folder, QUICK)


@pytest.fixture(scope="module", params=["android-arm64", "android-armv7"])
def compiled_suite(request, compiled_models, rigs, build):
    folder, models, narrow = compiled_models
    paths = [*(folder / each.file for each in models), *(path for path, _ in narrow.values())]
    target = rigs("android") / f"{request.param}.yaml"
    return folder, models, build(*paths, "--target", target, "--no-lto"), emulator_of(target)


def emulator_of(target):
    return yaml.safe_load(target.read_text())["emulator"]


def compiler_for_armv7(sysroot):
    target = "--target=armv7-none-linux-androideabi21"
    return [sysroot.parents[1] / "bin/clang", target, f"--sysroot={sysroot}"]


def functions_entered(suite, name, llvm, tmp_path):
    """By the models of this name, which must give the desktop's answers."""
    folder, models, built, emulator = suite
    logs = ["-d", "in_asm", "-D", tmp_path / "qemu", "-E", f"LD_DEBUG_OUTPUT={tmp_path}/loader"]
    emulator = [*emulator, "-E", "LD_DEBUG=files", *logs]
    own = [model for model in models if model.operator == name]
    compiler = None if "aarch64" in emulator[0] else compiler_for_armv7(Path(emulator[2]))
    results = run_suite(folder, own, built.folder, emulator=emulator, compiler=compiler, threads=2)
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


@pytest.mark.parametrize("name", QUICK)
def test_narrow_weights_give_them_with_any_integer_kernels(
    compiled_suite, compiled_models, name, tmp_path
):
    (_, _, built, emulator), path = compiled_suite, compiled_models[2][name][0]
    with np.load(path.with_suffix(".npz")) as arrays:
        np.save(tmp_path / "x.npy", arrays["input_0"])
        expected, floats = ([arrays[k] for k in arrays if kind in k] for kind in ("out", "float"))
    # The last has every extension, and those before it lack I8MM or dot products.
    older = ["cortex-a53", "cortex-a76"] if "aarch64" in emulator[0] else ["cortex-a15"]
    for processor in (*older, "max"):
        run = [built.folder / "bin/selective-run", path, tmp_path / "x.npy", "--output", tmp_path]
        subprocess.run([*emulator, "-cpu", processor, *run], check=True)
        actual = [np.load(tmp_path / f"output_{place}.npy") for place in range(len(expected))]
        tolerance = Tolerance(is_rounded="pt2e" in name or "dynamic" in name)
        assert compare(actual, expected, tolerance, floats)[0] == [], processor
