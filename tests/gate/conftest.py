import hashlib
import json
import shutil
import subprocess
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from msgspec import to_builtins

from selective.builds.manifest import SampleRecord
from selective.builds.names import LIBRARY
from selective.catalog.release import load_release
from selective.commands.inputs import read_inputs
from selective.core.platforms import RUNNER, platform_of
from selective.lite.resolve.graph_digest import graph_digest
from selective.read.samples import calls_of

# Written out, so that the gate is not judged by the code that it selects with.
LOADER = ("aten::empty.memory_format", "aten::set_.source_Storage")
QUANTIZED_LOADER = (
    "aten::_empty_affine_quantized",
    "aten::_empty_per_channel_affine_quantized",
    "aten::set_.source_Storage_storage_offset",
)
PACKED = ("Conv2dPackedParamsBase", "LinearPackedParamsBase")
CALLS = {"aten::batch_norm": "aten::native_batch_norm"}
OLD_MEANINGS = {
    "torch_1_10.ptl": (
        "aten::clone",
        "aten::div.Scalar_mode",
        "aten::div.Tensor_mode",
        "aten::view_as_complex",
    )
}


@pytest.fixture(autouse=True)
def in_a_project_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A folder of models that differ from `base.ptl` in one way each. All have samples."""
    import torch

    class Base(torch.nn.Module):
        def __init__(self, dtype=torch.float32):
            super().__init__()
            self.register_buffer("bias", torch.rand(3).to(dtype))

        def forward(self, x):
            return x + self.bias

    class Twice(Base):
        def forward(self, x):
            return x + self.bias + x

    class Wider(Base):
        @torch.jit.export
        def encode(self, x):
            return torch.sigmoid(x)

    class TwoMethods(Base):
        @torch.jit.export
        def double_it(self, x):
            return x + x

    folder = tmp_path_factory.mktemp("models")
    modules = {"base": Base(), "retrained": Base(), "half": Base(torch.float16), "twice": Twice()}
    modules |= {"wider": Wider(), "two_methods": TwoMethods()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name, module in modules.items():
            torch.jit.script(module)._save_for_lite_interpreter(str(folder / f"{name}.ptl"))
            np.savez(folder / f"{name}.npz", input_0=np.ones(3, np.float32))
    return folder


@pytest.fixture
def alone(tmp_path):
    """`alone(model)` copies a model away from its sample."""
    return lambda model: shutil.copy(model, tmp_path)


@pytest.fixture(scope="session")
def link(require_tool, tmp_path_factory):
    """`link(triple, page_size)` gives a real shared library."""
    folder = tmp_path_factory.mktemp("libraries")
    (folder / "f.c").write_text("int counter = 1; int next(void) { return ++counter; }\n")
    clang = require_tool("clang-19", "clang")

    def make(triple, page_size):
        path = folder / f"{triple}-{page_size}.so"
        if not path.exists():
            command = [clang, f"--target={triple}", "-fuse-ld=lld", "-shared", "-nostdlib", "-fPIC"]
            command += [f"-Wl,-z,max-page-size={page_size}", "f.c", "-o", path]
            subprocess.run(command, cwd=folder, check=True)
        return path

    return make


def holdings(models, mode):
    """What a runtime of these models holds, by PyTorch's own loader and the tables above."""
    from torch.jit.mobile import _export_operator_list, _load_for_lite_interpreter

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        loaded = [_load_for_lite_interpreter(str(each)) for each in models]
    roots = {name for each in loaded for name in _export_operator_list(each)}
    roots |= {name for each in models for name in OLD_MEANINGS.get(Path(each).name, ())}
    is_quantized = any(name.startswith("quantized::") for name in roots)
    inner = {name: {"kind": "loader"} for name in LOADER + QUANTIZED_LOADER * is_quantized}
    if mode == "safe":
        inner |= {n: {"kind": "called", "by": by} for by, n in CALLS.items() if by in roots}
    return {
        "operators": {name: {"root": False, "reason": why} for name, why in inner.items()}
        | {name: {"root": True, "reason": {"kind": "root"}} for name in roots},
        "backends": ["CPU", *["QuantizedCPU"] * is_quantized],
        "custom_classes": {name: {"kind": "listed"} for name in PACKED * is_quantized},
        "keeps_all_dtypes": mode == "safe",
    }


@pytest.fixture
def mock_build(tmp_path, link, complete_manifest):
    """A build folder whose runner is a shell script. tests/lite/native has the real thing.

    With no `runner`, it is for a processor that nothing here runs.
    """

    def make(*models, mode="traced", runner="exit 0", library=None, name="out", **fields):
        inputs = read_inputs(models)
        folder = tmp_path / name
        content = (library or link("x86_64-linux-gnu", 4096)).read_bytes()
        for path, data in ((LIBRARY, content), (RUNNER, f"#!/bin/sh\n{runner}\n".encode())):
            (folder / path).parent.mkdir(parents=True)
            (folder / path).write_bytes(data)
        (folder / RUNNER).chmod(0o755)
        if not runner:
            fields = {"platform": asdict(platform_of("riscv64-linux-gnu")), **fields}
        manifest = {
            "format_version": 1,
            "runtime": "lite",
            "pytorch_version": "2.6.0",
            "target": "host",
            "mode": mode,
            "library": {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()},
            "shared_libraries": {},
            "models": {
                source.name: {
                    "fingerprint": source.model.fingerprint,
                    "graph": graph_digest(source.model, load_release().catalog),
                    "samples": [
                        to_builtins(SampleRecord.of(call.label, call.key, compared=False))
                        for call in calls_of(source)
                        if call.method
                    ],
                }
                for source in inputs.sources
            },
            **holdings(models, mode),
        }
        (folder / "manifest.json").write_text(json.dumps(complete_manifest(manifest) | fields))
        return folder

    return make
