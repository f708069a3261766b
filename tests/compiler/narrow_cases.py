"""Programs that torchao or PT2E has quantised, and programs in half precision."""

import copy
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import nn
from torch.nn import functional as F

import selective


class Tokens(nn.Module):
    """Its table is large enough to be packed where it lies, and has no round number of rows."""

    def __init__(self, words=1501, width=192, tied=True):
        super().__init__()
        self.table, self.head = nn.Embedding(words, width), nn.Linear(width, words, bias=False)
        self.up, self.down = nn.Linear(width, 96), nn.Linear(96, width)
        if tied:
            self.head.weight = self.table.weight

    def forward(self, ids):
        x = self.table(ids)
        return self.head(x + self.down(F.gelu(self.up(x))))


class Transposed(nn.Module):
    """A layer as GPT-2 has them."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(inputs, outputs) / inputs**0.5)
        self.bias = nn.Parameter(torch.randn(outputs) / 10)

    def forward(self, x):
        return torch.addmm(self.bias, x.view(-1, x.size(-1)), self.weight).view(*x.shape[:-1], -1)


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.into, self.out = Transposed(64, 192), nn.Linear(64, 35)

    def forward(self, x):
        heads = (each.unflatten(-1, (2, 32)).transpose(1, 2) for each in self.into(x).chunk(3, -1))
        return self.out(F.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2))


class Images(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.norm = nn.Conv2d(3, 32, 3, 2, 1), nn.BatchNorm2d(32)
        self.wide = nn.Conv2d(32, 32, (3, 2), padding=(2, 1), dilation=2)
        self.each, self.mix = nn.Conv2d(32, 32, 3, 1, 1, groups=32), nn.Conv2d(32, 70, 1)
        self.head = nn.Linear(70, 41)
        self.norm.running_var.uniform_(0.2, 2)
        self.norm.running_mean.normal_(std=0.2)

    def forward(self, x):
        x = F.max_pool2d(F.relu(self.norm(self.stem(x)), inplace=True), 2)
        x = self.mix(self.each(F.relu(self.wide(x) + x)))
        return x, self.head(x.mean((2, 3)))


class Residual(nn.Module):
    """It pools a rounded value, writes to another, and gives one weight two biases."""

    def __init__(self):
        super().__init__()
        self.stem, self.inner = nn.Conv2d(3, 32, 3, 2, 1), nn.Conv2d(32, 32, 3, padding=1)
        self.twin = nn.Conv2d(32, 32, 3, padding=1)
        self.twin.weight = self.inner.weight

    def forward(self, x):
        x = F.max_pool2d(F.relu_(self.stem(x)), 3, 2, 1)
        y = self.twin(F.relu(self.inner(x)))
        y += x
        return F.relu_(y)


def layers(inputs=64):
    return nn.Sequential(nn.Linear(inputs, 96), nn.ReLU(), nn.Linear(96, 37, bias=False))


def harmful(part):
    """One input of its third layer is huge and unused, or one of that layer's weights is."""
    torch.manual_seed(0)
    module = nn.Sequential(*(nn.Linear(64, 64, bias=False) for _ in range(12)))
    with torch.no_grad():
        for each in module:
            nn.init.orthogonal_(each.weight)
        module[1].weight[0] *= 300 if part == "activations" else 0
        module[2].weight[:, 0] = 0 if part == "activations" else 40
    return module


def rows(width=64):
    return lambda batch: torch.randn(batch, 7, width)


def images(batch):
    return torch.randn(batch, 3, 52, 60)


def ids(batch):
    return torch.randint(1501, (batch, 5)).index_fill(1, torch.tensor([0]), 1500)


def exported(module, x):
    return torch.export.export(module, (x,), dynamic_shapes=({0: torch.export.Dim.AUTO},))


def torchao(name, *arguments, kinds=nn.Linear, **options):
    def quantise(module, _):
        from torchao import quantization, utils

        def grain(each):
            if not isinstance(each, int):
                return each
            return quantization.PerGroup(each) if each else quantization.PerAxis(0)

        named = {key: quantization.MappingType[each] for key, each in options.items()}
        config = getattr(quantization, f"{name}Config")(*map(grain, arguments), **named)
        quantization.quantize_(module, config, lambda each, _: isinstance(each, kinds))
        return utils.unwrap_tensor_subclass(module)

    return quantise


def pt2e(**options):
    def quantise(module, x):
        from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
        from torchao.quantization.pt2e import quantize_pt2e

        config = xnnpack_quantizer.get_symmetric_quantization_config(**options)
        quantizer = xnnpack_quantizer.XNNPACKQuantizer().set_global(config)
        prepared = quantize_pt2e.prepare_pt2e(exported(module, x).module(), quantizer)
        prepared(x)
        return quantize_pt2e.convert_pt2e(prepared)

    return quantise


class InPrecision(nn.Module):
    """It takes and gives float32, since NumPy has no bfloat16."""

    def __init__(self, module, dtype):
        super().__init__()
        self.module, self.dtype = module, dtype

    def forward(self, x):
        result = self.module(x.to(self.dtype) if x.is_floating_point() else x)
        return tuple(each.float() for each in (result if isinstance(result, tuple) else [result]))


def precision(dtype, then=lambda module, _: module):
    return lambda module, x: InPrecision(then(module.to(dtype), x), dtype)


@dataclass(frozen=True)
class Case:
    module: Callable
    input: Callable
    quantise: Callable
    calls: str
    """Our operators for narrow weights that it compiles to."""
    error: float = 1e-5
    """How far it may be from desktop PyTorch's answer, as a share of that answer's norm."""

    is_decomposed: bool = False

    def make(self, path):
        """Saves its program, and gives some inputs with desktop PyTorch's answers."""
        torch.manual_seed(0)
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")
            inputs = [self.input(batch) for batch in (3, 1, 6)]
            module = self.quantise(copy.deepcopy(self.module().eval()), inputs[0])
            program = exported(module, inputs[0])
            torch.export.save(program.run_decompositions() if self.is_decomposed else program, path)
            answers = map(module, inputs)
            return [
                (x, y if isinstance(y, tuple) else (y,))
                for x, y in zip(inputs, answers, strict=True)
            ]


def distance(actual, expected):
    return float((torch.as_tensor(actual) - expected).norm() / expected.norm())


# A value on the border of two integers may go either way. Rounding all of them costs about 1e-2.
_FLIPS = 2e-3
_INT4, _INT8 = torch.int4, torch.int8
_DYNAMIC = "Int8DynamicActivationIntxWeight"
_TABLES = (nn.Linear, nn.Embedding)
_STATIC = "integer_convolution integer_linear round_to_int8"

CASES = {
    "int8": Case(lambda: layers(61), rows(61), torchao("Int8WeightOnly"), "narrow_linear"),
    "int8_dynamic": Case(
        lambda: layers(61),
        rows(61),
        torchao("Int8DynamicActivationInt8Weight"),
        "integer_linear",
        _FLIPS,
    ),
    "int4": Case(
        lambda: Tokens(tied=False),
        ids,
        torchao("IntxWeightOnly", _INT4, 32, kinds=_TABLES),
        "narrow_embedding narrow_linear",
    ),
    # The kernels take bfloat16 for the scales of blocks.
    "int4_dynamic": Case(layers, rows(), torchao(_DYNAMIC, _INT4, 32), "integer_linear", 1e-2),
    "int4_by_channel": Case(layers, rows(), torchao(_DYNAMIC, _INT4, 0), "integer_linear", _FLIPS),
    "int4_bfloat16": Case(
        layers,
        rows(),
        precision(torch.bfloat16, torchao(_DYNAMIC, _INT4, 32)),
        "integer_linear",
        3e-2,
    ),
    "int8_in_blocks": Case(layers, rows(), torchao(_DYNAMIC, _INT8, 16), "", _FLIPS),
    "int4_asymmetric": Case(
        lambda: Tokens(tied=False),
        ids,
        torchao("IntxWeightOnly", _INT4, 32, kinds=_TABLES, mapping_type="ASYMMETRIC"),
        "",
    ),
    "int8_asymmetric": Case(
        layers,
        rows(),
        torchao("Int8DynamicActivationInt8Weight", act_mapping_type="ASYMMETRIC"),
        "",
        _FLIPS,
    ),
    "pt2e_dynamic": Case(
        layers, rows(), pt2e(is_per_channel=True, is_dynamic=True), "integer_linear", _FLIPS
    ),
    "pt2e_static": Case(Images, images, pt2e(is_per_channel=True), _STATIC, _FLIPS),
    "pt2e_residual": Case(
        Residual, images, pt2e(is_per_channel=True), "integer_convolution round_to_int8", _FLIPS
    ),
    "pt2e_by_tensor": Case(layers, rows(), pt2e(), "integer_linear round_to_int8", _FLIPS),
    "pt2e_7_bits": Case(layers, rows(), pt2e(act_qmin=-64, act_qmax=63), "narrow_linear", _FLIPS),
    "float16": Case(
        Images, images, precision(torch.half), "narrow_convolution narrow_linear", 2e-3
    ),
    "bfloat16": Case(
        Tokens, ids, precision(torch.bfloat16), "narrow_embedding narrow_linear", 1e-2
    ),
    "attention": Case(Attention, rows(), precision(torch.bfloat16), "narrow_linear", 1e-2),
}
CASES |= {
    f"{name}_decomposed": replace(CASES[name], is_decomposed=True)
    for name in ("int8_dynamic", "int4", "int4_dynamic", "pt2e_dynamic")
}


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.memory, self.head = nn.GRU(64, 32, batch_first=True), nn.Linear(32, 40)
        self.signal = nn.Conv1d(7, 50, 3, 2)

    def forward(self, x):
        return self.head(self.memory(x)[0]), self.signal(x)


class Chosen(nn.Module):
    """Its layers get only some of the batch, which may be none."""

    def __init__(self):
        super().__init__()
        self.linear, self.signal = nn.Linear(32, 40), nn.Conv1d(32, 40, 3)
        self.table = nn.Embedding(40, 32)

    def forward(self, x):
        ids = x[:, 0, 0].gt(-1).nonzero()[:, 0]
        x = x.index_select(0, ids)
        return self.linear(x.transpose(1, 2)), self.signal(x), self.table(ids)


@dataclass(frozen=True)
class Saved:
    """A float32 module that `save_model` narrows."""

    module: Callable
    input: Callable
    weights: str
    calls: str
    share: float
    """The most that its weights may take, of float32's bytes."""

    def save(self, path, **options):
        torch.manual_seed(0)
        module, x = self.module().eval(), self.input(3)
        options = {"weights": self.weights, "dynamic_shapes": ({},)} | options
        return module, x, selective.save_model(module, x, path, **options)


_TIED, _CONVOLVING = "narrow_embedding integer_linear", "integer_convolution integer_linear"
SAVED = {
    "tokens_int8": Saved(Tokens, ids, "int8", _TIED, 0.26),
    "tokens_int4": Saved(Tokens, ids, "int4", _TIED, 0.15),
    "tokens_float16": Saved(Tokens, ids, "float16", "narrow_embedding narrow_linear", 0.51),
    "images_int8": Saved(Images, images, "int8", _CONVOLVING, 0.36),
    "images_int4": Saved(Images, images, "int4", _CONVOLVING, 0.31),
    "chosen_int8": Saved(Chosen, lambda batch: torch.rand(batch, 32, 4), "int8", _CONVOLVING, 0.3),
    "outlier_int8": Saved(lambda: harmful("activations"), rows(), "int8", "integer_linear", 0.3),
    "outlier_in_a_row": Saved(
        lambda: harmful("activations"), lambda _: torch.randn(1, 64), "int8", "integer_linear", 0.3
    ),
    "attention_int8": Saved(Attention, rows(), "int8", "integer_linear", 0.28),
    "recurrent_int8": Saved(Recurrent, rows(), "int8", _CONVOLVING, 0.48),
    "bfloat16_int8": Saved(
        lambda: InPrecision(Tokens().bfloat16(), torch.bfloat16), ids, "int8", _TIED, 0.26
    ),
}
