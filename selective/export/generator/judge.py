"""Whether a conversion gives the logits of transformers' own generation, however text is split."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from transformers import GenerationConfig, GenerationMixin

from selective.core.errors import InputError
from selective.export.causes import cause_of
from selective.export.generator.conversion import Conversion
from selective.export.generator.log_mel import LogMel
from selective.export.reference import difference
from selective.export.samples import Exchange

# How many tokens each call takes. The first of these becomes the sample.
_SPLITS = ((5, 1, 1, 3, 1), (1, 1, 2, 1))
_LONG_PROMPT = 36
_SHORTER = "Choose a smaller max_length."


def some_tokens(model: Any, count: int, vocabulary: int) -> torch.Tensor:
    """Always the same, and none is special: a model may treat padding as no token at all."""
    settings = (model.config.get_text_config(decoder=True), model.generation_config)
    special = [getattr(each, "pad_token_id", None) for each in settings]
    # Special tokens are at either end of a vocabulary.
    plain = [each for each in range(vocabulary // 8, vocabulary // 2 + 1) if each not in special]
    return torch.from_numpy(np.random.default_rng(0).choice(plain, (1, count)))


@dataclass(frozen=True)
class Judge:
    model: Any
    conversion: Conversion
    log_mel: LogMel | None

    def sample(self, sources: Sequence[torch.Tensor]) -> list[Exchange]:
        """Raises `InputError` unless every run is right. Gives the first two, as one."""
        runs = [
            self._run(source, split)
            for place, source in enumerate(sources or [None])
            for split in self._splits(is_thorough=place == 0)
        ]
        self._require_last_position()
        return [*runs[0], Exchange("reset"), *runs[1][1:]]

    def _splits(self, *, is_thorough: bool) -> Iterator[Sequence[int]]:
        most, wanted = self.conversion.max_length, list[Sequence[int]](_SPLITS)
        if is_thorough:
            longest = max([_LONG_PROMPT, *self.conversion.layout.windows])
            wanted.append((min(longest - 1, most), 1, 1, 1, 2))
        cases = self.conversion.examples
        wanted += [
            (each.past, each.new) for each in cases if is_thorough or each.past < _LONG_PROMPT
        ]
        for split in wanted:
            fitting = [n for n, end in zip(split, accumulate(split), strict=True) if end <= most]
            yield [count for count in fitting if count] or [most]

    def _run(self, source: torch.Tensor | None, split: Sequence[int]) -> list[Exchange]:
        tokens = some_tokens(self.model, sum(split) + 1, self.conversion.vocabulary)
        expected = self._generated(source, tokens, split[0])
        if source is None:
            self.conversion.reset()
            run = [Exchange("reset")]
        else:
            self.conversion.encode(source)
            run = [Exchange("encode", {"input_0": source.numpy()})]
        for count, end in zip(split, accumulate(split), strict=True):
            ids, logits = tokens[:, end - count : end], expected[end - split[0]].numpy()
            actual = self.conversion.forward(ids).numpy()
            if problem := difference({"logits": actual}, {"logits": logits}):
                raise InputError(
                    f"for {count} tokens after {end - count}, the saved model would not give the"
                    f" logits of transformers' own generation: {problem}"
                )
            run.append(Exchange("forward", {"input_0": ids.numpy()}, [logits]))
        return run

    def _generated(self, source: torch.Tensor | None, tokens: torch.Tensor, prompt: int) -> Any:
        """The logits after the prompt, and after each later token, which it is made to choose."""
        model, given = self.model, {"input_ids": tokens[:, :prompt]}
        if source is not None:
            features = self.log_mel.expected(source) if self.log_mel else source
            given = {model.main_input_name: features, "decoder_input_ids": tokens[:, :prompt]}
        # The model's own settings would sample, stop early or ask for another kind of cache.
        own, model.generation_config = model.generation_config, GenerationConfig()
        try:
            generate: Any = GenerationMixin.generate
            return generate(
                model,
                **given,
                decoder_start_token_id=int(tokens[0, 0]),
                max_new_tokens=tokens.shape[1] - prompt,
                prefix_allowed_tokens_fn=lambda _, so_far: [int(tokens[0, len(so_far)])],
                use_cache=True,
                output_logits=True,
                return_dict_in_generate=True,
            ).logits
        finally:
            model.generation_config = own

    def _require_last_position(self) -> None:
        """Positions may run out before `max_length`, or be rescaled from some length on."""
        most, buffers = self.conversion.max_length, []
        token = some_tokens(self.model, 1, self.conversion.vocabulary)
        for past in (0, most - 1):
            self.conversion.reset(past)
            try:
                self.conversion.forward(token)
            except (IndexError, RuntimeError) as error:
                message = f"it cannot take {most} tokens: {cause_of(error)}"
                raise InputError(message, hint=_SHORTER) from error
            buffers.append({name: each.clone() for name, each in self.model.named_buffers()})
        if changed := [
            name for name, each in buffers[0].items() if not each.equal(buffers[1][name])
        ]:
            message = f"it changes {changed[0]} before {most} tokens, which would outdate its cache"
            raise InputError(message, hint=_SHORTER)
