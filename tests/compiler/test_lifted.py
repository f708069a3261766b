"""Compiling a .ptl keeps its answers. Desktop PyTorch's lite interpreter runs both files."""

import contextlib
import importlib
import io
import warnings
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from lifted_cases import CALLS, MODULES, X
from operator_suite import mobile_cases
from operator_suite.export import write_model
from torch import nn
from torch.jit.mobile import _backport_for_mobile, _load_for_lite_interpreter
from torch.utils._pytree import tree_leaves

import selective
from selective.catalog.release import load_release
from selective.compiler.lifted.module import open_lifted
from selective.compiler.pipeline import lowered_bytecode
from selective.compiler.write.archive import write_module
from selective.core.bytecode import OPCODES
from selective.graph.lifting.calls import Unliftable
from selective.graph.lifting.lifter import lift
from selective.graph.schemas import default_schemas
from selective.graph.verify import verify_graph
from selective.graph.weights import weights_in
from selective.read.models import read_model


@pytest.fixture(autouse=True)
def quietly():
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        yield


@pytest.fixture
def saved(tmp_path):
    def save(module, **options):
        module._save_for_lite_interpreter(str(tmp_path / "model.ptl"), **options)
        return tmp_path / "model.ptl"

    return save


def outcome(model, method, arguments):
    """Copies of what it returns, or the error's first line."""
    torch.manual_seed(0)
    try:
        copies = (each.clone() if torch.is_tensor(each) else each for each in arguments)
        result = model.run_method(method, *copies)
    except (RuntimeError, IndexError, ValueError, torch.jit.Error) as error:
        return [str(error).partition("\n")[0]]
    return [each.clone() if torch.is_tensor(each) else each for each in tree_leaves(result)]


def written_again(path):
    """With no optimization, which may round otherwise."""
    file = io.BytesIO()
    with open_lifted(path, load_release()) as module:
        write_module(lowered_bytecode(module, load_release()), file, default_schemas())
    return _load_for_lite_interpreter(io.BytesIO(file.getvalue()))


def assert_same(path, compiled, calls, source=None):
    """Gives how many of the calls returned."""
    old = _load_for_lite_interpreter(str(path))
    answers = [outcome(old, *call) for call in calls]
    for load, tolerance in ((written_again, {"rtol": 0, "atol": 0}), (compiled, {})):
        new = load(source or path)
        for call, expected in zip(calls, answers, strict=True):
            actual = outcome(new, *call)
            assert list(map(type, actual)) == list(map(type, expected)), (actual, expected)
            for one, other in zip(actual, expected, strict=True):
                if torch.is_tensor(one):
                    torch.testing.assert_close(one, other, equal_nan=True, **tolerance)
                elif load is written_again or not isinstance(one, str):
                    assert repr(one) == repr(other), call[0]
    return sum(not each or not isinstance(each[0], str) for each in answers)


# PyTorch cannot write a named tuple into a flatbuffer.
@pytest.mark.parametrize(
    ("name", "flatbuffer"),
    [(name, each) for name in MODULES for each in (False, True) if (name, each) != ("Named", True)],
)
def test_a_scripted_module_keeps_its_answers(saved, compiled, tmp_path, name, flatbuffer):
    module = torch.jit.script(MODULES[name]().eval())
    # PyTorch crashes when a flatbuffer's weights are written to, so the zip gives the answers.
    source = saved(module, _use_flatbuffer=flatbuffer).rename(tmp_path / "source.ptl")
    methods = ["forward", "bump"] if name == "Counting" else ["forward"]
    calls = [(method, each) for each in CALLS.get(name, [(X,)] * 3) for method in methods]
    assert assert_same(saved(module), compiled, calls, source) >= len(calls) - 1


@pytest.mark.parametrize("version", [4, 5, 6, 7])
def test_each_version_of_bytecode(saved, compiled, tmp_path, version):
    path = saved(torch.jit.script(MODULES["Flow"]()))
    assert _backport_for_mobile(str(path), str(tmp_path / "old.ptl"), version)
    assert assert_same(tmp_path / "old.ptl", compiled, [("forward", e) for e in CALLS["Flow"]]) == 4


@pytest.mark.parametrize(
    "name", ["mobilenet_v2", "transformer", "scripted", "more/flatbuffer", "more/stateful"]
)
def test_a_fixture_keeps_its_answers(fixtures, compiled, name):
    sample = np.load(fixtures / f"{name}.npz")
    inputs = [torch.from_numpy(sample[key]) for key in sorted(sample) if key.startswith("input")]
    assert assert_same(fixtures / f"{name}.ptl", compiled, [("forward", inputs)]) == 1


@pytest.mark.parametrize("name", ["torch_1_9", "torch_1_10", "torch_1_12"])
def test_an_old_model_becomes_one_of_today_with_its_old_answers(fixtures, compiled, name):
    answers = {
        k: torch.from_numpy(v) for k, v in np.load(fixtures / f"older/{name}.answers.npz").items()
    }
    inputs, model = (answers.pop("x"), answers.pop("n")), compiled(fixtures / f"older/{name}.ptl")
    for key, expected in answers.items():
        method, _, place = key.rpartition("_")
        torch.testing.assert_close(model.run_method(method, *inputs)[int(place)], expected)
    (error,) = outcome(compiled(fixtures / f"older/{name}_refused.ptl"), "forward", inputs)
    assert "the model is from an older PyTorch, and calls aten::" in error


def test_pytorchs_own_upgraders_keep_their_meaning(pytorch_source, compiled):
    folder, whole = pytorch_source / "test/cpp/jit/upgrader_models", torch.tensor([7, -7])
    tensors = [(whole, whole // 3), (whole, X[0, :2]), (X[0, :2], whole)]
    for name, calls in {
        "tensor": tensors,
        "tensor_inplace": tensors[::2],
        "tensor_out": [(*each, each[0] * each[1]) for each in tensors],
        "scalar_float": [(X, 2.5)],
        "scalar_inplace_int": [(X, 2)],
    }.items():
        path = folder / f"test_versioned_div_{name}_v2.ptl"
        assert assert_same(path, compiled, [("forward", each) for each in calls]) == len(calls)
    # PyTorch's own upgraders fail on these.
    assert compiled(folder / "test_versioned_div_scalar_int_v2.ptl")(whole, 2).tolist() == [3, -3]
    for name in ("linspace_v7", "logspace_v8"):
        results = compiled(pytorch_source / f"test/jit/fixtures/test_versioned_{name}.ptl")(0, 2)
        assert [len(each) for each in results] == [5, 100]


def test_a_model_that_was_saved_after_upgrading_calls_the_upgraders(
    pytorch_source, compiled, tmp_path
):
    old = pytorch_source / "test/cpp/jit/upgrader_models/test_versioned_div_tensor_v2.ptl"
    again = tmp_path / "again.ptl"
    torch._C._save_mobile_module(_load_for_lite_interpreter(str(old))._c, str(again), {})
    assert "CALL" in {each[0] for each in read_model(again).code.functions[0].instructions}
    whole = torch.tensor([7, -7])
    assert assert_same(old, compiled, [("forward", (whole, whole // 3))], again) == 1


def test_the_defaults_that_the_lifter_fills_in_are_pytorchs():
    schemas = default_schemas()
    for name, facts in load_release().catalog.operators.items():
        if facts.schema and "=" in facts.schema and "__torch__" not in facts.schema:
            theirs = torch._C.parse_schema(
                facts.schema.replace("Dimname ", "str ").replace("Dimname[", "str[")
            ).arguments
            for argument, default in zip(theirs, schemas[name].defaults, strict=True):
                ours = list(default) if isinstance(default, tuple) else default
                assert repr(ours) == repr(argument.default_value), (name, argument.name)


@pytest.mark.native
@pytest.mark.long
@pytest.mark.parametrize(
    "file", ["builtin_ops", "math_ops", "nn_ops", "sampling_ops", "tensor_ops"]
)
def test_pytorchs_own_test_models(pytorch_source, monkeypatch, saved, compiled, file):
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.syspath_prepend(pytorch_source / "test/mobile/model_test")
    for name, module in list(vars(importlib.import_module(file)).items()):
        if name.endswith("Module"):
            assert_same(saved(torch.jit.script(module())), compiled, [("forward", ())] * 2)


def assert_suite_is_kept(tmp_path, compiled, step):
    torch.manual_seed(0)
    for operator, dtype, calls in mobile_cases.cases():
        # A compiled weight needs no gradient, and `matmul` sums in another order for one that does.
        chosen = [
            replace(each, samples=each.samples[::step], trainable=False) for each in calls[::step]
        ]
        model = write_model(tmp_path, "mobile", operator, dtype, chosen)
        runs = [
            (f"call_{place}", list(sample.values()))
            for place, call in enumerate(chosen)
            for sample in call.samples
        ]
        assert assert_same(tmp_path / model.file, compiled, runs), operator


def test_a_part_of_the_mobile_operator_suite(tmp_path, compiled):
    assert_suite_is_kept(tmp_path, compiled, step=23)


@pytest.mark.native
@pytest.mark.long
def test_all_of_the_mobile_operator_suite(tmp_path, compiled):
    assert_suite_is_kept(tmp_path, compiled, step=1)


def graphs_of(path):
    with open_lifted(path, load_release()) as module:
        return {each.name: each.graph for each in lowered_bytecode(module, load_release()).methods}


@pytest.mark.parametrize("convert", [torch.jit.script, lambda m: torch.jit.trace(m, X[None, None])])
def test_weights_that_nothing_writes_stand_in_the_graph(saved, convert):
    layers = nn.Sequential(nn.Conv2d(1, 2, 2), nn.BatchNorm2d(2), nn.ReLU(inplace=True)).eval()
    graph = graphs_of(saved(convert(layers)))["forward"]
    assert "prim::GetAttr" not in {node.operator for node in graph.walk()}
    assert [each.name for each in weights_in(graph)][:2] == ["0.weight", "0.bias"]
    assert graph.nodes[0].arguments[3:6] == ((1, 1), (0, 0), (1, 1))


def test_what_any_method_may_write_stays_in_the_state(saved):
    graph = graphs_of(saved(torch.jit.script(MODULES["Counting"]())))["forward"]
    assert [each.name for each in weights_in(graph)] == ["fixed"]


@pytest.mark.parametrize("flatbuffer", [False, True])
def test_extra_files_stay_and_source_paths_and_unused_values_go(saved, tmp_path, flatbuffer):
    module = MODULES["Flow"]()
    module.checkpoint, module.unused = "/home/someone/weights.pt", torch.ones(100_000)
    extras = {"labels.txt": "cat\ndog", "raw": b"\xff\x00"}
    path = saved(torch.jit.script(module), _extra_files=extras, _use_flatbuffer=flatbuffer)
    outputs = tmp_path / "first.ptl", tmp_path / "second.ptl"
    for output in outputs:
        selective.compile_model(path, output)
    data = outputs[0].read_bytes()
    assert (data == outputs[1].read_bytes(), len(data) < 10_000) == (True, True)
    assert not any(each in data for each in (b".py", b"/home", b"def forward", b"tests/"))
    with zipfile.ZipFile(outputs[0]) as archive:
        assert [archive.read(f"model/extra/{name}") for name in extras] == [b"cat\ndog", b"\xff\0"]
    assert read_model(outputs[0]).methods[0].arguments == read_model(path).methods[0].arguments


@pytest.mark.parametrize(
    "name", ["more/bundled", "more/prepacked", "more/quantized", "custom/custom"]
)
def test_classes_and_bundled_inputs_stay(fixtures, tmp_path, name):
    """tests/lite/native runs them: this PyTorch has neither QNNPACK's nor XNNPACK's classes."""
    selective.compile_model(fixtures / f"{name}.ptl", tmp_path / "out.ptl")
    old, new = read_model(fixtures / f"{name}.ptl"), read_model(tmp_path / "out.ptl")
    assert (new.custom_classes, new.bundled_inputs) == (old.custom_classes, old.bundled_inputs)
    assert old.custom_classes or old.bundled_inputs


def test_a_damaged_weight_is_an_error_and_nothing_is_written(saved, run_cli, tmp_path):
    layer = nn.Linear(4, 4)
    data = saved(torch.jit.script(layer)).read_bytes()
    (tmp_path / "bad.ptl").write_bytes(data.replace(layer.weight.numpy().tobytes(), bytes(64)))
    run = run_cli("compile", tmp_path / "bad.ptl", "-o", tmp_path / "out.ptl")
    assert (run.code, "bad.ptl: the model is truncated or damaged" in run.err) == (2, True)
    assert not (tmp_path / "out.ptl").exists()


numbers = st.integers(-3, 12) | st.sampled_from([-(2**31), 2**31 - 1])


@given(changes=st.lists(st.tuples(st.integers(0, 500), st.sampled_from(OPCODES), numbers, numbers)))
def test_damaged_code_is_refused_or_gives_a_sound_graph(fixtures, changes):
    code = read_model(fixtures / "scripted.ptl").code
    function = replace(code.functions[0], instructions=list(code.functions[0].instructions))
    for place, *instruction in changes:
        function.instructions[place % len(function.instructions)] = tuple(instruction)
    with contextlib.suppress(Unliftable) if changes else contextlib.nullcontext():
        verify_graph(lift(function, code, load_release()).graph, default_schemas())
