"""Exports the models of any_model.py, with random weights and full PyTorch's outputs.

Needs PyTorch 2.6.0 with QNNPACK, and transformers 4.49. Usage: export_models.py PYTORCH_TREE FOLDER
"""

import importlib
import inspect
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
import transformers as hf
from torch import nn
from torch.jit.mobile import _load_for_lite_interpreter
from torch.utils._pytree import tree_leaves

# The files of PyTorch's operator coverage suite that need no other library.
SUITE = (
    *("android_api_module", "builtin_ops", "math_ops", "nn_ops"),
    *("quantization_ops", "sampling_ops", "tensor_ops"),
)


@contextmanager
def quantized_engine(name):
    before, torch.backends.quantized.engine = torch.backends.quantized.engine, name
    try:
        yield
    finally:
        torch.backends.quantized.engine = before


class FirstOutput(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return self.model(x, return_dict=False)[0]


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(1000, 32)
        self.lstm = nn.LSTM(32, 64, num_layers=2, bidirectional=True, batch_first=True)
        self.linear = nn.Linear(128, 10)

    def forward(self, tokens):
        return self.linear(self.lstm(self.embedding(tokens))[0][:, -1])


class Spectrogram(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(201, 8, 3)

    def forward(self, wave):
        spectrum = torch.stft(wave, 400, window=torch.hann_window(400), return_complex=True)
        return self.conv(torch.log1p(spectrum.abs()))


def architectures():
    """Each model, and what makes an input for it. Depth adds no operators, so it is cut to two."""

    def tokens():
        return torch.randint(1000, (1, 16))

    def image():
        return torch.randn(1, 3, 224, 224)

    resnet = hf.ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512])
    whisper = hf.WhisperModel(hf.WhisperConfig(encoder_layers=2, decoder_layers=1))
    return {
        "resnet18": (FirstOutput(hf.ResNetForImageClassification(resnet)), image),
        "bert": (FirstOutput(hf.BertModel(hf.BertConfig(num_hidden_layers=2))), tokens),
        "gpt2": (FirstOutput(hf.GPT2Model(hf.GPT2Config(n_layer=2))), tokens),
        "vit": (FirstOutput(hf.ViTModel(hf.ViTConfig(num_hidden_layers=2))), image),
        "whisper_encoder": (FirstOutput(whisper.encoder), lambda: torch.randn(1, 80, 3000)),
        "lstm": (Recurrent(), tokens),
        "dynamic_quantized_lstm": (torch.ao.quantization.quantize_dynamic(Recurrent()), tokens),
        "stft": (Spectrogram(), lambda: torch.randn(1, 8000)),
    }


def export_architectures(folder):
    (folder / "unseen").mkdir(parents=True, exist_ok=True)
    for name, (model, make_input) in architectures().items():
        traced = torch.jit.trace(model.eval(), make_input(), check_trace=False)
        traced._save_for_lite_interpreter(str(folder / f"{name}.ptl"))
        for place in (folder, folder / "unseen"):
            x = make_input()
            np.savez(place / f"{name}.npz", input_0=x.numpy(), output_0=model(x).numpy())


def sample_of(path, inputs):
    """A run on PyTorch's own lite interpreter, with the outputs unless they are random."""
    with quantized_engine("qnnpack"):
        module = _load_for_lite_interpreter(str(path))
        first, second = ([*map(np.asarray, tree_leaves(module(*inputs)))] for _ in range(2))
    is_fixed = all(map(np.array_equal, first, second))
    outputs = [each for each in first if is_fixed and each.dtype != object]
    arrays = {f"input_{place}": each.numpy() for place, each in enumerate(inputs)}
    return arrays | {f"output_{place}": each for place, each in enumerate(outputs)}


def export_suite(tree, folder):
    """With the default quantized engine, as PyTorch's script does: QNNPACK cannot save a Conv3d."""
    folder.mkdir(parents=True, exist_ok=True)
    sys.path.insert(0, str(tree / "test/mobile/model_test"))
    sys.dont_write_bytecode = True
    for file in map(importlib.import_module, SUITE):
        for name, kind in inspect.getmembers(file, inspect.isclass):
            if not name.endswith("Module"):
                continue
            path = folder / f"{name}.ptl"
            try:
                module = kind()
                module = module if isinstance(module, nn.Module) else module.getModule()
                is_traced = name == "StaticQuantModule"
                script = torch.jit.trace(module, []) if is_traced else torch.jit.script(module)
                script._save_for_lite_interpreter(str(path))
                inputs = [torch.ones(1)] if name == "AndroidAPIModule" else []
                np.savez(path.with_suffix(".npz"), **sample_of(path, inputs))
            except Exception as error:
                path.unlink(missing_ok=True)
                print(f"PyTorch cannot export or run {name}: {str(error).strip().splitlines()[0]}")


if __name__ == "__main__":
    source, output = map(Path, sys.argv[1:])
    torch.manual_seed(0)
    with torch.no_grad(), quantized_engine("qnnpack"):
        export_architectures(output / "architectures")
    export_suite(source, output / "suite")
