"""Which of XNNPACK's depthwise kernels the route chooses, however XNNPACK was built."""

import subprocess

import pytest

from selective.lite.building.objects.variants import CPP

pytestmark = pytest.mark.native

# Each kernel is its taps, its tile of channels, and the taps of its last pass if it makes several.
PROGRAM = """
#include <routes/depthwise.cpp>

#include <iostream>

static xnn_dwconv_config table[XNN_MAX_F32_DWCONV_UKERNELS];

const xnn_dwconv_config* xnn_init_f32_dwconv_config() { return table; }

int main() {
  for (xnn_dwconv_config& kernel : table) {
    int taps, tile, last;
    std::cin >> taps >> tile >> last;
    kernel.primary_tile = taps, kernel.channel_tile = tile, kernel.last_tile = last;
    kernel.minmax.unipass = reinterpret_cast<xnn_dwconv_unipass_ukernel_fn>(abort);
  }
  if (!selective::routes::depthwise_kernel(1)) return 0;
  for (size_t taps : {1, 9, 49}) {
    std::cout << int(selective::routes::depthwise_kernel(taps)->primary_tile) << ' ';
  }
}
"""


@pytest.fixture(scope="module")
def program(pytorch_source, tmp_path_factory, require_tool):
    path = tmp_path_factory.mktemp("depthwise") / "choose"
    others = ("XNNPACK/include", "XNNPACK/src", "pthreadpool/include")
    folders = (CPP, pytorch_source, *(pytorch_source / "third_party" / each for each in others))
    command = [require_tool("g++"), "-std=c++17", "-w", *(f"-I{each}" for each in folders)]
    # The sources lack the header that CMake writes.
    command += ["-DC10_USING_CUSTOM_GENERATED_MACROS"]
    command += ["-ffunction-sections", "-Wl,--gc-sections", "-x", "c++", "-", "-o", path]
    subprocess.run(command, input=PROGRAM, text=True, check=True)
    return path


@pytest.mark.parametrize(
    ("kernels", "chosen"),
    [
        ("3 16 0  4 16 0  9 16 0  25 8 0", "3 9 25"),
        ("3 16 0  4 16 0  9 16 0  5 8 5", "3 9 9"),
        ("3 16 0  4 16 0  9 32 0  25 8 0", "3 25 25"),
        ("3 32 0  4 32 0  9 32 0  5 8 5", ""),
    ],
    ids=["usual", "several passes", "too wide", "none"],
)
def test_only_a_kernel_that_the_route_can_call_is_chosen(program, kernels, chosen):
    assert subprocess.check_output([program], input=kernels, text=True).strip() == chosen
