"""Detectors, from `save_model` to a runtime, on unseen images with many detections and with none.

    python benchmarks/detectors.py save FOLDER NAME...
    selective build FOLDER/*.ptl -o FOLDER/build
    python benchmarks/detectors.py run FOLDER

torchvision's have random weights, and need a torchvision whose operators load. `detr` is
pretrained, and needs scikit-learn for its photographs, and what pretrained_models.py lists. The
build sees only each model's example. `run` prints the table, and fails unless all is right.
"""

import argparse
import re
import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
from architectures import try_sample
from pretrained_models import vision_library

import selective
from selective.export.values import input_arrays, output_arrays

HEADING = """\
| model | unseen image | detections | answer | largest difference |
| --- | --- | ---: | --- | ---: |"""
# For the last three, torchvision's own script or trace of Faster R-CNN resizes to a pixel less.
SIZES = [(401, 203), (90, 700), (480, 640), (200, 200), (164, 205), (305, 183), (425, 640)]


def picture(height, width, contrast=0.55):
    coarse = 0.5 + contrast * (torch.rand(1, 3, 12, 12) - 0.5)
    return torch.nn.functional.interpolate(coarse, (height, width), mode="bilinear")[0]


def with_random_weights(make):
    """With statistics that keep its activations in range, as training would have."""
    model = make().eval()
    for key, weight in model.named_parameters():
        if weight.ndim > 1:
            # Otherwise boxes leave the image, and many scores round to 1.
            gain = (
                0.05 if re.search(r"regression|bbox|cls_|classification.*\.1\.weight", key) else 1
            )
            torch.nn.init.normal_(weight, std=gain * weight[0].numel() ** -0.5)
    norms = [each for each in model.modules() if isinstance(each, torch.nn.BatchNorm2d)]
    for each in norms:
        each.train().momentum = 1.0
    model([picture(240, 320, 0.4) for _ in range(4)])
    for each in norms:
        each.eval().running_var += 0.01
    return model


def best_proposal(model, images):
    features = model.backbone(model.transform(images)[0].tensors)
    return max(float(each.sigmoid().max()) for each in model.rpn.head([*features.values()])[0])


def from_torchvision(name):
    """The module, its example, and unseen inputs by their labels."""
    from torchvision.models import detection

    make = partial(getattr(detection, name), weights=None, weights_backbone=None, num_classes=10)
    model = with_random_weights(make)
    faint = {f"faint-{h}x{w}": [picture(h, w, 0.1)] for h, w in ((200, 200), (300, 450))}
    # As a user has it: never called, and so with nothing remembered.
    fresh = make().eval()
    fresh.load_state_dict(model.state_dict())
    if hasattr(model, "rpn"):
        # In one of the faint images, nothing is even proposed.
        fresh.rpn.score_thresh = min(best_proposal(model, each) for each in faint.values()) + 1e-4
    highest = max(float(model(each)[0]["scores"].max()) for each in faint.values())
    getattr(fresh, "roi_heads", fresh).score_thresh = highest + 0.001
    busy = {f"{h}x{w}": [picture(h, w, 1 - n / 12)] for n, (h, w) in enumerate(SIZES)}
    return fresh, [picture(240, 320, 1)], faint | busy


class Detr(torch.nn.Module):
    def __init__(self, name):
        super().__init__()
        vision_library("timm")
        import transformers

        self.detr = transformers.DetrForObjectDetection.from_pretrained(name)
        self.processor = transformers.DetrImageProcessor.from_pretrained(name)

    def forward(self, pixels):
        sizes = torch.stack([torch.full((1,), each) for each in pixels.shape[2:]], 1)
        return self.processor.post_process_object_detection(self.detr(pixels), 0.5, sizes)[0]


def detr():
    from sklearn.datasets import load_sample_image

    model = Detr("facebook/detr-resnet-50").eval()
    china, flower = map(load_sample_image, ("china.jpg", "flower.jpg"))
    photographs = {
        "example": china[267:, 60:260],
        "china": china,
        "shore": china[220:, :],
        "terrace": china[250:, 40:380].repeat(2, 0).repeat(2, 1),
        "flower": flower,
        "sky": china[:150, 380:],
        "leaves": flower[:200, :150],
    }
    prepare = partial(model.processor, do_resize=False, return_tensors="pt")
    images = {key: prepare(each.copy()).pixel_values for key, each in photographs.items()}
    return model, images.pop("example"), images


MODELS = {
    "ssdlite": partial(from_torchvision, "ssdlite320_mobilenet_v3_large"),
    "faster_rcnn": partial(from_torchvision, "fasterrcnn_mobilenet_v3_large_320_fpn"),
    "detr": detr,
}


@torch.no_grad()
def save(folder, name):
    torch.manual_seed(0)
    model, example, images = MODELS[name]()
    (unseen := folder / f"{name}.unseen").mkdir(parents=True, exist_ok=True)
    saved = selective.save_model(model, (example,), folder / f"{name}.ptl")
    print(f"{name} is saved by {saved.way}", flush=True)
    for label, image in images.items():
        results = enumerate(output_arrays(model(image)).values())
        outputs = {f"output_{place}": each for place, each in results}
        np.savez(unseen / f"{label}.npz", **input_arrays(image, "input_0"), **outputs)


def run(folder):
    print(HEADING)
    verdicts = set()
    for sample in sorted(folder.glob("*.unseen/*.npz")):
        model = sample.parent.with_suffix(".ptl")
        verdict, largest = try_sample(folder / "build", model, sample)
        verdicts.add(verdict)
        with np.load(sample) as arrays:
            count = len(arrays["output_0"])
        print(f"| {model.stem} | {sample.stem} | {count} | {verdict} | {largest:.1e} |", flush=True)
    return int(verdicts != {"right"})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=("save", "run"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"to save, of {', '.join(MODELS)}")
    given = parser.parse_args()
    if given.step == "run":
        sys.exit(run(given.folder))
    for each in given.names:
        save(given.folder, each)
