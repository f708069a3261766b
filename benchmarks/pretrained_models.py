"""Pretrained models from the model hub, each with one example and with inputs unlike it.

Needs transformers, pillow and timm. timm imports torchvision, whose wheel on PyPI does not load
beside a CPU build of torch, and then breaks transformers too. So those two may sit apart:

    .venv/bin/pip install transformers pillow
    .venv/bin/pip install --no-deps --target .venv/vision timm torchvision==0.28.0
"""

import functools
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

Inputs = dict[str, torch.Tensor]
"""Arguments by name, in the order of `forward`."""

EXAMPLE_TEXT = "A small runtime gives the same answers."
TEXT = (
    "When the ferry left the harbour at 6:45, nobody on board knew that the café in Zürich had"
    " closed, or why its owner kept writing long letters about tides, clocks and honey!"
)
# The number of words in each text of a batch. Texts of different lengths are padded.
BATCHES = [
    *([words] for words in (1, 2, 3, 13, 31, 100)),
    *([1, 1], [5, 5], [7, 7, 7]),
    *([1, 9], [9, 1], [3, 17, 8], [40, 2], [4, 1, 6, 2, 11], [2, 3, 4, 5, 6, 7, 8, 9]),
]
PICTURE = (3, 224, 224)
# Batch, height and width. From 32 down, the last feature map is one pixel.
IMAGE_SIZES = [
    *((1, side, side) for side in (224, 160, 65, 64, 33, 32, 31, 7, 1)),
    *((1, 97, 131), (1, 1, 200), (1, 200, 3), (2, 224, 224), (2, 32, 32), (3, 45, 77), (8, 16, 16)),
]


@dataclass(frozen=True)
class Pretrained:
    hub_name: str
    load: Callable[[str], torch.nn.Module]
    example: Callable[[str], Inputs]
    unseen: Callable[[str], dict[str, Inputs]]
    """By a label that can be a file's name."""


class FirstOutput(torch.nn.Module):
    """The wrapper that `torch.jit.trace` needs: tensors in by position, and one tensor out."""

    def __init__(self, model, names):
        super().__init__()
        self.model, self.names = model, list(names)

    def forward(self, *inputs):
        result = self.model(**dict(zip(self.names, inputs, strict=True)))
        return result if isinstance(result, torch.Tensor) else result[0]


@functools.cache
def vision_library(module):
    """timm or torchvision."""
    if importlib.util.find_spec("timm") is None:
        sys.path.append(str(Path(sys.prefix, "vision")))
        # torchvision's import needs these of its C++ operators to be declared. Nothing calls them.
        schema = "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
        for name in ("nms", "qnms"):
            torch.library.define(f"torchvision::{name}", schema)
    return importlib.import_module(module)


def _from_timm(name):
    return vision_library("timm").create_model(f"hf_hub:{name}", pretrained=True).eval()


def _from_transformers(auto_class, name):
    return getattr(importlib.import_module("transformers"), auto_class).from_pretrained(name).eval()


def _encoder(name):
    return _from_transformers("AutoModel", name).get_encoder()


def _tokenize(name, texts, **options):
    tokenizer = _tokenizer(name)
    tokenizer.padding_side = options.pop("side", "right")
    encoding = tokenizer(texts, return_tensors="pt", **{"padding": True, **options})
    order = ("input_ids", "attention_mask", "token_type_ids")
    return {key: encoding[key] for key in order if key in encoding}


@functools.cache
def _tokenizer(name):
    tokenizer = importlib.import_module("transformers").AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer


def _example_text(name):
    return _tokenize(name, [EXAMPLE_TEXT])


def _unseen_texts(name):
    def texts(lengths):
        return [
            " ".join((TEXT.split() * 5)[row : row + count]) for row, count in enumerate(lengths)
        ]

    batches = {
        "words-" + "-".join(map(str, each)): _tokenize(name, texts(each)) for each in BATCHES
    }
    batches["padded-to-32"] = _tokenize(name, texts([4]), padding="max_length", max_length=32)
    batches["padded-left"] = _tokenize(name, texts([2, 10, 6]), side="left")
    batches["one-token"] = _tokenize(name, ["a"], add_special_tokens=False)
    return batches


def _noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def _unseen_images(_):
    return {
        f"{batch}x{height}x{width}": {"x": _noise(batch, 3, height, width, seed=1)}
        for batch, height, width in IMAGE_SIZES
    }


def _unseen_values(argument, shape, _):
    """For a model that takes one size only, so that just the batch and the values can differ."""
    noise = _noise(1, *shape, seed=1)
    ramp = torch.linspace(-1, 1, shape[-1]).expand(1, *shape)
    values = {
        "noise": noise,
        "faint": noise * 1e-3,
        "strong": noise * 3,
        "positive": noise.abs(),
        "signs": noise.sign(),
        "sparse": noise * (noise > 2),
        "zeros": torch.zeros_like(noise),
        "ones": torch.ones_like(noise),
        "minus-ones": -torch.ones_like(noise),
        "ramp": ramp,
        "waves": torch.sin(ramp * 40),
        "half-padded": torch.where(ramp < 0, noise, -1),
        "mostly-padded": torch.where(ramp < -0.9, noise, -1),
        "batch-2": _noise(2, *shape, seed=2),
        "batch-3": _noise(3, *shape, seed=3),
    }
    return {label: {argument: value.contiguous()} for label, value in values.items()}


def _classifier(name):
    return Pretrained(name, _from_timm, lambda _: {"x": _noise(1, *PICTURE)}, _unseen_images)


def _of_one_size(name, auto_class, argument, shape):
    return Pretrained(
        name,
        functools.partial(_from_transformers, auto_class),
        lambda _: {argument: _noise(1, *shape)},
        functools.partial(_unseen_values, argument, shape),
    )


MODELS = {
    "minilm": Pretrained(
        "sentence-transformers/all-MiniLM-L6-v2",
        functools.partial(_from_transformers, "AutoModel"),
        _example_text,
        _unseen_texts,
    ),
    "distilgpt2": Pretrained(
        "distilbert/distilgpt2",
        functools.partial(_from_transformers, "AutoModelForCausalLM"),
        _example_text,
        _unseen_texts,
    ),
    "whisper": Pretrained(
        "openai/whisper-tiny",
        _encoder,
        lambda _: {"input_features": _noise(1, 80, 3000)},
        functools.partial(_unseen_values, "input_features", (80, 3000)),
    ),
    "resnet18": _classifier("timm/resnet18.a1_in1k"),
    "vit": _of_one_size(
        "google/vit-base-patch16-224", "AutoModelForImageClassification", "pixel_values", PICTURE
    ),
    "resnet50": _classifier("timm/resnet50.a1_in1k"),
    "efficientnet": _classifier("timm/efficientnet_b0.ra_in1k"),
    "mobilenetv3": _classifier("timm/mobilenetv3_small_100.lamb_in1k"),
    "dinov2": _of_one_size("facebook/dinov2-small", "AutoModel", "pixel_values", PICTURE),
    "wav2vec2": _of_one_size("facebook/wav2vec2-base-960h", "AutoModel", "input_values", (16000,)),
    "t5": Pretrained("google-t5/t5-small", _encoder, _example_text, _unseen_texts),
}
USUAL_MODELS = ("minilm", "distilgpt2", "whisper", "resnet18", "vit")
"""The others run only when they are named."""
