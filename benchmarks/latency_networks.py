"""The networks that latency_compiled.py times, and their files for each runtime."""

import warnings

import numpy as np
import torch
from pretrained_models import MODELS, USUAL_MODELS, FirstOutput, vision_library

SUFFIXES = (".npz", ".pt2", ".trace.ptl", ".onnx", ".pte")
# With free sizes it calls `math.ceil`, which `torch.export.save` cannot write.
FIXED_PROGRAMS = ("mobilevit_xxs",)
TOKENS = {"minilm": 128, "distilgpt2": 33}


def _vision(path):
    module, _, name = f"torchvision.{path}".rpartition(".")
    return getattr(vision_library(module), name)


class Segmenter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.net = _vision("models.segmentation.lraspp_mobilenet_v3_large")(weights_backbone=None)

    def forward(self, x):
        return self.net(x)["out"]


class DetectorBackbone(torch.nn.Module):
    """A MobileNetV3 under a feature pyramid, as in torchvision's Faster R-CNN for phones."""

    def __init__(self):
        super().__init__()
        make = _vision("models.detection.backbone_utils.mobilenet_backbone")
        self.net = make(
            backbone_name="mobilenet_v3_large",
            weights=None,
            fpn=True,
            norm_layer=torch.nn.BatchNorm2d,
        )

    def forward(self, x):
        return tuple(self.net(x).values())


# How to make each, and the side of its picture. Their weights are random.
PHONE_NETWORKS = {
    "mobilenet_v2": (lambda: _vision("models.mobilenet_v2")(), 224),
    "mobilenet_v3_small": (lambda: _vision("models.mobilenet_v3_small")(), 224),
    "efficientnet_b0": (lambda: _vision("models.efficientnet_b0")(), 224),
    "shufflenet_v2": (lambda: _vision("models.shufflenet_v2_x1_0")(), 224),
    "segmenter": (Segmenter, 320),
    "detector_backbone": (DetectorBackbone, 320),
    "mobilevit_xxs": (lambda: vision_library("timm").create_model("mobilevit_xxs"), 256),
}
NAMES = (*PHONE_NETWORKS, *USUAL_MODELS)


def _network(name):
    if name not in PHONE_NETWORKS:
        pretrained = MODELS[name]
        example = pretrained.example(pretrained.hub_name)
        inputs = [each.numpy() for each in example.values()]
        if name in TOKENS:
            inputs = [np.resize(each, (1, TOKENS[name])) for each in inputs]
        model = pretrained.load(pretrained.hub_name)
        if hasattr(model, "config"):
            model.config.use_cache = False
        return FirstOutput(model, example).eval(), tuple(map(torch.from_numpy, inputs))
    make, side = PHONE_NETWORKS[name]
    torch.manual_seed(0)
    module = make()
    # Without real statistics, the values shrink to denormals, which are slow.
    for each in module.modules():
        if isinstance(each, torch.nn.BatchNorm2d):
            each.momentum = 1.0
    module(torch.randn(2, 3, side, side))
    return module.eval(), (torch.randn(1, 3, side, side),)


def _write(name, suffix, module, inputs, path):
    if suffix == ".npz":
        outputs = torch.utils._pytree.tree_leaves(module(*inputs))
        arrays = {f"input_{place}": each for place, each in enumerate(inputs)}
        np.savez(path, **arrays, **{f"output_{n}": each for n, each in enumerate(outputs)})
    elif suffix == ".pt2":
        # Ours alone takes other sizes too. The peers' are fixed, which suits them best.
        free = torch.export.ShapesCollection()
        for each in () if name in FIXED_PROGRAMS else inputs:
            free[each] = dict.fromkeys(range(1, each.dim()), torch.export.Dim.AUTO)
        torch.export.save(torch.export.export(module, inputs, dynamic_shapes=free), path)
    elif suffix == ".trace.ptl":
        torch.jit.trace(module, inputs, check_trace=False)._save_for_lite_interpreter(str(path))
    elif suffix == ".onnx":
        torch.onnx.export(module, inputs, path, dynamo=False)
    else:
        from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
        from executorch.exir import to_edge_transform_and_lower

        program = torch.export.export(module, inputs)
        lowered = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
        path.write_bytes(lowered.to_executorch().buffer)


@torch.no_grad()
def export(name, folder, suffixes=SUFFIXES):
    """Writes each FOLDER/NAME.SUFFIX that is not there."""
    folder.mkdir(parents=True, exist_ok=True)
    missing = [each for each in suffixes if not (folder / f"{name}{each}").exists()]
    if not missing:
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        module, inputs = _network(name)
        for suffix in missing:
            partial = folder / f"partial-{name}{suffix}"
            _write(name, suffix, module, inputs, partial)
            partial.rename(folder / f"{name}{suffix}")
