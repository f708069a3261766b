"""Code that asks whether it is being traced is told that it is not.

A path that is only for the tracer may differ from the real one on inputs that no probe tries.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from importlib import import_module
from typing import Any
from unittest.mock import patch

import torch

_TRACER: Any = torch._C
tracing_state = _TRACER._get_tracing_state
# These only pass the question on.
_RELAYS = ("is_tracing", "_is_tracing", "is_jit_tracing")
# These compute the same while traced, and would otherwise fix a size or a mask.
_TOLD_THE_TRUTH = (
    "torch.*",
    "transformers.*",
    "torchvision.*.batch_images",
    "torchvision.*.clip_boxes_to_image",
    "torchvision.*.paste_masks_in_image",
    "torchvision.*._topk_min",
)
# But for these, which would round sizes to float32.
_EXCEPTIONS = ("torch.nn.functional.interpolate", "transformers.utils.generic.torch_float")


@contextmanager
def unseen_tracer() -> Iterator[None]:
    # A function that is scripted meanwhile must find it to be the operator that it replaces.
    import_module("torch.jit._builtins")._register_builtin(_state, "aten::_get_tracing_state")
    with patch.multiple(_TRACER, _get_tracing_state=_state, _is_tracing=_is_tracing):
        yield


@contextmanager
def paused_tracer() -> Iterator[None]:
    state = tracing_state()
    _TRACER._set_tracing_state(None)
    try:
        yield
    finally:
        _TRACER._set_tracing_state(state)


def _state() -> Any:
    if not (state := tracing_state()):
        return None
    frame = sys._getframe(1)
    while frame.f_code.co_name in _RELAYS and frame.f_back:
        frame = frame.f_back
    asker = f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}"
    is_told = asker not in _EXCEPTIONS and any(fnmatchcase(asker, each) for each in _TOLD_THE_TRUTH)
    return state if is_told else None


def _is_tracing() -> bool:
    return _state() is not None
