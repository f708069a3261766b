"""`save_generator` with narrow weights. The model is measured on text that it writes itself."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from selective.export.generator.conversion import Conversion
from selective.export.generator.judge import some_tokens
from selective.export.generator.log_mel import LogMel
from selective.export.generator.steps import decode, decoder_arguments, encoded_of
from selective.export.narrow.narrowing import Narrowing, narrow_weights
from selective.export.samples import Exchange

_TEXTS, _TOKENS = 2, 64
# Likely tokens alone, since one stray token makes nonsense of the rest.
_CHOICES = 50


def narrowing_of(
    model: Any,
    conversion: Conversion,
    source: torch.Tensor | None,
    log_mel: LogMel | None,
    setting: tuple[str, float | None],
) -> Narrowing:
    """`source` is an input for any encoder. `setting` is a format, and the most error."""

    def encoded() -> torch.Tensor | None:
        return None if source is None else encoded_of(model, source, log_mel)

    def logits(ids: torch.Tensor) -> list[torch.Tensor]:
        return [model(**decoder_arguments(ids, encoded()), use_cache=False).logits]

    runs = [partial(logits, each[None]) for each in _own_texts(model, conversion, encoded())]
    return narrow_weights(dict(model.named_parameters()), runs, *setting)


def _own_texts(model: Any, conversion: Conversion, encoded: torch.Tensor | None) -> torch.Tensor:
    """A row of tokens for each. They are always the same."""
    ids = some_tokens(model, _TEXTS, conversion.vocabulary).T
    if encoded is not None:
        encoded = encoded.expand(_TEXTS, -1, -1)
        if isinstance(start := model.generation_config.decoder_start_token_id, int):
            ids = torch.full_like(ids, start)
    random, cache = torch.Generator().manual_seed(0), None
    while ids.shape[1] < min(_TOKENS, conversion.max_length):
        step = decode(model, ids[:, -1:], cache, encoded)
        scores, tokens = step.logits[:, -1].topk(min(_CHOICES, conversion.vocabulary))
        chosen = torch.multinomial(scores.softmax(-1), 1, generator=random)
        ids, cache = torch.cat([ids, tokens.gather(1, chosen)], 1), step.past_key_values
    return ids


def with_narrow_answers(
    run: Sequence[Exchange], conversion: Conversion, narrowing: Narrowing
) -> list[Exchange]:
    def answers() -> list[list[np.ndarray]]:
        results = (
            getattr(conversion, each.method)(*map(torch.from_numpy, each.inputs.values()))
            for each in run
        )
        return [[] if each is None else [each.numpy()] for each in results]

    return narrowing.answered(run, answers)
