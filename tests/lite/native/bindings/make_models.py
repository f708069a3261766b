"""make_models.py SOURCE FIXTURES FOLDER: writes the models that the bindings are tested on."""

import importlib
import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.bundled_inputs import augment_model_with_bundled_inputs

EXTRA_FILES = {"labels.txt": "cat\ndög", "raw": b"\xff\0"}
TABLE_BYTES = 32 << 20


class Probe(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.arange(4.0))
        self.register_buffer("matrix", torch.full((2, 4), 5.0))
        self.register_buffer("kept", torch.zeros(1))

    def forward(self, x: Tensor, times: int = 2, label: str = "a"):
        return x * times

    @torch.jit.export
    def accumulate(self, x: Tensor):
        return self.total.add_(x)

    @torch.jit.export
    def weight(self):
        return self.total

    @torch.jit.export
    def project(self):
        return torch.nn.functional.linear(self.total, self.matrix)

    @torch.jit.export
    def exchange(self, x: Tensor):
        old = self.kept
        self.kept = x
        return old

    @torch.jit.export
    def same(self, x: Tensor):
        return x

    @torch.jit.export
    def turned(self, x: Tensor):
        return x.t()

    @torch.jit.export
    def nested(self, rows: list[list[int]], named: dict[str, Tensor], pair: tuple[bool, float]):
        nothing: list[float] = []
        return rows, named, pair, nothing, None

    @torch.jit.export
    def unusual(self):
        return {0.5: 1}


class Stateful(torch.nn.Module):
    """Its results are its own state, which its methods change."""

    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(4))
        self.register_buffer("matrix", torch.ones(4, 4))
        self.register_buffer("oblong", torch.ones(2, 3))
        self.register_buffer("large", torch.arange(2.0**20))
        self.register_buffer("kept", torch.zeros(1))
        self.history = [torch.ones(1)]

    def forward(self, x: Tensor):
        """It needs more memory than any machine has."""
        return x.expand([1 << 58]) * 2

    @torch.jit.export
    def state(self):
        return self.total, self.matrix

    @torch.jit.export
    def table(self):
        return self.large

    @torch.jit.export
    def project(self, x: Tensor):
        return torch.nn.functional.linear(x, self.matrix.t())

    @torch.jit.export
    def accumulate(self, x: Tensor):
        return self.total.add_(x)[1:]

    @torch.jit.export
    def turn(self):
        return self.oblong.t_()

    @torch.jit.export
    def remember(self, x: Tensor):
        self.history.append(x * 2)
        return self.history

    @torch.jit.export
    def keep(self, x: Tensor):
        self.kept = x


class InPlace(torch.nn.Module):
    """It needs only an operator of MobileNetV2's."""

    def forward(self, tensors: list[Tensor]):
        (x,) = tensors
        return torch.nn.functional.hardtanh_(x, 0.0, 6.0)


class Table(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("rows", torch.arange(TABLE_BYTES / 4).reshape(-1, 4))

    def forward(self, row: int):
        return self.rows[row] * 2


def main(source, fixtures, folder):
    def save(module, name, **options):
        torch.jit.script(module)._save_for_lite_interpreter(str(folder / f"{name}.ptl"), **options)

    save(Probe(), "probe", _extra_files=EXTRA_FILES)
    save(Probe(), "flat_probe", _extra_files={"labels.txt": "cat"}, _use_flatbuffer=True)
    save(Stateful(), "stateful")
    save(InPlace(), "in_place")
    save(Table(), "table")
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(source / "test/mobile/model_test"))
    save(importlib.import_module("android_api_module").AndroidAPIModule(), "android_api_module")
    mobilenet = torch.jit.load(fixtures / "mobilenet_v2.ptl")
    image = torch.from_numpy(np.load(fixtures / "mobilenet_v2.npz")["input_0"])
    augment_model_with_bundled_inputs(mobilenet, [(image,)], skip_size_check=True)
    save(mobilenet, "mobilenet_v2")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
