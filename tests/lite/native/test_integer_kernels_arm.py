"""The integer kernels on Arm processors of three ages, in a small program with no PyTorch."""

import subprocess
from pathlib import Path

import pytest

from selective.lite.building.objects.variants import CPP

pytestmark = pytest.mark.arm

# As PyTorch's CMake sets them for this target.
SETTINGS = {"ARM_DOTPROD": 1, "ARM_I8MM": 0, "ASSEMBLY": 1, "CPUINFO": 1, "KLEIDIAI": 0}
SETTINGS |= {"ARM_FP16_VECTOR": 1, "GEMM_M_SPECIALIZATION": 1, "ARM_SME": 0, "ARM_SME2": 0}
PLAIN = [
    *("XNNPACK/src/configs/gemm-config.c", "XNNPACK/src/configs/hardware-config.c"),
    *("XNNPACK/src/reference/packing.cc", "cpuinfo/src/[acil]*.c", "cpuinfo/src/arm/[cu]*.c"),
    *("cpuinfo/src/linux/?[!o]*.c", "cpuinfo/src/arm/linux/[chim]*.c"),
    *("cpuinfo/src/arm/linux/aarch64-isa.c", "XNNPACK/src/microparams-init.c"),
    "XNNPACK/src/qd8-f32-qc8w-*gemm/gen/*-[12]x8c2s4-minmax-neon-mlal.c",
    "XNNPACK/src/qd8-f32-qb4w-gemm/gen/*-[16]x16-minmax-neon-mlal-lane.c",
]
WITH_DOT_PRODUCTS = [
    "XNNPACK/src/qd8-f32-q[bc][48]w-*gemm/gen/*-[14]x16c4-minmax-neondot.c",
    "XNNPACK/src/qd8-f32-qc8w-*gemm/gen/*-4x16c4-minmax-asm-aarch64-neondot-*.S",
]


@pytest.fixture(scope="module")
def program(tmp_path_factory, require_tool, pytorch_source):
    folder, others = tmp_path_factory.mktemp("kernels"), pytorch_source / "third_party"
    includes = ["XNNPACK/include", "XNNPACK/src", "cpuinfo/include", "cpuinfo/src", "FP16/include"]
    command = [require_tool("clang-19"), "--target=aarch64-linux-gnu", "-O1", "-w", "-DNDEBUG"]
    command += [f"-I{others / each}" for each in (*includes, "pthreadpool/include")]
    command += [f"-DXNN_ENABLE_{name}={value}" for name, value in SETTINGS.items()]
    command += ["-DXNN_LOG_LEVEL=0", "-DCPUINFO_LOG_LEVEL=0", "-D_GNU_SOURCE", f"-I{CPP}/narrow"]
    ours = [Path(__file__).with_name("integer_kernels_test.cpp")]
    ours += [CPP / "narrow/integer_kernels.cpp", CPP / "narrow/newer_kernels.c"]
    files = dict.fromkeys(
        [*ours, *(file for each in PLAIN for file in others.glob(each))], "armv8-a"
    )
    files |= {file: "armv8.2-a+dotprod" for each in WITH_DOT_PRODUCTS for file in others.glob(each)}
    for number, (file, kind) in enumerate(files.items()):
        flags = [f"-march={kind}", "-ffunction-sections", "-c", "-o", folder / f"{number}.o"]
        subprocess.run([*command, *flags, file], check=True)
    linking = ["-static", "-fuse-ld=lld", "-Wl,--gc-sections"]
    objects = [*folder.glob("*.o"), "-lstdc++", "-lm"]
    subprocess.run([*command, *linking, *objects, "-o", folder / "test"], check=True)
    return folder / "test"


@pytest.mark.parametrize(
    ("processor", "tiles"),
    [
        ("cortex-a53", ["2x8c2", "6x16c1"]),
        ("cortex-a76", ["4x16c4", "4x16c4"]),
        ("max", ["4x16c8", "4x16c8"]),
    ],
)
def test_each_takes_its_best_kernels_and_is_right(program, require_tool, processor, tiles):
    """Runs of 4 are those of the dot-product kernels, and runs of 8 those of I8MM."""
    command = [require_tool("qemu-aarch64"), "-cpu", processor, program]
    assert subprocess.run(command, capture_output=True, text=True).stdout.split() == tiles
