"""The model's two kinds of work, as modules that take and give only tensors and integers."""

from __future__ import annotations

import inspect
from typing import Any

import torch
from transformers.modeling_outputs import BaseModelOutput

from selective.export.generator.caches import CacheLayout, tensors_of
from selective.export.generator.log_mel import LogMel
from selective.export.generator.rooms import recall


def encoded_of(model: Any, inputs: torch.Tensor, log_mel: LogMel | None) -> torch.Tensor:
    features = log_mel(inputs) if log_mel else inputs
    encoded: torch.Tensor = model.get_encoder()(**{model.main_input_name: features})[0]
    return encoded


def decoder_arguments(ids: torch.Tensor, encoded: torch.Tensor | None) -> dict[str, Any]:
    if encoded is None:
        return {"input_ids": ids}
    return {"decoder_input_ids": ids, "encoder_outputs": BaseModelOutput(encoded)}


def decode(model: Any, ids: torch.Tensor, cache: Any, encoded: torch.Tensor | None) -> Any:
    """With no `cache`, the model makes its own."""
    given = decoder_arguments(ids, encoded)
    if "logits_to_keep" in inspect.signature(model.forward).parameters:
        given["logits_to_keep"] = 1
    return model(**given, past_key_values=cache, use_cache=True, return_dict=True)


class Encode(torch.nn.Module):
    """Gives the keys and values that the decoder makes of the encoder's output, and that output."""

    def __init__(self, model: Any, log_mel: LogMel | None) -> None:
        super().__init__()
        self.model, self.log_mel = model, log_mel

    def forward(self, *flat_args: torch.Tensor) -> tuple[torch.Tensor, ...]:
        (inputs,) = flat_args
        encoded = encoded_of(self.model, inputs, self.log_mel)
        # They do not depend on the token, so the compiler drops the rest of this step.
        step = decode(self.model, torch.zeros((1, 1), dtype=torch.int64), None, encoded)
        cross = getattr(step.past_key_values, "cross_attention_cache", None)
        return tuple(each.contiguous() for each in (*(tensors_of(cross) if cross else ()), encoded))


class Step(torch.nn.Module):
    """Takes tokens, how many came before them, the rows of the encoder's output, and the rooms."""

    def __init__(self, model: Any, layout: CacheLayout) -> None:
        super().__init__()
        self.model, self._layout = model, layout

    def forward(self, *flat_args: Any) -> tuple[torch.Tensor]:
        ids, past, source, *rest = flat_args
        torch._check(past >= 0)  # type: ignore[no-untyped-call]
        torch._check(source >= 1)  # type: ignore[no-untyped-call]
        cache = self._layout.around(rooms := iter(rest), past, source)
        encoded = next((recall(each, source) for each in rooms), None)
        return (decode(self.model, ids, cache, encoded).logits[:, -1].float(),)
