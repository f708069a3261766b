"""What a model from `save_generator` says of itself, in one of its extra files."""

from __future__ import annotations

import msgspec

GENERATOR_FILE = "generator.json"


class Generator(msgspec.Struct, frozen=True):
    max_length: int
    stop_tokens: tuple[int, ...] = ()
    start_token: int | None = None
    """What an encoder-decoder's `forward` takes first."""
