"""Small networks for our own operators, on both sides of each tile, block and condition."""

import warnings
from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional as F

INF, NAN = float("inf"), float("nan")
ACTIVATIONS = (
    *(F.relu, F.relu6, F.hardswish, F.hardsigmoid, F.silu, torch.sigmoid, torch.tanh, F.gelu),
    *(F.relu_, nn.Hardswish(inplace=True), nn.Hardtanh(-0.5, 0.25), nn.LeakyReLU(0.2)),
    lambda x: F.gelu(x, approximate="tanh"),
    lambda x: x.clamp(max=0.3),
)


class Net(nn.Module):
    def __init__(self, function, layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


@dataclass
class Case:
    module: nn.Module
    shapes: list
    """The first is the example. Its sizes are free, but for the second dimension's."""
    edges: list
    """More shapes, that only a trace takes. PyTorch refuses some."""

    def inputs(self, with_edges):
        def noise(shape):
            return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))

        yield from map(noise, [*self.shapes, *(self.edges if with_edges else ())])
        yield noise(self.shapes[0]) * 8
        for value in (NAN, INF, -INF, 1e9):
            odd = noise(self.shapes[0])
            odd.view(-1)[[0, odd.numel() // 3]] = value
            yield odd

    def answer(self, x):
        """None if PyTorch refuses. oneDNN has ways of its own with infinities."""
        # Whether there is a batch dimension is settled at export, and by a trace.
        if x.dim() != len(self.shapes[0]):
            return None
        try:
            with (
                torch.no_grad(),
                torch.backends.mkldnn.flags(False, allow_tf32=None),
                torch.backends.nnpack.flags(False),
            ):
                return self.module(x)
        except (RuntimeError, IndexError, ValueError):
            return None

    def save(self, stem, form):
        x = next(self.inputs(False))
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")
            if form == "trace":
                traced = torch.jit.trace(self.module, x, check_trace=False)
                traced._save_for_lite_interpreter(f"{stem}.ptl")
                return f"{stem}.ptl"
            free = [dict.fromkeys(range(x.dim()), torch.export.Dim.AUTO)]
            program = torch.export.export(self.module, (x,), dynamic_shapes=free)
            torch.export.save(program, f"{stem}.pt2")
            return f"{stem}.pt2"


def norm(channels, kind=nn.BatchNorm2d, **options):
    layer = kind(channels, **options)
    for tensor in (layer.running_mean, layer.weight, layer.bias):
        if tensor is not None:
            nn.init.normal_(tensor)
    nn.init.uniform_(layer.running_var, 0.5, 2)
    return layer


def _images(channels, function, *layers, edges=()):
    sizes = [(2, 13, 18), (1, 25, 30)]
    edges = [
        *edges,
        (0, 13, 18),
        (3, 14, 15),
        (1, 1, 1),
        (2, 1, 9),
        (2, 8, 1),
        (1, 2, 3),
        (1, 0, 5),
    ]
    shapes, more = ([(n, channels, h, w) for n, h, w in each] for each in (sizes, edges))
    more += [(2, channels + 1, 13, 18), (channels, 13, 18), (2, channels)]
    return Case(Net(function, layers).eval(), shapes, more)


def _signals(channels, function, *layers):
    shapes = [(2, channels, 40), (1, channels, 600)]
    return Case(
        Net(function, layers).eval(),
        shapes,
        [(0, channels, 40), (2, channels, 1), (1, channels, 5)],
    )


def _each(x, *layers):
    return tuple(layer(x) for layer in layers)


def _convolutions():
    conv = nn.Conv2d
    yield (
        "dense",
        _images(
            5,
            _each,
            *(conv(5, 32, 3, padding=1), conv(5, 37, 3, 2, 1, bias=False), conv(5, 1, 1, 2)),
            *(conv(5, 64, (1, 4), (2, 1), (0, 2)), conv(5, 3, 3, padding=4, dilation=(2, 3))),
            *(conv(5, 8, (2, 4), padding="same"), conv(5, 8, 1, padding=1)),
            edges=[(1, 70, 45)],
        ),
    )
    yield (
        "wide",
        _images(
            192,
            _each,
            conv(192, 80, 3, padding=1),
            conv(192, 545, 1),
            conv(192, 576, 1, bias=False),
        ),
    )
    yield (
        "grouped",
        _images(
            12,
            _each,
            *(conv(12, 64, 3, padding=1, groups=2), conv(12, 15, 1, groups=3), conv(12, 48, 1)),
            *(conv(12, 64, 1, groups=2), conv(12, 24, 3, 2, 1, groups=12)),
        ),
    )
    kinds = [(3, 1, 1), (3, 2, 1), (5, 1, 2), (5, 2, 2), (7, 1, 3), (1, 1, 0), (2, 1, 1), (3, 1, 4)]
    yield (
        "depthwise",
        _images(
            19,
            _each,
            *(conv(19, 19, *each, groups=19) for each in kinds),
            conv(19, 19, (1, 3), (3, 1), (0, 2), 2, 19, bias=False),
            nn.Sequential(conv(19, 19, 7, 1, 3, groups=19), nn.ReLU6()),
            nn.Sequential(nn.ZeroPad2d((0, 1, 1, 2)), conv(19, 19, 3, 2, groups=19), nn.ReLU()),
            nn.Sequential(nn.ZeroPad2d((2, 0, 0, 1)), conv(19, 4, (2, 3)), nn.SiLU()),
            edges=[(1, 5, 600)],
        ),
    )
    up = nn.ConvTranspose2d
    yield (
        "transposed",
        _images(
            6,
            _each,
            *(
                up(6, 8, 2, 2),
                up(6, 5, 3, 2, 1, 1, bias=False),
                up(6, 1, (1, 3), (1, 3), dilation=2),
            ),
            nn.Sequential(up(6, 33, 4, 2, 1, bias=False), norm(33), nn.ReLU()),
            edges=[(1, 20, 30)],
        ),
    )
    line = nn.Conv1d
    yield (
        "signals",
        _signals(
            6,
            lambda x, a, b, c, d, e: (
                y := a(x),
                b(y) + y,
                c(y).mean(-1),
                torch.cat([y, d(y)], 1),
                e(y),
            ),
            nn.Sequential(line(6, 20, 5, 2, 2), norm(20, nn.BatchNorm1d), nn.GELU()),
            *(line(20, 20, 31, padding=15, groups=20), line(20, 9, 1)),
            *(line(20, 4, 3, padding=2, dilation=2), nn.ConvTranspose1d(20, 3, 4, 2, 1)),
        ),
    )


def _endings():
    def activated(x, *layers):
        return tuple(
            function(layer(x)) for function, layer in zip(ACTIVATIONS, layers, strict=True)
        )

    def apart(x, first):
        y = first(x)
        return y, *(function(y) for function in (*ACTIVATIONS[:8], *ACTIVATIONS[10:]))

    def scaled(x, a, b, c, d, e):
        y = (c(x) * d.weight.detach().view(1, -1, 1, 1) + 2) * 0.5
        return a(x), b(x), y, F.relu(e(y))

    def residuals(x, stem, a, b, c, d, e):
        x = stem(x)
        y = a(x)
        y += x
        z = F.relu_(y)
        gate = x.mean((2, 3), keepdim=True)
        return (
            z,
            x + b(z),
            F.silu(c(x) + gate),
            d(gate) + x,
            e(x) + x[:, :1],
            gate * z,
            F.relu(x + z),
        )

    conv = nn.Conv2d
    layers = [conv(3, 5 + place, 1 + place % 2) for place in range(len(ACTIVATIONS))]
    yield "activations", _images(3, activated, *layers)
    yield "activations_apart", _images(3, apart, conv(3, 11, 1))
    yield (
        "norms",
        _images(
            4,
            scaled,
            nn.Sequential(conv(4, 32, 3, padding=1, bias=False), norm(32), nn.ReLU(inplace=True)),
            nn.Sequential(conv(4, 4, 3, 1, 1, groups=4), norm(4, affine=False, eps=0.1)),
            *(conv(4, 9, 1), norm(9), norm(9)),
        ),
    )
    yield (
        "residuals",
        _images(
            3,
            residuals,
            *(conv(3, 18, 1), conv(18, 18, 3, padding=1), conv(18, 18, 3, 1, 1, groups=18)),
            *(conv(18, 18, 1), conv(18, 18, 1), conv(18, 18, 1)),
        ),
    )


def _between():
    def pooled(x, first):
        y = first(x)
        pools = [(3, 2, 1), (2,), (5, 1, 2), ((1, 3), (2, 3), (0, 1), 1, True), (3, 2, 1, 1, True)]
        means = F.adaptive_avg_pool2d(y, 1), y.mean((-1, -2)), y[:, 2:].mean((2, 3), True)
        return *(F.max_pool2d(y, *each) for each in pools), *means

    def resized(x, first, second):
        y = first(x)
        ways = [
            *({"scale_factor": factor} for factor in (2, (3, 1))),
            *({"size": size} for size in ((20, 7), (1, 1), x.shape[2:])),
        ]
        modes = [("nearest", None), ("bilinear", False), ("bilinear", True)]
        results = [
            F.interpolate(y, **way, mode=m, align_corners=a) for way in ways for m, a in modes
        ]
        odd = F.interpolate(y[:, 1:], scale_factor=1.7, mode="bilinear")
        return *results, second(odd), second(F.interpolate(y[:, 1:], scale_factor=2))

    def shuffled(y, groups):
        batch, channels, height, width = y.shape
        y = y.view(batch, groups, channels // groups, height, width).transpose(1, 2).contiguous()
        return y.view(batch, channels, height, width)

    def joined(x, first, second, third):
        left, right = first(x).chunk(2, 1)
        y = torch.cat([left, second(right)], 1)
        both = torch.cat([third(left), third(right)], 1)
        return y, *(shuffled(y, groups) for groups in (3, 4, 5)), shuffled(both, 2)

    conv = nn.Conv2d
    yield "pooling", _images(3, pooled, conv(3, 70, 1), edges=[(1, 40, 41)])
    yield "resizing", _images(3, resized, conv(3, 6, 1), conv(5, 2, 1))
    yield (
        "joining",
        _images(3, joined, conv(3, 60, 1), conv(30, 30, 3, 1, 1, groups=30), conv(30, 7, 1)),
    )


def _memory():
    def written(x, a, b, c):
        y = a(x)
        early, part = b(y), y[:, :2]
        part.fill_(3)
        z = c(y)
        z.flatten(1)[:, 0] = 7
        return early + y, z, y.view(y.size(0), -1, y.size(3))

    def shared(x, layer, first, second):
        y = layer(x)
        return first(y), second(layer(y)), F.conv2d(x, layer.weight, None, 2, 1)

    def reused(x, layer, first, second):
        return first(layer(x)), second(layer(x.transpose(2, 3)))

    def strided(x, a, b, c):
        views = x.transpose(2, 3), x[:, :, ::2, 1:], x[:, :1].expand(-1, 4, -1, -1)
        return tuple(layer(view) for view in views for layer in (a, b, c))

    def tokens(x, a, layer):
        y = a(x)
        z = layer(y.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        return y.flatten(2).transpose(1, 2), y + z, F.pad(y, (1, 1))

    conv = nn.Conv2d
    yield "writes", _images(3, written, conv(3, 6, 1), conv(6, 6, 3, padding=1), conv(6, 4, 1))
    yield "shared", _images(4, shared, conv(4, 4, 3, padding=1), norm(4), norm(4))
    yield "reused", _images(4, reused, conv(4, 32, 3, padding=1), norm(32), norm(32))
    yield (
        "strided",
        _images(4, strided, conv(4, 5, 1), conv(4, 4, 3, 1, 1, groups=4), conv(4, 3, 2)),
    )
    yield "tokens", _images(3, tokens, conv(3, 8, 1), nn.Linear(8, 8))
    last = conv(3, 8, 3, padding=1).to(memory_format=torch.channels_last)
    yield "weight_last", _images(3, _each, nn.Sequential(last, nn.ReLU(), conv(8, 4, 1)))


def _linear():
    def layers(x, a, b, c, d, e):
        y = F.gelu(a(x))
        turned = x.transpose(0, 1)
        product = torch.addmm(e.bias, x.flatten(0, 1), e.weight.t())
        return y, d(F.relu(b(y) + x)), c(turned).tanh(), c(x[:, ::2]), product

    linear = nn.Linear
    parts = (
        linear(40, 64),
        linear(64, 40),
        linear(40, 577, bias=False),
        linear(40, 1),
        linear(40, 3),
    )
    shapes = [(2, 9, 40), (1, 151, 40), (3, 5, 40)]
    yield (
        "linear",
        Case(Net(layers, parts).eval(), shapes, [(0, 9, 40), (1, 1, 40), (2, 3, 41), (2, 0, 40)]),
    )


def rms_norm(x):
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)


def rotated(x, cosines, sines):
    half = x.shape[-1] // 2
    return x * cosines + torch.cat((-x[..., half:], x[..., :half]), -1) * sines


def _rows():
    def norms(x, first, whole, centring, last):
        y = first(x)
        by_root = y / torch.sqrt((y * y).mean(-1, keepdim=True) + 1e-5)
        turned, gaps = y.transpose(0, 1), y[..., ::2]
        pieces = (whole.weight * rms_norm(y), by_root, whole(y), rms_norm(turned))
        # Equal values, with an epsilon that their rounding would swamp.
        level = F.layer_norm(y[..., :1].expand_as(y) * 1000, [18], centring.weight, None, 1e-12)
        pieces += (centring(y + 100), centring(turned), F.layer_norm(y, [18]), level)
        return (
            *map(last, pieces),
            centring(turned),
            rms_norm(gaps).sum(-1),
            rms_norm(turned),
            whole(y),
        )

    def rotations(x, first, last):
        heads = first(x).unflatten(-1, (3, 6)).transpose(1, 2)
        angles = x[:1, None, :, :6]
        across = first(x).unflatten(-1, (6, 3)).permute(0, 3, 1, 2)
        turned = (rotated(e, angles.cos(), angles.sin()) for e in (heads, across))
        return *map(last, turned), rotated(heads, angles[0, 0].cos(), angles[0, 0].sin())

    whole, centring = nn.RMSNorm(18), nn.LayerNorm(18)
    for each in (whole.weight, centring.weight, centring.bias):
        nn.init.normal_(each)
    norming = (whole, centring, nn.Linear(18, 5))
    shapes, edges = [(2, 9, 12), (3, 151, 12)], [(0, 9, 12), (1, 1, 12), (2, 0, 12)]
    for function, layers in ((norms, norming), (rotations, (nn.Linear(6, 2),))):
        module = Net(function, (nn.Linear(12, 18), *layers)).eval()
        yield function.__name__, Case(module, shapes, edges)


def cases():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        groups = (_convolutions(), _endings(), _between(), _memory(), _linear(), _rows())
        return {name: case for group in groups for name, case in group}
