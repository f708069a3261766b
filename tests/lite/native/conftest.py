"""These tests compile PyTorch. They share the user's cache, and use $CXX if it is set."""

import json
import subprocess
import sys
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import selective
from selective.builds.tolerance import Tolerance, compare


@dataclass(frozen=True)
class Build:
    folder: Path
    printed: str

    @property
    def manifest(self):
        return json.loads((self.folder / "manifest.json").read_text())

    @property
    def library(self):
        return (self.folder / "lib/libselective_runtime.so").read_bytes()

    def assert_matches(self, model, sample, method="forward"):
        outputs = selective.run_model(self.folder, model, sample, method=method)
        with np.load(sample) as arrays:
            count = sum(name.startswith("output_") for name in arrays)
            expected = [arrays[f"output_{place}"] for place in range(count)]
        assert expected
        assert compare(outputs, expected, Tolerance())[0] == []


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """`build(*arguments)` runs `selective build` as a user would, into a new folder.

    Link-time optimisation is slow, so only the builds that ask for it get it.
    """

    def run(*arguments, lto=False):
        arguments += () if lto else ("--no-lto",)
        folder = tmp_path_factory.mktemp("build") / "out"
        command = [sys.executable, "-m", "selective", "build", *arguments, "-o", folder]
        return Build(folder, subprocess.check_output(command, text=True))

    return run


@pytest.fixture(scope="session")
def three_models(fixtures):
    return [fixtures / f"{name}.ptl" for name in ("mobilenet_v2", "transformer", "scripted")]


@pytest.fixture(scope="session")
def mobilenet(build, fixtures):
    """Traced, and so the smallest."""
    return build(fixtures / "mobilenet_v2.ptl", "--mode", "traced", lto=True)


@pytest.fixture(scope="session")
def typed_mobilenet(build, fixtures):
    """As the README builds it."""
    return build(fixtures / "mobilenet_v2.ptl", lto=True)


@pytest.fixture(scope="session")
def typed_build(build, three_models):
    return build(*three_models, lto=True)


@pytest.fixture(scope="session")
def traced(build, three_models):
    return build(*three_models, "--mode", "traced", lto=True)


@pytest.fixture(scope="session")
def safe(build, three_models):
    return build(*three_models, "--mode", "safe")


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    from native_cases import CASES

    folder = tmp_path_factory.mktemp("programs")
    for place, (name, case) in enumerate(CASES.items()):
        case.export(folder / f"{name}.pt2", decompose=name.startswith("random") and place % 2)
    ((result, _), *_), (image,) = CASES["layers"].answers(), CASES["layers"].calls[0]
    np.savez(folder / "layers.npz", input_0=image.numpy(), output_0=result.numpy())
    return folder


@pytest.fixture(scope="session")
def whole_models(tmp_path_factory):
    from generators import MAX_LENGTH, extractor, tiny, tokenizer

    folder = tmp_path_factory.mktemp("whole")
    save = partial(selective.save_generator, max_length=MAX_LENGTH)
    save(tiny("mistral"), folder / "chat.ptl", processor=tokenizer())
    save(tiny("mistral"), folder / "small.ptl", weights="int8")
    save(tiny("llama"), folder / "long.ptl", max_length=500)
    save(tiny("whisper"), folder / "speech.ptl", processor=extractor(), log_mel=True)
    return folder


@pytest.fixture(scope="session")
def compiled_build(build, programs, whole_models, fixtures):
    return build(programs, whole_models, *sorted(fixtures.glob("detection/*.pt2")))


@pytest.fixture(scope="session")
def arm_models(fixtures):
    return [
        fixtures / f"{name}.ptl" for name in ("mobilenet_v2", "more/prepacked", "more/quantized")
    ]


@pytest.fixture(scope="session")
def arm(build, arm_models, require_tool):
    require_tool("qemu-aarch64")
    return build(*arm_models, "--target", "linux-aarch64", lto=True)


@pytest.fixture(scope="session")
def own_suite(tmp_path_factory, require_tool):
    from own_suite import write_own_suite

    require_tool("cc")
    folder = tmp_path_factory.mktemp("own")
    return folder, write_own_suite(folder)


@pytest.fixture(scope="session")
def narrow_models(tmp_path_factory):
    from narrow_suite import QUICK, write_narrow_models

    return write_narrow_models(tmp_path_factory.mktemp("narrow"), QUICK)


@pytest.fixture(scope="session")
def own_build(build, own_suite, narrow_models, fixtures):
    """For the models that call our own operators."""
    return build(
        *(own_suite[0] / model.file for model in own_suite[1]),
        *(path for path, _ in narrow_models.values()),
        *sorted(fixtures.glob("programs/*-1.ptl")),
    )


@pytest.fixture
def export(tmp_path):
    """`export(name, module, *arrays)` scripts a module, and saves a sample with torch's output."""
    import torch

    def save(name, module, *arrays, flatbuffer=False):
        path = tmp_path / f"{name}.ptl"
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")
            scripted = torch.jit.script(module.eval())
            scripted._save_for_lite_interpreter(str(path), _use_flatbuffer=flatbuffer)
            output = module(*map(torch.from_numpy, arrays))
        inputs = {f"input_{place}": array for place, array in enumerate(arrays)}
        np.savez(path.with_suffix(".npz"), **inputs, output_0=output.numpy())
        return path, path.with_suffix(".npz")

    return save


@pytest.fixture
def doubler():
    """A module whose one operator MobileNetV2 has too."""
    import torch

    class Doubler(torch.nn.Module):
        def forward(self, x):
            return x + x

    return Doubler()
