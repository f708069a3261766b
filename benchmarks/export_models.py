"""Exports the models of any_model.py, with random weights and full PyTorch's outputs.

Needs PyTorch 2.6.0 with QNNPACK, and transformers 4.49. Usage: export_models.py PYTORCH_TREE FOLDER
"""

import importlib
import inspect
import sys
from pathlib import Path

import numpy as np
import torch
import transformers as hf
from torch import nn

# The files of PyTorch's operator coverage suite that need no other library.
SUITE = ("builtin", "math", "nn", "quantization", "sampling", "tensor")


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
    torch.backends.quantized.engine = "qnnpack"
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


def export_suite(tree, folder):
    """Its modules take no input and draw random numbers, so their samples are empty."""
    folder.mkdir(parents=True, exist_ok=True)
    sys.path.insert(0, str(tree / "test/mobile/model_test"))
    sys.dont_write_bytecode = True
    for file in (importlib.import_module(f"{name}_ops") for name in SUITE):
        for name, kind in inspect.getmembers(file, inspect.isclass):
            if not name.endswith("Module"):
                continue
            try:
                module = kind()
                module = module if isinstance(module, nn.Module) else module.getModule()
                is_traced = name == "StaticQuantModule"
                script = torch.jit.trace(module, []) if is_traced else torch.jit.script(module)
                script._save_for_lite_interpreter(str(folder / f"{name}.ptl"))
                np.savez(folder / f"{name}.npz")
            except Exception as error:
                (folder / f"{name}.ptl").unlink(missing_ok=True)
                print(f"PyTorch cannot export {name}: {str(error).strip().splitlines()[0]}")


if __name__ == "__main__":
    source, output = map(Path, sys.argv[1:])
    torch.manual_seed(0)
    with torch.no_grad():
        export_architectures(output / "architectures")
    export_suite(source, output / "suite")
