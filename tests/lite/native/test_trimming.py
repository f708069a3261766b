"""The shortcut that spares the compiler the dtypes that are left out, on PyTorch's own macros."""

from dataclasses import replace

import pytest

import selective
from selective.binary.object_file import read_object
from selective.emit.header import render_header
from selective.lite.building.objects.jobs import JobPlanner
from selective.lite.building.source.tree import open_tree
from selective.lite.building.source.workspace import prepare_workspace
from selective.lite.building.survey.probes import PROBE_PREFIX, decode_probe
from selective.toolchain.ninja import compile_jobs
from selective.toolchain.probe import find_toolchain
from selective.toolchain.targets import load_target

pytestmark = pytest.mark.native

KERNEL = """\
#include <ATen/Dispatch.h>
template <class T> int width() {{ static_assert({condition}); return sizeof(T); }}
inline int kernel(at::ScalarType dtype) {{
  return AT_DISPATCH_FLOATING_TYPES(dtype, "{tag}", [&] {{ return width<scalar_t>(); }});
}}
auto* used = &kernel;
"""


@pytest.fixture
def job(pytorch_source, write, tmp_path):
    tree, toolchain = open_tree(pytorch_source), find_toolchain("clang")
    workspace = prepare_workspace(tree, toolchain, load_target("host"), selective.Reporter())
    planner = JobPlanner(workspace)
    header = render_header(selective.SelectiveBuilder(kernel_metadata={"kept": {"Float"}}))

    def make(**words):
        source = write("kernel.cpp", KERNEL.format(**words))
        plain = planner.custom(source.name, source, header, tracing=False)
        return replace(planner.with_trimming_shortcut(plain), output=tmp_path / "kernel.o")

    return make


def symbols_of(job):
    job.output.unlink(missing_ok=True)
    compile_jobs({job: 1}, 1, selective.Reporter())
    return read_object(job.output).defined


def compiled_cases(job):
    return {decode_probe(name) for name in symbols_of(job) if name.startswith(PROBE_PREFIX)}


def test_a_dtype_that_is_left_out_is_never_instantiated(job):
    floats_only = job(tag="kept", condition="std::is_same_v<T, float>")
    with pytest.raises(selective.ToolError, match="static assertion"):
        compiled_cases(replace(floats_only, shortcut=()))
    assert compiled_cases(floats_only) == {("kept", "Float")}


def test_a_switch_with_no_case_left_still_compiles(job):
    assert compiled_cases(job(tag="dropped", condition="true")) == set()


def test_no_lambda_has_one_symbol_with_and_without_the_shortcut(job):
    """Their captures can differ, and the linker would keep one of them for both files."""

    def lambdas(job):
        return {name for name in symbols_of(job) if name.startswith("_ZZ")}

    both = job(tag="kept", condition="true")
    flags = ("-O0",)
    usual = lambdas(replace(both, command=both.command + flags, shortcut=()))
    shared = usual & lambdas(replace(both, shortcut=both.shortcut + flags))
    assert any("6kernel" in name for name in usual)
    assert not any("6kernel" in name for name in shared)
