"""Attention with grouped heads that reads the cache where it lies.

transformers would copy the keys and values once for each head of a group, on every step.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import torch
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS


@contextmanager
def attention_in_place() -> Iterator[None]:
    with patch.dict(ALL_ATTENTION_FUNCTIONS._local_mapping, sdpa=_attention):
        yield


def _attention(
    module: Any, query: Any, key: Any, value: Any, attention_mask: Any, **options: Any
) -> Any:
    mask, (_, heads, length, width), groups = attention_mask, query.shape, key.shape[1]
    is_plain = all(options.get(name) is None for name in ("position_bias", "softcap"))
    if not is_plain or mask is None or mask.shape[1] != 1 or query.shape[0] != 1:
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    if mask.dtype == torch.bool:
        # The kernel would do this in each layer. Written out, the compiler does it once.
        mask = torch.where(mask, 0.0, -math.inf)
    if length == 1:
        # The heads of a group become the rows of one head.
        query = query.reshape(1, groups, heads // groups, width)
    elif heads != groups:
        # Each group becomes an item of a batch, whose heads all see the same memory.
        query = query[0].unflatten(0, (groups, heads // groups))
        key, value = (x.transpose(0, 1).expand(-1, heads // groups, -1, -1) for x in (key, value))
    output = torch.nn.functional.scaled_dot_product_attention(
        query, key, value, mask, scale=options.get("scaling")
    )
    if length == 1:
        return output.reshape(1, 1, heads, -1), None
    return output.permute(2, 0, 1, 3).reshape(1, length, heads, value.shape[-1]), None
