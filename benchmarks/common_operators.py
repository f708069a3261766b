"""A model that calls the operators that networks commonly do. It is no network of any use."""

import warnings

import numpy as np
import torch
from torch import nn
from torch.nn import functional as f


class CommonOperators(nn.Module):
    def __init__(self):
        super().__init__()
        self.image_layers = nn.ModuleList(
            [
                *(nn.Conv2d(4, 4, 3), nn.Conv2d(4, 4, 3, dilation=2), nn.ConvTranspose2d(4, 4, 2)),
                *(nn.BatchNorm2d(4), nn.GroupNorm(2, 4), nn.LayerNorm(8), nn.Linear(8, 8)),
                *(nn.MaxPool2d(2), nn.AvgPool2d(2), nn.AdaptiveAvgPool2d(1), nn.Flatten()),
                *(nn.Upsample(scale_factor=2, mode=mode) for mode in ("nearest", "bilinear")),
                *(nn.ReLU(), nn.GELU(), nn.SiLU(), nn.Sigmoid(), nn.Tanh(), nn.LeakyReLU()),
                *(nn.Hardswish(), nn.Hardsigmoid(), nn.Softmax(1), nn.LogSoftmax(1), nn.Dropout()),
                *(nn.ZeroPad2d(1), nn.ReLU(inplace=True), nn.ReLU6(inplace=True)),
            ]
        )
        self.embedding = nn.Embedding(8, 8)
        self.recurrent = nn.ModuleList([nn.LSTM(8, 8), nn.GRU(8, 8)])

    def forward(self, image, tokens):
        x = self.embedding(tokens)
        results = [layer(image.clone()) for layer in self.image_layers]
        results += [layer(x)[0] for layer in self.recurrent]
        results += [*arithmetic(x), *reductions(x), *reshapes(x), *masks(x, tokens)]
        return torch.cat([each.float().flatten() for each in results])


def arithmetic(x):
    square, positive = x[0], x.abs() + 1
    yield from (
        x + x,
        x - x,
        1 - x,
        x * x,
        x / positive,
        -x,
        x**3,
        x.clamp(-1, 1),
        x.clone().add_(x),
    )
    yield from (
        positive.sqrt(),
        positive.rsqrt(),
        positive.log(),
        x.exp(),
        x.sin(),
        x.cos(),
        x.erf(),
    )
    yield from (x @ x, torch.addmm(square, square, square), torch.baddbmm(x, x, x))
    yield f.scaled_dot_product_attention(x[None], x[None], x[None])


def reductions(x):
    yield from (x.sum(-1), x.mean(-1), x.max(-1)[0], x.argmax(-1), x.topk(2)[0], f.normalize(x))


def reshapes(x):
    yield from (x.permute(2, 0, 1).contiguous(), x.transpose(1, 2).reshape(-1), x.view(-1, 4))
    yield from (x.unsqueeze(0).squeeze(0), x.expand(2, -1, -1), x.repeat(2, 1, 1), x[:, 1:, 0])
    yield from (*x.split(4, 1), *x.chunk(2, 2), torch.stack([x, x]), x.roll(1, 1), x.tril())


def masks(x, tokens):
    places = torch.arange(tokens.size(1)) + tokens * 0
    is_set = (tokens != 0) & (places <= tokens) | (tokens == 1) | (tokens > 2) | (places >= 3)
    yield from (x.masked_fill(~is_set[..., None], 0), torch.where(is_set[..., None], x, -x))
    yield from (x[0][tokens], x.index_select(1, tokens[0]), tokens.gather(1, places))
    yield from (tokens.cumsum(1), tokens - 1, tokens // 2, tokens < 2, torch.cat([tokens, tokens]))
    yield from (torch.ones(x.size(1)), torch.zeros_like(x), torch.full([x.size(1)], 2.0))


@torch.no_grad()
def export(path):
    """With its sample beside it."""
    torch.manual_seed(0)
    inputs = torch.randn(1, 4, 8, 8), torch.arange(8)[None]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        traced = torch.jit.trace(CommonOperators().eval(), inputs)
        traced._save_for_lite_interpreter(str(path))
    arrays = {f"input_{place}": each.numpy() for place, each in enumerate(inputs)}
    np.savez(path.with_suffix(".npz"), **arrays, output_0=traced(*inputs).numpy())
    return path
