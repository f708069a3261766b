"""transformers' own cache, with its layers kept in rooms."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

import torch
from transformers import cache_utils

from selective.core.errors import InputError
from selective.export.generator.rooms import ROWS, extend, recall

_PLAIN_LAYERS = (cache_utils.DynamicLayer, cache_utils.DynamicSlidingWindowLayer)
_ONLY_ATTENTION = "Only a cache of attention's keys and values can be saved."


class CacheLayout:
    """That of the cache which the model made for itself."""

    def __init__(self, cache: Any, tokens: int, max_length: int) -> None:
        """`cache` has seen that many tokens."""
        is_paired = type(cache) is cache_utils.EncoderDecoderCache
        self._pair = cache if is_paired else None
        self._own = cache.self_attention_cache if is_paired else cache
        self._cross = cache.cross_attention_cache if is_paired else None
        self._max_length = max_length
        for each in (self._own, self._cross) if is_paired else (self._own,):
            _require_plain(each)
        self.growing = tensors_of(self._own)
        """An example of each tensor that gains a row with each token."""
        if not self.growing or any(each.shape[ROWS] != tokens for each in self.growing):
            raise InputError("its cache does not have a row for each token", hint=_ONLY_ATTENTION)

    @property
    def windows(self) -> set[int]:
        """Those that `max_length` tokens would outgrow."""
        return {size for layer in self._own.layers if (size := self._window_of(layer))}

    def around(self, rooms: Iterator[torch.Tensor], past: int, source: int) -> Any:
        """Takes the growing rooms, and then those that hold `source` rows from the encoder."""

        def growing(layer: Any) -> Any:
            return _RoomLayer(next(rooms), next(rooms), past, layer, self._window_of(layer))

        def fixed(layer: Any) -> Any:
            layer = copy.copy(layer)
            layer.keys, layer.values = recall(next(rooms), source), recall(next(rooms), source)
            return layer

        own = _with_layers(self._own, growing)
        if self._pair is None:
            return own
        pair = copy.copy(self._pair)
        pair.self_attention_cache, pair.is_updated = own, dict(pair.is_updated)
        pair.cross_attention_cache = _with_layers(self._cross, fixed)
        return pair

    def _window_of(self, layer: Any) -> int | None:
        size: int = getattr(layer, "sliding_window", self._max_length)
        return size if size < self._max_length else None


def tensors_of(cache: Any) -> list[torch.Tensor]:
    return [
        each for layer in cache.layers if _is_used(layer) for each in (layer.keys, layer.values)
    ]


def _is_used(layer: Any) -> bool:
    """A layer may read another's keys and values, and keep none."""
    return getattr(layer, "keys", None) is not None


def _with_layers(cache: Any, change: Any) -> Any:
    cache = copy.copy(cache)
    cache.layers = [change(each) if _is_used(each) else copy.copy(each) for each in cache.layers]
    return cache


def _require_plain(cache: Any) -> None:
    if cache is None:
        raise InputError("it returns no cache of keys and values", hint=_ONLY_ATTENTION)
    if type(cache) is not cache_utils.DynamicCache:
        raise InputError(f"its cache is a {type(cache).__name__}", hint=_ONLY_ATTENTION)
    for kind in map(type, cache.layers):
        if kind not in _PLAIN_LAYERS and kind.__name__ != "DummyLayer":
            raise InputError(f"its cache has a {kind.__name__}", hint=_ONLY_ATTENTION)


class _RoomLayer(cache_utils.DynamicLayer):  # type: ignore[misc]
    """As transformers' own layer, it shows attention only the rows that a window can reach."""

    def __init__(
        self, keys: torch.Tensor, values: torch.Tensor, past: int, like: Any, window: int | None
    ) -> None:
        self.is_initialized, self.is_sliding = True, like.is_sliding
        self._rooms, self._length, self._like = (keys, values), past, like
        self._first = torch.sym_max(past - window + 1, 0) if window else 0  # type: ignore[no-untyped-call]

    def update(self, key_states: Any, value_states: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
        self.keys = extend(self._rooms[0], key_states, self._length, self._first)
        self.values = extend(self._rooms[1], value_states, self._length, self._first)
        self._length = self._length + key_states.shape[ROWS]
        return self.keys, self.values

    def get_seq_length(self) -> int:
        return self._length

    def get_mask_sizes(self, query_length: int) -> tuple[int, int]:
        return self._length + query_length - self._first, self._first

    def get_max_length(self) -> int:
        return int(self._like.get_max_length())
