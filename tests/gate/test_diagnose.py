import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selective.catalog.release import load_release
from selective.commands.diagnose import diagnose_log
from selective.commands.inputs import read_inputs
from selective.lite.gate.needs import wanted_by

LOGS = Path(__file__).parent.parent.parent / "fixtures/logs"
# The cause of each captured failure, and whether adding lines helps.
CAPTURED = {
    "bytecode": ("bytecode", False),
    "class": ("class", False),
    "cuda": ("cuda", False),
    "dtype": ("dtype", True),
    "inner": ("operator", True),
    "jit": ("full-jit", False),
    "library": ("library", False),
    "linker": ("operator", True),  # The same words. Only the build can tell: see below.
    "linker_kernel": ("linker", False),
    "operator": ("operator", True),
    "part": ("part", True),
}
NOT_RUN = "Could not run '{}' with arguments from the '{}' backend. This could be because"
# A file of PyTorch's, a message whose words are there, with values in braces, and its cause.
STOCK = [
    ("aten/src/ATen/Dispatch.h", "dtype '{Long}' not selected for kernel tag {add_stub}", "dtype"),
    (
        "torch/csrc/jit/mobile/function.cpp",
        "Following ops cannot be found: [{aten::relu}]. Please",
        "operator",
    ),
    (
        "torch/csrc/jit/mobile/function.cpp",
        "Following ops cannot be found: [{aten::dim, aten::relu}]. Please",
        "linker",
    ),
    (
        "torch/csrc/jit/mobile/function.cpp",
        "Following ops cannot be found: [{aten::newer}]. Please",
        "no-kernel",
    ),
    (
        "aten/src/ATen/core/dispatch/Dispatcher.cpp",
        "Could not find schema for {aten::relu.}",
        "operator",
    ),
    (
        "aten/src/ATen/core/dispatch/Dispatcher.cpp",
        "Could not find schema for {aten::empty.memory_format}",
        "linker",
    ),
    (
        "aten/src/ATen/core/dispatch/Dispatcher.cpp",
        "Could not find schema for {aten::relu.} but we found an implementation",
        "linker",
    ),
    (
        "c10/core/impl/DeviceGuardImplInterface.h",
        "PyTorch is not linked with support for {cpu} devices",
        "linker",
    ),
    (
        "c10/core/impl/DeviceGuardImplInterface.h",
        "PyTorch is not linked with support for {cuda} devices",
        "cuda",
    ),
    ("c10/core/Allocator.cpp", "Allocator for {cpu} is not set.", "linker"),
    (
        "aten/src/ATen/detail/CUDAHooksInterface.h",
        "Cannot initialize CUDA without ATen_cuda library",
        "cuda",
    ),
    (
        "torch/csrc/jit/serialization/unpickler.cpp",
        "supported devices include CPU, CUDA, HPU and {privateuseone} however got {xla}",
        "device",
    ),
    (
        "torch/csrc/jit/mobile/type_parser.cpp",
        "The implementation of class {__torch__.torch.classes.example.Gain} cannot be found.",
        "class",
    ),
    (
        "torch/csrc/jit/frontend/schema_type_parser.cpp",
        "Unknown custom class type {example.Gain}. Please",
        "class",
    ),
    (
        "aten/src/ATen/core/custom_class.cpp",
        "Can't find class id in custom class type map for {N3c1013intrusive_ptrI4GainEE}",
        "class",
    ),
    (
        "aten/src/ATen/core/jit_type.h",
        "Type {c10::intrusive_ptr<LinearPackedParamsBase>}"
        " could not be converted to any of the known types.",
        "class",
    ),
    (
        "aten/src/ATen/core/op_registration/op_registration.cpp",
        "Required feature '{squashing}' is not available",
        "feature",
    ),
    (
        "caffe2/serialize/inline_container.cc",
        "Attempted to read a PyTorch file with version {11},"
        " but the maximum supported version for reading is {10}",
        "bytecode",
    ),
    (
        "torch/csrc/jit/mobile/import.cpp",
        "The model version must be between {4} and {9} but the model version is {3}",
        "old-bytecode",
    ),
]
PREFIXES = [
    "",
    "01-01 00:00:00.000  4100  4100 E Model   : ",
    "2000-01-01 00:00:00.000 +0000 u0_a12  4100  4100 E Model   : ",
    "E/Model   ( 4100): ",
    "01-01 00:00:00.000 E/Model   ( 4100): ",
    "2000-01-01 00:00:00.000 4100-4100/com.example.app E/Model: ",
    "2000-01-01 00:00:00.000  4100-4100  Model        com.example.app      E  ",
    "2000-01-01 00:00:00.000000+0000 My App[4100:52000] ",
]
MANY = sorted(name for name in load_release().operator_names if name.startswith("aten::special_"))
LONG = f"Following ops cannot be found: [{', '.join(MANY)}]. Please check"


def causes(log, **evidence):
    return [each.cause for each in diagnose_log(log, **evidence)]


def captured(name):
    return (LOGS / f"selective/{name}.logcat.txt").read_text()


@pytest.mark.parametrize(
    "log", sorted(LOGS.glob("*/*.txt")), ids=lambda p: f"{p.parent.name}/{p.name}"
)
def test_messages_of_real_runtimes(run_cli, log):
    cause, adding_helps = CAPTURED[log.name.partition(".")[0]]
    (found,) = json.loads(run_cli("diagnose", log, "--format", "json").out)["diagnoses"]
    assert found["cause"] == cause
    run = run_cli("diagnose", log)
    assert (run.code, "Add to" in run.out) == (0, adding_helps)
    assert run.out.startswith(f"{log}:{2 if 'xcode' in log.name else 4}: ")


def test_each_failure_was_captured():
    assert {path.name.partition(".")[0] for path in LOGS.glob("selective/*")} == CAPTURED.keys()


@pytest.mark.parametrize(("file", "message", "cause"), STOCK)
def test_pytorchs_own_wording(pytorch_source, file, message, cause):
    source = (pytorch_source / file).read_text()
    for words in message.replace("}", "{").split("{")[::2]:
        assert words in source
    assert causes(message.replace("{", "").replace("}", "")) == [cause]


@pytest.mark.parametrize(
    ("operator", "backend", "cause"),
    [
        ("aten::empty.memory_format", "CPU", "linker"),
        ("aten::relu", "CPU", "operator"),
        ("aten::relu", "QuantizedCPU", "operator"),
        ("aten::relu", "SparseCUDA", "cuda"),
        ("aten::relu", "Vulkan", "device"),
        ("aten::add.out", "QuantizedCPU", "no-kernel"),
        ("quantized::conv2d.new", "CPU", "no-kernel"),
        ("torchaudio::rnnt", "CPU", "library"),
    ],
)
def test_a_missing_kernel_has_many_causes(operator, backend, cause):
    assert causes(NOT_RUN.format(operator, backend)) == [cause]


def test_the_build_or_the_lock_tells_the_linker_from_the_selection(run_cli, fixtures, mock_build):
    model = fixtures / "mobilenet_v2.ptl"
    assert "linker dropped" in diagnose_log(captured("linker"))[0].doubt
    run_cli("lock", model)
    for evidence in ({"lock": "selective.lock"}, {"build": mock_build(model)}):
        (dropped,) = diagnose_log(captured("linker"), **evidence)
        assert (dropped.cause, dropped.doubt, dropped.add) == ("linker", None, ())
        (unselected,) = diagnose_log(captured("operator"), **evidence)
        assert (unselected.cause, unselected.doubt) == ("operator", None)
        stale = "Could not find schema for aten::linear, which was not selected."
        assert causes(stale, **evidence) == ["stale"]


def test_the_model_names_a_class_and_rules_out_cuda(fixtures):
    (own,) = diagnose_log(captured("class"), models=[fixtures / "custom/custom.ptl"])
    assert (own.names, own.add, "custom_sources" in own.fix) == (("Gain",), (), True)
    (pytorchs,) = diagnose_log(captured("class"), models=[fixtures / "more/prepacked.ptl"])
    assert "  - Conv2dOpContext" in pytorchs.add
    assert causes(captured("class"), models=[fixtures / "scripted.ptl"]) == []
    assert causes(captured("cuda"), models=[fixtures / "scripted.ptl"]) == ["operator"]


def test_the_printed_lines_select_what_was_missing(write, study_of):
    def needs_with(log, head=""):
        lines = diagnose_log(log)[0].add
        inputs = read_inputs([write("added.yaml", head + "\n".join(lines))])
        return wanted_by(study_of(inputs, "traced")).lock.inputs["added.yaml"]

    assert "aten::cumsum" in needs_with(captured("operator"), "version: 1\n").roots
    assert needs_with(captured("dtype")).kernels == {("add_stub", "Short")}
    assert needs_with("Unknown custom class type xnnpack.LinearOpContext.").classes == {
        "LinearOpContext"
    }


def test_one_list_can_hold_several_causes():
    found = diagnose_log("Following ops cannot be found: [my::op, aten::relu, aten::newer].")
    assert {each.cause: each.names for each in found} == {
        "operator": ("aten::relu",),
        "library": ("my::op",),
        "no-kernel": ("aten::newer",),
    }
    assert [each.add for each in found if each.add] == [("operators:", "  - aten::relu")]


@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_message_that_the_logger_split_is_joined(prefix):
    assert len(LONG) > 4_100
    other = [prefix.replace("4100", "600") + "something else"] if prefix else []
    lines = [prefix + LONG[:4_000], *other, prefix + LONG[4_000:]]
    (found,) = diagnose_log("\r\n".join(lines).encode("utf-16"))
    assert found.names == tuple(MANY)


@given(st.integers(40, len(LONG) - 20))
def test_a_list_that_was_cut_short_gives_no_half_name(length):
    (found,) = diagnose_log(LONG[:length] + "<…>\nnext line")
    assert found.names == tuple(MANY[: len(found.names)])
    assert "cuts the list short" in found.fix


@pytest.mark.parametrize("tag", ["add_stub", "linalg.lu_solve_cpu", "my_own_kernel"])
@pytest.mark.parametrize("end", ["", " ()", ". Build again", "\nException raised from"])
def test_a_tag_ends_where_it_should(tag, end):
    message = f"dtype 'Half' not selected for kernel tag {tag}{end}"
    exported = json.dumps({"message": message}).replace("'", "\\u0027")
    for log in (message, exported, f"\x1b[31m{message}\x1b[0m"):
        assert [each.names for each in diagnose_log(log)] == [(f"Half in {tag}",)]


def test_failures_come_once_each_in_the_order_of_the_log():
    assert causes(captured("jit") + captured("dtype") + captured("jit")) == ["full-jit", "dtype"]


def test_standard_input_and_logs_with_nothing_in_them(run_cli, write):
    command = [sys.executable, "-m", "selective", "diagnose", "-"]
    assert "full-JIT" in subprocess.check_output(command, input=captured("jit"), text=True)
    for content in (b"", b"all is well\n", bytes(range(256))):
        run = run_cli("diagnose", write("log.txt", content))
        assert (run.code, run.out) == (1, "")
    assert run_cli("diagnose", "absent.txt").code == 2
