"""Inputs to try an encoder on."""

from __future__ import annotations

from typing import Any

import torch

from selective.core.errors import InputError
from selective.export.generator.judge import some_tokens
from selective.export.generator.log_mel import LogMel

_TEXT_LENGTHS = (7, 2, 1)


def sources_for(model: Any, example: Any, log_mel: LogMel | None) -> list[torch.Tensor]:
    """The most general first. There are none for a model that is only a decoder."""
    config, random = model.config, torch.Generator().manual_seed(0)
    if not config.is_encoder_decoder:
        if example is not None or log_mel:
            raise InputError("it has no encoder, so encoder_input and log_mel do not apply")
        return []
    given = [] if example is None else [torch.as_tensor(example)]
    given = [each.float() if each.is_floating_point() else each.long() for each in given]
    if any(each.ndim < 2 or len(each) != 1 for each in given):
        raise InputError(f"encoder_input must be a batch of one, and is {list(given[0].shape)}")
    if log_mel:
        most = log_mel.extractor.n_samples
        return [*given, *(torch.randn(1, n, generator=random) / 8 for n in (most // 30, most))]
    if model.main_input_name == "input_ids":
        vocabulary = model.get_encoder().get_input_embeddings().num_embeddings
        return [*given, *(some_tokens(model, n, vocabulary).flip(1) for n in _TEXT_LENGTHS)]
    if given:
        return given
    if hasattr(config, "num_mel_bins") and hasattr(config, "max_source_positions"):
        # Such an encoder starts by halving its frames.
        shape = (1, config.num_mel_bins, 2 * config.max_source_positions)
        return [torch.randn(shape, generator=random) / 2]
    raise InputError(
        f"the shape of its {model.main_input_name} is not known",
        hint="Pass an example as encoder_input.",
    )
