"""Programs whose weights were narrow before they came to the compiler."""

from functools import cache

import pytest
import torch
from narrow_cases import CASES, distance

import selective

NARROW = ("selective::narrow_", "selective::integer_", "selective::round_")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("narrow")

    @cache
    def make(name):
        path = folder / f"{name}.pt2"
        return path, CASES[name].make(path)

    return make


def operators_of(path):
    return set(selective.read_inputs([path]).selection.operators)


def narrow_calls(path):
    return " ".join(sorted(each[11:] for each in operators_of(path) if each.startswith(NARROW)))


@pytest.mark.parametrize("name", CASES)
def test_known_patterns_go_to_our_operators(program, name):
    assert narrow_calls(program(name)[0]) == CASES[name].calls


def test_a_static_residual_block_needs_none_of_pytorchs_kernels(program):
    assert {"aten::clone", "aten::add_.Tensor", "aten::relu_"}.isdisjoint(
        operators_of(program("pt2e_residual")[0])
    )


@pytest.mark.parametrize("name", CASES)
def test_pytorchs_operators_give_the_same_answers(program, compiled, name):
    path, calls = program(name)
    model = compiled(path)
    for x, expected in calls:
        actual = model(x)
        actual = actual if isinstance(actual, tuple) else (actual,)
        assert max(map(distance, actual, expected)) <= CASES[name].error


@pytest.mark.parametrize("portable", [False, True])
@pytest.mark.parametrize(
    ("name", "share"),
    # int4 has a float32 scale for each 32 values. The table of bfloat16 is tied.
    [("int4", 0.17), ("int4_asymmetric", 0.2), ("bfloat16", 0.53), ("pt2e_static", 0.5)],
)
def test_the_file_is_as_small_as_its_weights(program, tmp_path, name, share, portable):
    output = tmp_path / "model.ptl"
    selective.compile_model(program(name)[0], output, selective.CompileOptions(portable=portable))
    floats = sum(each.nbytes for each in CASES[name].module().parameters())
    assert output.stat().st_size < share * floats + 8_000


def test_a_dequantised_tensor_that_is_written_to_is_a_copy(exported, compiled):
    class Writes(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("values", torch.arange(12, dtype=torch.int8).view(3, 4))

        def forward(self, x):
            ops, grid = torch.ops.quantized_decomposed, (0.5, 0, -128, 127, torch.int8)
            integers = ops.quantize_per_tensor(x, *grid)
            first, second = (ops.dequantize_per_tensor(integers, *grid) for _ in range(2))
            return first.add_(1) * second + ops.dequantize_per_tensor(self.values, *grid).add_(x)

    pytest.importorskip("torch.ao.quantization.fx._decomposed")
    x = torch.linspace(-3, 3, 12).view(3, 4)
    model = compiled(exported(Writes(), x))
    for _ in range(2):
        torch.testing.assert_close(model(x), Writes()(x))


@pytest.mark.parametrize(
    ("widened", "scales"),
    [
        (lambda values: values.float(), (4, 1)),
        (lambda values: values.float(), (1, 4)),
        (lambda values: values.float(), (4,)),
        (lambda values: values.to(torch.uint8), (4, 1)),
        (lambda values: values.view(2, 8).float(), (2, 1)),
        (lambda values: values.float().sub(values[:, :1].float(), alpha=2), (4, 1)),
    ],
)
def test_what_only_resembles_dequantising_keeps_its_meaning(tmp_path, compiled, widened, scales):
    class Scaled(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("values", torch.arange(-8, 8, dtype=torch.int8).view(4, 4))
            self.register_buffer("scales", torch.rand(scales))

        def forward(self, x):
            return x @ (widened(self.values) * self.scales).view(4, 4).T

    module, x, path = Scaled(), torch.rand(2, 4), tmp_path / "scaled.pt2"
    torch.export.save(torch.export.export(module, (x,)).run_decompositions(), path)
    torch.testing.assert_close(compiled(path)(x), module(x))


def test_audit_names_a_weight_that_no_fast_kernel_takes(program, run_cli):
    slow = "PyTorch's operators widen 0.weight (int8), 2.weight (int8) on every call"
    assert slow in run_cli("audit", program("int8_in_blocks")[0]).out
    assert "on every call" not in run_cli("audit", program("int4_dynamic")[0]).out
