"""Random networks of convolutions, with views, writes and results that are used more than once."""

import random

import torch
from own_cases import Case, Net, norm
from torch import nn
from torch.nn import functional as F

# Each takes two images of one shape and a layer, and gives another.
STEPS = (
    *(lambda a, b, layer: layer(a),) * 5,
    lambda a, b, layer: layer(F.pad(a, (1, 0, 0, 1)))[:, :, :-1, 1:],
    lambda a, b, layer: F.relu(a),
    lambda a, b, layer: F.silu(a, inplace=True),
    lambda a, b, layer: F.hardswish(a, inplace=True),
    lambda a, b, layer: a + b,
    lambda a, b, layer: layer(a).add_(b),
    lambda a, b, layer: a.add_(layer(b)),
    lambda a, b, layer: a * torch.sigmoid(b.mean((2, 3), keepdim=True)),
    lambda a, b, layer: torch.cat([a[:, :2], b[:, 2:]], 1),
    lambda a, b, layer: F.max_pool2d(a, 3, 1, 1),
    lambda a, b, layer: F.interpolate(F.max_pool2d(a, 2), size=b.shape[2:], mode="bilinear"),
    lambda a, b, layer: a.transpose(2, 3),
    lambda a, b, layer: a.contiguous(),
    lambda a, b, layer: (a[:, 1].fill_(2), b)[1],
    lambda a, b, layer: (a.flatten(1)[:, 3].fill_(-1), a)[1],
)


def random_case(seed):
    chance = random.Random(seed)

    def layer():
        size = chance.choice([1, 3])
        parts = [nn.Conv2d(4, 4, size, padding=size // 2, groups=chance.choice([1, 2, 4])), norm(4)]
        return nn.Sequential(*chance.choice([parts, parts[:1], parts[:1], parts[1:]]))

    def earlier(count):
        return chance.choice([count - 1, chance.randrange(count)])

    def network(x, first, *layers):
        values = [first(x.contiguous(memory_format=torch.channels_last) if seed % 2 else x)]
        for step, a, b, which in plan:
            values.append(step(values[a], values[b], layers[which]))
        return tuple(values[place] for place in kept)

    with torch.random.fork_rng():
        torch.manual_seed(seed)
        layers = [nn.Conv2d(4, 4, 1), *(layer() for _ in range(6))]
    plan = [
        (chance.choice(STEPS), earlier(count), earlier(count), chance.randrange(6))
        for count in range(1, 13)
    ]
    kept = [len(plan), *chance.sample(range(len(plan)), 2)]
    return Case(Net(network, layers).eval(), [(2, 4, 6, 6)], [(1, 4, 9, 9)])
