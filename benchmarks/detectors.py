"""torchvision's detectors, from `save_model` to a runtime, on images with many detections and none.

    python benchmarks/detectors.py FOLDER [NAME...]

It needs a torchvision whose operators load. The weights are random, so nothing is downloaded.
The folder gets each model, its samples, and a project file for `selective build`.
"""

import re
import sys
from pathlib import Path

import numpy as np
import torch
from torchvision.models import detection

import selective

MODELS = {
    "ssdlite": detection.ssdlite320_mobilenet_v3_large,
    "faster_rcnn": detection.fasterrcnn_mobilenet_v3_large_320_fpn,
}


def picture(height, width, contrast=0.55):
    coarse = 0.5 + contrast * (torch.rand(1, 3, 12, 12) - 0.5)
    return torch.nn.functional.interpolate(coarse, (height, width), mode="bilinear")[0]


def detector(name):
    """With statistics that keep its activations in range, as training would have."""
    model = MODELS[name](weights=None, weights_backbone=None, num_classes=4).eval()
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


@torch.no_grad()
def save(folder, name):
    torch.manual_seed(0)
    model = detector(name)
    faint, busy, tall = picture(200, 200, 0.1), picture(240, 320), picture(401, 203)
    highest = float(model([faint])[0]["scores"].max())
    getattr(model, "roi_heads", model).score_thresh = highest + 0.001
    saved = selective.save_model(model, ([busy],), folder / f"{name}.ptl")
    samples = [saved.sample.name]
    for label, image in {"none": faint, "many": tall}.items():
        (found,) = model([image])
        outputs = {f"output_{place}": each.numpy() for place, each in enumerate(found.values())}
        samples.append(f"{name}-{label}.npz")
        np.savez(folder / samples[-1], **{"input_0.0": image.numpy()}, **outputs)
        print(f"{name}, by {saved.way}: {len(found['boxes'])} detections in {samples[-1]}")
    return f"  - {{path: {name}.ptl, samples: [{', '.join(samples)}]}}\n"


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    entries = [save(folder, name) for name in sys.argv[2:] or ["ssdlite"]]
    (folder / "selective.yaml").write_text("version: 1\nmodels:\n" + "".join(entries))
