"""What torchvision's detectors need, for a trace to take any image as they do.

Without any of it, a trace would still be right, but would refuse most images.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any
from unittest.mock import patch

import torch

from selective.export.unseen_tracer import paused_tracer


@contextmanager
def traceable_detectors() -> Iterator[None]:
    with ExitStack() as patches:
        # It may not be imported, or be a release that has other names.
        with suppress(KeyError, AttributeError):
            for holder, name, new in _changes(sys.modules["torchvision"]):
                patches.enter_context(patch.object(holder, name, new))
        yield


def _changes(vision: Any) -> Iterator[tuple[Any, str, Any]]:
    detection, ops = vision.models.detection, vision.ops
    resize = partial(_resize, detection.transform._resize_image_and_masks)
    yield detection.transform, "_resize_image_and_masks", resize
    yield detection._utils.BoxCoder, "decode", _decode
    # The module keeps these from its first image, and does not look at later ones.
    yield ops.poolers, "_setup_scales", paused_tracer()(ops.poolers._setup_scales)
    yield ops.poolers, "len", lambda each: each.size(0) if torch.is_tensor(each) else len(each)
    # It chooses its method by the number of boxes.
    chooser = import_module("torch.jit").script_if_tracing(ops.batched_nms)
    yield from ((holder, "batched_nms", chooser) for holder in (ops, ops.boxes))


def _resize(
    original: Any, image: Any, least: int, most: int, target: Any = None, fixed_size: Any = None
) -> Any:
    """Python's `min` would fix which side is the shorter, and the tracer's path has float32."""
    if fixed_size is None:
        sides = torch.stack([image.size(-1), image.size(-2)]).double()
        limits = torch.tensor([least, most], dtype=torch.float64)
        scale = (limits / torch.stack([sides.min(), sides.max()])).min()
        fixed_size = (sides * scale).long().unbind()
    return original(image, least, most, target, fixed_size)


def _decode(coder: Any, offsets: torch.Tensor, boxes: list[torch.Tensor]) -> Any:
    """With no branch for an image in which nothing is proposed."""
    starts = torch.cat(boxes)
    moved = coder.decode_single(offsets.reshape(starts.size(0), offsets.size(-1)), starts)
    return moved.unflatten(1, (-1, 4))
