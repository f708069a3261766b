"""An example for each correction, with its right value written out, then the mobile-only suite."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml
from operator_suite import mobile_cases, prepacked_cases, quantized_cases
from operator_suite.export import Call, write_suite
from operator_suite.run import LOADS, run_suite

CORRECTIONS = Path(__file__).parents[2] / "configs/pytorch/2.6.0/corrections.yaml"
SUITE = {"mobile": mobile_cases, "prepacked": prepacked_cases, "quantized": quantized_cases}
NAN, INF = float("nan"), float("inf")
REFUSED = None
ATEN, PACKED, Q = "torch.ops.aten", "torch.ops.prepacked", "torch.ops.quantized"
# A step of 1 from a zero point of 0, so that the integers are the values.
QX = "torch.quantize_per_tensor(x, 1.0, 0, torch.quint8)"
SIGNED_QX = QX.replace("quint8", "qint8")
QW = "torch.quantize_per_tensor(w, 1.0, 0, torch.qint8)"
Q_LINEAR = f"{Q}.linear_prepack({QW})"
Q_CONV = f"{Q}.conv2d_prepack({QW}, None, [2, 2], [0, 0], [1, 1], 1)"
LINEAR = f"{PACKED}.linear_clamp_run(x, {PACKED}.linear_clamp_prepack(w, None))"
CONV = f"{PACKED}.conv2d_clamp_prepack(w, None, [2, 2], [0, 0], [1, 1], 1)"
CONV = f"{PACKED}.conv2d_clamp_run(x, {CONV})"
LAST = {"x": "channels_last"}


def counting(*shape, step=1):
    return torch.arange(torch.Size(shape).numel()).float().reshape(shape) * step


def example(code, x, right, w=None, layouts=None):
    """`right` is the output, flattened."""
    weights = {} if w is None else {"w": w}
    # The second is an error, which is how the suite hears of a refusal.
    reference = "torch.ones(1)[1]" if right is REFUSED else f"torch.tensor({right!r}).float()"
    reference = reference.replace("nan", "torch.nan").replace("inf", "torch.inf")
    code = f"{code}.dequantize()" if "quantize_per" in code and "dynamic" not in code else code
    return Call(f"{code}.flatten().float()", [{"x": x}], weights, reference, layouts=layouts or {})


EXAMPLES = {
    "global_average_pool": [
        example(f"{ATEN}.adaptive_avg_pool2d(x, [1, 1])", counting(1, 64, 1, 1), [*range(64)]),
        example(f"{ATEN}.adaptive_avg_pool2d(x, [1, 1])", counting(1, 1, 64, 64), [2047.5]),
    ],
    "hardswish": [
        example(f"{ATEN}.hardswish(x)", torch.full((1,) * 7, 1.5), [1.125]),
        example(f"{ATEN}.hardswish(x.t()).t().view(-1)", counting(2, 2, step=3), [0, 3, 6, 9]),
    ],
    "max_pool": [
        example("torch.max_pool2d(x, [2, 2])", counting(2, 2, 2), [3, 7]),
        example("torch.max_pool2d(x, [2, 2])", torch.tensor([[[[NAN, 1], [2, 3]]]]), [NAN]),
    ],
    "linear": [
        *(
            example(code, counting(1, 2, 2, 2), [1, 5, 9, 13], torch.ones(1, 2), LAST)
            for code in (f"{ATEN}.linear(x, w)", LINEAR)
        ),
        example(f"{ATEN}.linear(x, w)", torch.tensor([NAN, 1]), [NAN], torch.ones(1, 2)),
        example(f"{ATEN}.linear(x, w)", counting(1, 3), REFUSED, torch.ones(1, 2)),
        example(LINEAR, counting(1, 3), REFUSED, torch.ones(1, 2)),
    ],
    "prepacked_convolution": [
        example(CONV, counting(1, 1, 3, 3), REFUSED, torch.ones(1, 3, 3, 3)),
        example(CONV, counting(1, 3, 2, 2), REFUSED, torch.ones(1, 3, 3, 3)),
    ],
    "convolution_strides": [
        example(
            "torch.conv2d(x, w).permute(0, 2, 3, 1).view(-1)",
            counting(1, 2, 1, 2),
            [2, 2, 4, 4],
            torch.ones(2, 2, 1, 1),
            LAST,
        ),
        example(
            "torch.conv_transpose2d(x, w, None, [1, 1], [1, 1])",
            counting(2, 1, 1, 4),
            [],
            torch.ones(1, 1, 2, 2),
        ),
    ],
    "expanded_dot": [example("(x @ w.expand([4]))", counting(4) + 1, [5], torch.tensor([0.5]))],
    # With one key, each query gives its value.
    "overlapping_queries": [
        example(
            f"{ATEN}.scaled_dot_product_attention(x.unfold(2, 3, 1), w, w)",
            counting(1, 1, 4),
            [0, 1, 2, 0, 1, 2],
            counting(1, 1, 1, 3),
        )
    ],
    "half_products": [
        example("torch.mm(x, w)", counting(1, 3).half(), [3], torch.ones(3, 1).half())
    ],
    "depthwise_convolution": [
        example(
            "torch.conv2d(x, w, None, [1, 1], [0, 0], [1, 1], 2)",
            torch.tensor([1, 2, INF, 1, 2, NAN]).reshape(1, 2, 1, 3),
            [3, INF, 3, NAN],
            torch.ones(2, 1, 1, 2),
        )
    ],
    "quantize_overflow": [example(QX, torch.tensor([INF, 1e30, -INF]), [255, 255, 0])],
    "quantized_clamp": [
        example(
            f"{ATEN}.hardtanh({QX}, 0.0, 6.0)", counting(1, 2, 2, 2), [*range(7), 6], None, LAST
        ),
        example(f"torch.clamp({QX}, 2.0)", counting(4), [2, 2, 2, 3]),
    ],
    "quantized_hardsigmoid": [example(f"{ATEN}.hardsigmoid({QX})", counting(0, 2), [])],
    "quantized_hardswish": [example(f"{Q}.hardswish({QX}, 1.0, 0)", counting(0, 2), [])],
    "quantized_adaptive_pool": [
        example(f"{ATEN}.adaptive_avg_pool2d({QX}, [1, 1])", counting(1, 2, 2, step=2), [3])
    ],
    "quantized_average_pool": [
        example(
            f"{ATEN}.avg_pool2d({QX}, [3, 3], [2, 2], [1, 1], False, False)",
            counting(1, 1, 2, 2, step=6),
            [9],
        )
    ],
    "quantized_max_pool": [
        example(
            f"torch.max_pool2d({QX}, [1, 2], [1, 1], [0, 1], [1, 2])",
            torch.tensor([[[[9.0, 1, 2]]]]),
            [1, 9, 1],
        )
    ],
    "quantized_softmax": [
        example(
            f"{Q}.softmax({QX}.t(), 0, 0.00390625, 0)",
            torch.tensor([[0.0, 0, 50, 50], [50, 0, 50, 0]]),
            [0, 0.5, 0, 0, 0.5, 0.5, 0.5, 0],
        )
    ],
    "quantized_linear": [
        example(f"{Q}.linear({QX}, {Q_LINEAR}, 1.0, 0)", counting(1, 3), REFUSED, torch.ones(1, 2)),
        example(
            f"{Q}.linear({SIGNED_QX}, {Q_LINEAR}, 1.0, 0)",
            counting(1, 2, 2, 2),
            [1, 5, 9, 13],
            torch.ones(1, 2),
            LAST,
        ),
    ],
    "quantized_linear_dynamic": [
        example(f"{Q}.linear_dynamic(x, {Q_LINEAR})", counting(1, 3), REFUSED, torch.ones(1, 2))
    ],
    "quantized_convolution": [
        example(
            f"{Q}.conv2d({x}, {Q_CONV}, 1.0, 0)", counting(*shape), REFUSED, counting(1, 2, 3, 3)
        )
        for x, shape in [(QX, (1, 2, 2, 2)), (SIGNED_QX, (1, 3, 3, 3))]
    ],
}


def write_examples_and_suite(folder):
    groups = {name: module.cases for name, module in SUITE.items()}
    groups["examples"] = lambda: ((name, "example", calls) for name, calls in EXAMPLES.items())
    return write_suite(folder, groups)


@pytest.fixture(scope="module")
def results(tmp_path_factory, require_tool):
    require_tool("cc")
    folder = tmp_path_factory.mktemp("operators")
    models = write_examples_and_suite(folder)
    command = [sys.executable, "-m", "selective", "build", "selective.yaml", "--no-lto"]
    subprocess.run([*command, "-o", "out"], cwd=folder, check=True)
    return {load: run_suite(folder, models, folder / "out", threads=2, load=load) for load in LOADS}


def test_every_correction_has_an_example():
    assert EXAMPLES.keys() == yaml.safe_load(CORRECTIONS.read_text()).keys()


@pytest.mark.native
@pytest.mark.long
@pytest.mark.parametrize("name", EXAMPLES)
def test_a_correction_gives_the_right_value(results, name):
    own = [each for each in results["path"] if each.model.file == f"models/{name}.example.ptl"]
    assert len(own) == len(EXAMPLES[name])
    assert [str(each) for each in own if each.differs] == []


@pytest.mark.native
@pytest.mark.long
@pytest.mark.parametrize("group", SUITE)
@pytest.mark.parametrize("load", LOADS)
def test_mobile_only_code_gives_the_desktops_answers(results, group, load):
    own = [each for each in results[load] if each.model.group == group]
    assert [str(each) for each in own if each.differs] == []
    assert sum(each.verdict == "same" for each in own) > len(own) / 2
