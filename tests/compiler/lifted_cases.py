"""Scripted modules that between them have every instruction and every kind of stored value."""

from typing import Any, NamedTuple, Optional

import torch
from torch import Tensor, nn

X = torch.arange(12.0).reshape(3, 4) - 5


class Flow(nn.Module):
    def forward(self, x: Tensor, limit: int = 3, scale: Optional[float] = None):  # noqa: UP045
        if x.dim() != 2:
            raise ValueError(f"{x.dim()} dimensions, in {x.size()}")
        total, rows = x[0], []
        for place in range(x.size(0)):
            if place == 1:
                continue
            if bool(total.sum() > 100) or place >= limit:
                break
            total = total + x[place]
            rows.append(total)
        while bool(total.abs().max() > 1):
            total = total / 2
            if scale is not None and scale < 0:
                return total, rows
        return total * (2.0 if scale is None else scale), rows


class Pair(NamedTuple):
    low: Tensor
    high: int


class Containers(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = {"a": torch.ones(4), "b": torch.zeros(4)}
        self.words = ["één", "x" * 70_000]
        self.nested = ([1.5, 2.0], (True, None), [[1], [2, 3]], 2j, torch.device("cpu"))

    def forward(self, x: Tensor, key: str = "a", sizes: tuple[int, int] = (4, 3)):
        first, second = x.chunk(2)
        three = (first, second, 7)
        numbers: list[float] = x[0].tolist()
        other: Any = x if key == "a" else len(key)
        kinds = [isinstance(other, (int, str)), isinstance(other, Tensor)]
        found = {key: self.table[key] + first, "all": x.reshape(sizes).to(self.nested[4])}
        return found, three[1:], numbers, kinds, self.words, self.nested[:4]


class Twins(nn.Module):
    """What is computed twice, and then changed once."""

    def __init__(self):
        super().__init__()
        self.count = 1
        self.register_buffer("weight", torch.ones(4))

    def forward(self, x):
        sizes, others, one, another = x.size(), x.size(), [1, 2], [1, 2]
        before = x.new_zeros(one)
        sizes.reverse()
        one.append(x.size(0))
        first, self.count = self.count, self.count + 1
        parts, more = x.chunk(2), x.chunk(2)
        parts.pop()
        doubled, again = self.weight * 2, self.weight * 2
        doubled.add_(x[0])
        shapes = before, x.new_zeros(one), x.new_zeros(another), x.reshape(sizes), x.view(others)
        return shapes, first, self.count, torch.cat(parts), torch.cat(more), doubled, again


class Named(nn.Module):
    def forward(self, x):
        return Pair(x + 1, 2)


class Counting(nn.Module):
    """Each of these is changed in another way, and `fixed` in none."""

    def __init__(self):
        super().__init__()
        self.calls, self.history, self.listed = 0, [0], [torch.zeros(4)]
        for name in ("assigned", "added", "viewed", "kept", "other", "fixed"):
            self.register_buffer(name, torch.ones(4))
        self.register_buffer("alias", self.added[:])
        self.register_buffer("member", self.listed[0])

    def forward(self, x):
        self.calls += 1
        self.history.append(self.calls)
        self.added.add_(1)
        self.viewed.view(2, 2)[0].mul_(2)
        self.listed[0].sub_(1)
        self.assigned.mul_(3)
        self.assigned = self.kept
        changed = self.alias + self.viewed + self.member + self.kept * 1 + self.other
        return x * self.fixed + changed, self.calls, len(self.history)

    @torch.jit.export
    def bump(self, x):
        self.other.add_(x[0])
        return x


@torch.jit.interface
class Step(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        pass


class Adding(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("amount", torch.ones(4))

    def forward(self, x: Tensor) -> Tensor:
        self.amount = self.amount + 1
        return x + self.amount


class Calling(nn.Module):
    step: Step

    def __init__(self):
        super().__init__()
        self.step = Adding()

    def forward(self, x):
        return self.step.forward(x)


class Restored(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.arange(4.0)

    def forward(self, x):
        return x * self.weight

    @torch.jit.export
    def __getstate__(self):
        return {"weight": self.weight + 1}

    @torch.jit.export
    def __setstate__(self, state: dict[str, Tensor]):
        self.weight, self.training = state["weight"].flip(0), False


class Quantized(nn.Module):
    def __init__(self):
        super().__init__()
        scales, points = torch.tensor([0.1, 0.2, 0.3]), torch.tensor([0, 1, 2])
        self.whole = torch.quantize_per_tensor(X, 0.25, 3, torch.quint8)
        self.rows = torch.quantize_per_channel(X, scales, points, 0, torch.qint8)
        self.trained = nn.Parameter(torch.ones(1))

    def forward(self, x):
        return x + self.whole.dequantize() * self.rows.dequantize(), self.trained.requires_grad


class Layers(nn.Module):
    def __init__(self):
        super().__init__()
        self.image = nn.Sequential(
            *(nn.Conv2d(1, 2, 2), nn.BatchNorm2d(2), nn.ReLU(inplace=True), nn.Dropout()),
            *(nn.Upsample(scale_factor=2.0), nn.Flatten(2), nn.Linear(24, 4), Restored()),
        )
        self.recurrent = nn.LSTM(4, 3)

    def forward(self, x):
        return self.recurrent(self.image(x[None, None]))


MODULES = {each.__name__: each for each in (Flow, Containers, Counting, Calling, Restored)}
MODULES |= {"Named": Named, "Twins": Twins, "Quantized": Quantized, "Layers": Layers}
CALLS = {
    "Flow": [(X,), (X, 1), (X, 3, -1.0), (X * 100, 3, 0.5), (X[0],)],
    "Containers": [(X,), (X, "b", (2, 6)), (X, "missing")],
}
