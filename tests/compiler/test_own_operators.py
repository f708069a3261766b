"""Which of our own operators the compiler chooses. The native tests check their answers."""

import json
import re
import zipfile
from collections import Counter

import pytest
import torch
from own_cases import Case, Net, norm, rms_norm, rotated
from torch import nn
from torch.nn import functional as F

import selective
from selective.catalog.release import load_release
from selective.compiler.pipeline import CompileOptions, lowered_programs, optimized
from selective.core.compiled import OPERATORS_VERSION, is_own
from selective.graph.ir import short_name
from selective.graph.schemas import default_schemas
from selective.graph.weights import weights_in
from selective.lite.building.objects.variants import CPP
from selective.read.pt2.programs import open_programs

IMAGE = torch.zeros(2, 4, 8, 8)


def conv(size=3, **options):
    return nn.Conv2d(4, 4, size, padding=size // 2, **options)


@pytest.fixture
def graph(exported):
    def compile_it(function, *layers, x=IMAGE, **options):
        schemas, options = default_schemas(), CompileOptions(**options)
        with open_programs(exported(Net(function, layers), x), schemas) as programs:
            module = lowered_programs({"forward": list(programs.values())}, options, schemas)
            return optimized(module, options, schemas).methods[0].graph

    return compile_it


def calls(graph):
    """Of tensor operators. Ours start with `@`."""
    nodes = (node for node in graph.walk() if any(each.type.is_tensor for each in node.outputs))
    return Counter("@" * is_own(node.operator) + short_name(node.operator) for node in nodes)


def stored_bytes(graph):
    return sum(storage.size for storage in {each.storage for each in weights_in(graph)})


def test_a_residual_block_is_its_convolutions(graph):
    def block(x, first, second, shortcut, last):
        y = second(F.relu_(first(x)))
        y += shortcut(x)
        return last(F.adaptive_avg_pool2d(F.relu_(y), 1).flatten(1))

    layers = [nn.Sequential(conv(size, bias=False), norm(4)) for size in (3, 3, 1)]
    fused = graph(block, *layers, nn.Linear(4, 2))
    assert calls(fused) == {"@convolution": 3, "@mean": 1, "flatten": 1, "@linear": 1}
    assert stored_bytes(fused) < stored_bytes(graph(block, *layers, nn.Linear(4, 2), portable=True))


def test_a_result_with_two_users_keeps_its_own_value(graph):
    fused = graph(lambda x, layer: (y := layer(x), F.relu(y)), conv())
    assert calls(fused) == {"@convolution": 1, "@activate": 1, "@arrange": 2}


def test_a_layer_is_not_moved_past_a_write_to_its_input(graph):
    def written(x, first, second):
        x = first(x)
        y = second(x)
        x.abs_()
        return y + x

    order = [short_name(node.operator) for node in graph(written, conv(), conv()).nodes]
    assert order.index("abs_") > max(n for n, name in enumerate(order) if name == "convolution")


def test_a_weight_is_never_stored_twice(graph):
    def with_two_norms(x, layer, first, second):
        return first(layer(x)), second(layer(x * 2))

    def with_another_user(x, layer):
        return layer(x), layer.weight + x.sum()

    layers = (conv(7), norm(4), norm(4))
    assert calls(graph(with_two_norms, *layers))["@convolution"] == 4
    assert stored_bytes(graph(with_two_norms, *layers)) <= stored_bytes(
        graph(with_two_norms, *layers, portable=True)
    )
    assert calls(graph(with_another_user, conv()))["conv2d"] == 1


def test_a_norm_that_makes_infinities_is_not_folded(graph):
    broken = norm(4, eps=1e-60)
    broken.running_var[0] = 0
    assert any(
        "batch_norm" in name for name in calls(graph(lambda x, a, b: b(a(x)), conv(), broken))
    )


def test_an_image_without_a_batch_needs_no_general_convolution(graph):
    fused = graph(lambda x, a, b: b(a(x)), conv(), norm(8, nn.BatchNorm1d), x=IMAGE[0])
    assert not any(name.startswith("conv") for name in calls(fused))
    # It normalises the rows here, so it is no part of the convolution.
    assert any("batch_norm" in name for name in calls(fused))


def test_a_layer_norm_is_ours_only_for_float32_rows(graph):
    assert calls(graph(lambda x, a: a(x), nn.LayerNorm(8))) == {"@layer_norm": 1}
    assert calls(graph(lambda x, a: a(x), nn.LayerNorm((8, 8)))) == {"layer_norm": 1}
    assert calls(graph(lambda x, a: a(x), nn.LayerNorm(8), x=IMAGE.bfloat16())) == {"layer_norm": 1}


def test_an_rms_norm_is_one_call_with_its_gain(graph):
    whole = nn.RMSNorm(8)
    assert calls(graph(lambda x, a: a.weight * rms_norm(x), whole)) == {"@rms_norm": 1}
    assert calls(graph(lambda x, a: a(x), whole)) == {"@rms_norm": 1}


@pytest.mark.parametrize(
    "almost",
    [
        lambda x: x * torch.rsqrt(x.pow(2).mean(-2, keepdim=True) + 1e-6),
        lambda x: x * torch.rsqrt((x + 1).pow(2).mean(-1, keepdim=True) + 1e-6),
        lambda x: torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * x.mul_(2),
        lambda x: rms_norm(x.double()),
    ],
)
def test_what_is_almost_an_rms_norm_stays(graph, almost):
    assert "@rms_norm" not in calls(graph(lambda x: almost(x + 1)))


def test_a_rotation_is_one_call_unless_its_strides_show(graph):
    def turned(x, first=slice(4), sign=torch.neg):
        return x * x.cos() + torch.cat((sign(x[..., 4:]), x[..., first]), -1) * x.sin()

    last = nn.Linear(8, 2)
    found = calls(graph(lambda x, a: a(rotated(x, x.cos(), x.sin())), last))
    assert found == {"cos": 1, "sin": 1, "@rotate": 1, "@linear": 1}
    assert "@rotate" not in calls(graph(turned))
    assert "@rotate" not in calls(graph(lambda x, a: a(turned(x, slice(1, 5))), last))
    assert "@rotate" not in calls(graph(lambda x, a: a(turned(x, sign=torch.abs)), last))


def test_other_dtypes_are_left_to_pytorch(graph):
    assert calls(graph(lambda x, a: a(x), conv().double(), x=IMAGE.double())) == {"conv2d": 1}


def test_the_data_has_the_schemas_and_the_version_of_the_cpp():
    for group in load_release().own_operators.values():
        source = re.sub(r'"\s+"', "", (CPP / group.sources[0]).read_text())
        assert re.findall(r'"(selective::.*?)"', source) == list(group.schemas)
    assert f"operators_version = {OPERATORS_VERSION};" in (CPP / "api_sources.cpp").read_text()


@pytest.fixture(scope="module")
def kept(fixtures):
    return fixtures / "programs/own-operators-1.ptl"


def test_the_schemas_of_version_1_have_not_changed(kept):
    schemas = {name: facts.schema for name, facts in load_release().catalog.operators.items()}
    recorded = kept.with_suffix(".txt").read_text().splitlines()
    assert [schemas[each.partition("(")[0]] for each in recorded] == recorded
    called = selective.read_inputs([kept]).selection.operators
    assert set(filter(is_own, called)) == {each.partition("(")[0] for each in recorded}


def test_a_newer_version_is_refused(kept, with_version, run_cli):
    run = run_cli("audit", with_version(kept, OPERATORS_VERSION + 1))
    assert run.code == 2
    assert f"version {OPERATORS_VERSION + 1} of selective's operators" in run.err


def test_the_selection_knows_them(kept, run_cli):
    report = json.loads(run_cli("audit", kept, "--format", "json").out)
    assert (report["mode"], report["findings"]) == ("typed", [])
    assert "aten::_convolution" not in json.dumps(report["entries"])
    assert kept.name in run_cli("why", "selective::convolution", kept).out


def test_an_audit_says_when_compiling_would_help(fixtures, kept, run_cli):
    def is_advised(model):
        return "`selective compile" in run_cli("audit", model).out

    assert is_advised(fixtures / "mobilenet_v2.ptl")
    assert not is_advised(kept)


@pytest.mark.parametrize("command", ["gen", "header"])
def test_a_build_of_ones_own_cannot_have_them(command, kept, exported, run_cli, tmp_path):
    run = run_cli(command, kept, "-o", tmp_path / "refused")
    assert (run.code, "selective::convolution" in run.err, "--portable" in run.err) == (2, 1, 1)
    if command == "header":
        assert run_cli(command, exported(conv(), IMAGE), "-o", tmp_path).code == 0
        header = (tmp_path / "selected_mobile_ops.h").read_text()
        assert "aten::conv2d" in header and "selective::conv" not in header


def test_a_model_that_has_them_cannot_be_made_portable(kept, run_cli, tmp_path):
    run = run_cli("compile", kept, "-o", tmp_path / "model.ptl", "--portable")
    assert (run.code, "selective::convolution" in run.err) == (2, True)


def test_a_traces_submodule_may_give_a_tuple(tmp_path):
    def outer(x, inner, last):
        first, second = inner(x)
        return last(first + second).mean((2, 3))

    inner = Net(lambda x, a, b: (a(x), b(x)), [conv(), conv()])
    trace = Case(Net(outer, [inner, conv()]).eval(), [IMAGE.shape], []).save(
        tmp_path / "a", "trace"
    )
    selective.compile_model(trace, tmp_path / "b.ptl")
    called = selective.read_inputs([tmp_path / "b.ptl"]).selection.operators
    assert set(called) == {"selective::convolution", "selective::mean"}


def test_compiling_stays_within_a_lock(exported, run_cli, tmp_path, monkeypatch):
    def own_operators(path):
        return set(filter(is_own, selective.read_inputs([path]).selection.operators))

    def pooled(x, layer):
        return F.max_pool2d(layer(x), 2)

    monkeypatch.chdir(tmp_path)
    first = exported(Net(lambda x, a: (a(x), F.max_pool2d(x, 2)), [conv()]), IMAGE, name="first")
    second = exported(Net(pooled, [conv(1)]), IMAGE, name="second")
    assert run_cli("lock", first).code == 0
    assert run_cli("compile", second, "-o", "free.ptl").code == 0
    assert run_cli("compile", second, "-o", "held.ptl", "--lock", "selective.lock").code == 0
    assert own_operators("free.ptl") - own_operators("held.ptl") == {"selective::max_pool"}
    assert "selective::convolution" in own_operators("held.ptl")
    assert run_cli("check", "free.ptl", "--no-github").code == 1

    third = exported(Net(lambda x, a: a(x).lgamma(), [conv()]), IMAGE, name="third")
    run = run_cli("compile", third, "-o", "third.ptl", "--lock", "selective.lock")
    assert (run.code, "aten::lgamma" in run.err, "conv" in run.err) == (1, True, False)
    assert not (tmp_path / "third.ptl").exists()

    assert run_cli("compile", first, "-o", "plain.ptl", "--portable").code == 0
    assert (
        json.loads(zipfile.ZipFile("plain.ptl").read("model/selective.json")).get(
            "operators_version"
        )
        == 0
    )
    assert run_cli("lock", "plain.ptl", "--lock", "plain.lock").code == 0
    assert run_cli("compile", second, "-o", "held.ptl", "--lock", "plain.lock").code == 0
    assert own_operators("held.ptl") == set()


def test_saving_stays_within_a_lock(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shipped = selective.save_model(nn.Linear(4, 3), torch.ones(2, 4), "old.ptl", portable=True)
    assert run_cli("lock", shipped.path).code == 0
    selective.save_model(nn.Linear(4, 5), torch.ones(2, 4), "new.ptl", lock="selective.lock")
    assert run_cli("check", "new.ptl", "--no-github").code == 0
    with pytest.raises(selective.InputError, match="lacks: operator aten::tanh"):
        selective.save_model(nn.Tanh(), torch.ones(2, 4), "other.ptl", lock="selective.lock")


@pytest.mark.parametrize(
    "turned",
    [lambda w: w.T, lambda w: w.mT, lambda w: w.swapaxes(0, 1), lambda w: w.swapdims(-1, 0)],
)
def test_a_product_with_a_turned_weight_is_a_layer_however_it_is_spelt(graph, turned):
    fused = graph(lambda x, layer: x @ turned(layer.weight), nn.Linear(8, 3))
    assert calls(fused) == {"@linear": 1}
