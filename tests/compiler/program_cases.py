"""Small modules that between them use all that an exported program can hold.

This file also runs under other releases of PyTorch, to write their programs.
"""

import collections
import copy
import warnings
from dataclasses import dataclass, field

import torch
from functorch.experimental.control_flow import map as map_rows
from torch import nn
from torch._higher_order_ops import while_loop
from torch._higher_order_ops.scan import scan
from torch.export import Dim
from torch.nn import functional as F

AUTO = Dim.AUTO
Pair = collections.namedtuple("Pair", "left right")
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="program_cases.Pair")


def values(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


class Function(nn.Module):
    def __init__(self, function, **tensors):
        super().__init__()
        self.function = function
        for name, tensor in tensors.items():
            self.register_buffer(name, tensor)

    def forward(self, x):
        return self.function(self, x)


@dataclass
class Case:
    module: nn.Module
    calls: list
    """The arguments of each call. The first is the example."""
    shapes: object = None
    keywords: tuple = field(default_factory=tuple)
    """The names under which the last arguments are given at export."""

    def split(self, arguments):
        count = len(arguments) - len(self.keywords)
        return arguments[:count], dict(zip(self.keywords, arguments[count:], strict=True))

    def export(self, path, decompose=False):
        module, arguments = copy.deepcopy((self.module.eval(), self.calls[0]))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            program = torch.export.export(
                module, *self.split(arguments), dynamic_shapes=self.shapes, strict=False
            )
            torch.export.save(program.run_decompositions() if decompose else program, path)
        return path

    def answers(self):
        """Each call's result, and its arguments afterwards."""
        module = copy.deepcopy(self.module.eval())
        for arguments in copy.deepcopy(self.calls):
            positional, named = self.split(arguments)
            with torch.no_grad():
                yield copy.deepcopy(module(*positional, **named)), arguments


def of_rows(function, rows=(4, 7, 2), width=3, **tensors):
    calls = [(values(count, width),) for count in rows]
    return Case(Function(function, **tensors), calls, ({0: AUTO},))


def size_arithmetic(_, x):
    n = x.shape[0]
    ramp = torch.arange(n * 2 + 1)[: n // 2 + n % 3]
    limit = torch.sym_max(n, 5) - torch.sym_min(n, 3) + n**2
    return x / n + torch.sym_sqrt(n), ramp, x * (n / 4), limit, torch.sym_int(n * 0.7)


def numbers_for_tensors(_, x):
    whole, aten = (x * 4).long(), torch.ops.aten
    left = (2 - x, aten.div.Tensor(3, x), aten.mul.Tensor(2.5, whole), aten.sub.Tensor(1, whole))
    return *left, whole / 2, whole // 2, whole + True, x.sum() * 2.5, x.shape[0] * whole


def by_value(_, x):
    chosen = x[x.sum(1) > 0]
    count = (x > 0).sum().item()
    torch._check(count >= 0)
    return chosen * 2, torch.ones(count), x.nonzero(), chosen.shape[0]


def branches(self, x):
    def inner(y):
        return torch.cond(y.shape[0] > 3, torch.cos, torch.exp, (y,))

    return torch.cond(x.sum() > 0, lambda y: y @ self.w, inner, (x,))


def counted_loop(self, x):
    def step(trip, y):
        return trip + 1, torch.tanh(y @ self.w)

    return while_loop(lambda trip, y: trip < y.shape[0], step, (torch.tensor(3), x))


def scanned(self, x):
    def step(carry, row):
        return torch.tanh(carry @ self.w + row), carry * row

    return scan(step, torch.zeros(3), x)


def regions(self, x):
    with torch.no_grad():
        y = x + 1
    with torch.autocast("cpu", torch.bfloat16):
        narrow = F.linear(y, self.w)
        mixed = torch.einsum("ab,bc->ac", narrow, self.w)
        with torch.autocast("cpu", enabled=False):
            wide = y @ self.w
        distance = F.mse_loss(narrow, y)
    return narrow, mixed, wide, distance


def running_total(self, x):
    self.total.add_(x.sum(0))
    self.window[1:] = self.window[:-1].clone()
    self.window[0] = x[0]
    return x + self.total + self.window.sum(0) + torch.tensor([1.0, 2, 3]).mul_(2)


def written_input(_, x):
    x[0].mul_(2)
    return x.add_(1).sum(1)


def strided(_, x):
    windows = x.t().cos().unfold(0, 2, 1).sum(-1)
    return windows, (x * 2).as_strided((2, 2), (1, 3), 1), x.t().sin().diagonal()


def changed_meanings(_, x):
    small = F.rms_norm((x / 50).bfloat16(), (3,)).float()
    return small, x.take_along_dim(x.argsort(1) - 2, 1)


class Nested(nn.Module):
    def forward(self, table, pair, rows, *, gain, flag, absent):
        assert absent is None
        total = table["a"] + table["b"] * gain + (pair.left if flag else pair.right)
        return {"total": total, "rows": [rows[1], rows[0]], "more": (None, 3, pair.right)}


def nested_arguments(count):
    a, b, c = values(count), values(count, 1)[:, 0], values(2, count)
    return {"a": a, "b": b}, Pair(a * 2, c), [c, a], torch.tensor(2.0), True, None


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.head = nn.Embedding(500, 16), nn.Linear(16, 500, bias=False)
        self.head.weight = self.table.weight
        self.register_buffer("corner", values(300, 300)[2:4, ::20])
        self.register_buffer("ones", torch.ones(1).expand(500), persistent=False)

    def forward(self, ids):
        return self.head(self.table(ids)) + self.ones + self.corner.sum()


class Layers(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(inplace=True))
        self.block = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)

    def forward(self, image):
        tokens = F.max_pool2d(self.stem(image), 2).flatten(2).transpose(1, 2)
        return self.block(tokens).mean(1).softmax(-1)


def cases():
    torch.manual_seed(0)
    w = values(3, 3)
    rows = {0: AUTO}
    nested_shapes = (
        {"a": rows, "b": rows},
        Pair(rows, {1: AUTO}),
        [{1: AUTO}, rows],
        None,
        None,
        None,
    )
    return {
        "size_arithmetic": of_rows(size_arithmetic),
        "numbers_for_tensors": of_rows(numbers_for_tensors),
        "by_value": of_rows(by_value),
        "branches": of_rows(branches, (4, 5, 6, 7, 2, 3), w=w),
        "while_loop": of_rows(counted_loop, w=w),
        "scan": of_rows(scanned, w=w),
        "map": of_rows(
            lambda self, x: map_rows(lambda row, m: (row @ m, row.sum()), x, self.w), w=w
        ),
        "regions": of_rows(regions, w=w),
        "state": of_rows(running_total, total=torch.zeros(3), window=torch.zeros(3, 3)),
        "written_input": of_rows(written_input),
        "strided": of_rows(strided, (4, 7, 5)),
        "changed_meanings": Case(Function(changed_meanings), [(values(4, 3),)]),
        "nested": Case(
            Nested(),
            [nested_arguments(4), nested_arguments(6)],
            nested_shapes,
            ("gain", "flag", "absent"),
        ),
        "tied": Case(Tied(), [(torch.arange(n) * 7,) for n in (5, 9, 1)], (rows,)),
        "layers": Case(
            Layers(),
            [(values(n, 3, side, side + 2),) for n, side in ((2, 10), (3, 14), (2, 8))],
            ({0: AUTO, 2: AUTO, 3: AUTO},),
        ),
    }
