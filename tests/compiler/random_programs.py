"""Small random programs over matrices with any number of rows."""

import random

import torch
from program_cases import AUTO, Case, values
from torch import nn
from torch.nn import functional as F

WIDTH = 4


def _through_view(m, a, b):
    a[:, :2].mul_(0.5)
    return a


def _remembered(m, a, b):
    m.memory.mul_(0.5).add_(a.mean(0))
    return b + m.memory


def _rms(m, a, b):
    return m.gain * (a * torch.rsqrt(a.pow(2).mean(-1, keepdim=True) + 1e-5))


def _attention(m, a, b):
    return torch.softmax(a @ b.transpose(-1, -2) / 2, -1) @ b


# Each takes the module and two matrices, and gives one of the same shape.
STEPS = (
    lambda m, a, b: a + b,
    lambda m, a, b: 1 - a * b,
    lambda m, a, b: a / a.shape[0],
    lambda m, a, b: a.add_(b, alpha=2),
    lambda m, a, b: a.relu_(),
    lambda m, a, b: m.layer(a).tanh(),
    lambda m, a, b: a @ (m.layer.weight * 2).t(),
    lambda m, a, b: a + torch.arange(WIDTH) * 0.25,
    lambda m, a, b: torch.where(a > 0, a, b),
    lambda m, a, b: a.t().clone(memory_format=torch.contiguous_format).view(WIDTH, -1).t(),
    lambda m, a, b: torch.cat([a[:, 1:], b[:, :1]], 1),
    lambda m, a, b: a.flatten().view(a.shape[0], -1),
    lambda m, a, b: a[torch.arange(a.shape[0]) // 2],
    lambda m, a, b: F.layer_norm(a, (WIDTH,), m.gain),
    lambda m, a, b: 0.5 * a * (1 + torch.erf(a / 2**0.5)),
    lambda m, a, b: (a > b).to(a.dtype),
    lambda m, a, b: a.clone(),
    lambda m, a, b: torch.cond(a.shape[0] % 2 == 0, torch.sin, torch.cos, (b,)),
    _through_view,
    _remembered,
    _rms,
    _attention,
)


class Program(nn.Module):
    def __init__(self, steps):
        super().__init__()
        self.steps = steps
        self.layer, self.gain = nn.Linear(WIDTH, WIDTH), nn.Parameter(torch.rand(WIDTH))
        self.register_buffer("memory", torch.zeros(WIDTH))

    def forward(self, x, y):
        made = [x, y]
        for step, first, second in self.steps:
            made.append(STEPS[step](self, made[-1 - first % len(made)], made[second % len(made)]))
        return made[-1], made[len(made) // 2]


def case_of(steps):
    """Each step is the number of one of `STEPS`, and two numbers that choose its operands."""
    torch.manual_seed(0)
    calls = [
        (values(rows, WIDTH), values(WIDTH, rows, 2)[..., 0].t().contiguous()) for rows in (5, 7, 6)
    ]
    return Case(Program(steps).requires_grad_(False), calls, ({0: AUTO}, {0: AUTO}))


def seeded_case(seed):
    draw = random.Random(seed).randrange
    return case_of([(draw(len(STEPS)), draw(2), draw(9)) for _ in range(3 + draw(8))])
