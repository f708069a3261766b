"""Tiny transformers models with random weights, and what they say without a cache."""

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoConfig

VOCABULARY, MAX_LENGTH = 96, 24

_TOKENS = {"vocab_size": VOCABULARY, "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}
_PLAIN = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 4}
_GROUPED = {**_PLAIN, "num_key_value_heads": 2, "intermediate_size": 48, "head_dim": 8}
_TWO_KINDS = {
    **_GROUPED,
    "num_hidden_layers": 2,
    "sliding_window": 6,
    "layer_types": ["sliding_attention", "full_attention"],
}
_HALVES = {"layers": 1, "attention_heads": 2, "ffn_dim": 24}
_PAIRED = {
    "d_model": 16,
    "decoder_start_token_id": 1,
    **{f"{half}_{key}": n for half in ("encoder", "decoder") for key, n in _HALVES.items()},
}
_T5 = {"d_model": 16, "d_kv": 8, "d_ff": 24, "num_layers": 1, "num_heads": 2}

CONFIGS = {
    "llama": _GROUPED,
    "mistral": {**_GROUPED, "sliding_window": 6},
    "gemma2": _TWO_KINDS,
    "gemma3_text": _TWO_KINDS,
    "qwen2": _GROUPED,
    "qwen3": _GROUPED,
    "phi": {**_PLAIN, "intermediate_size": 48},
    "phi3": _GROUPED,
    "gpt2": {**_PLAIN, "n_positions": MAX_LENGTH},
    "gpt_neox": {**_PLAIN, "intermediate_size": 48},
    "gpt_neo": {**_PLAIN, "attention_types": [[["local"], 1]], "window_size": 6},
    "gptj": {**_PLAIN, "rotary_dim": 4},
    "gpt_bigcode": _PLAIN,
    "opt": {**_PLAIN, "ffn_dim": 48, "word_embed_proj_dim": 32},
    "bloom": _PLAIN,
    "falcon": _PLAIN,
    "mixtral": {**_GROUPED, "num_local_experts": 4},
    "t5": {**_T5, "decoder_start_token_id": 0},
    "bart": _PAIRED,
    "marian": {**_PAIRED, "decoder_vocab_size": VOCABULARY},
    "whisper": {**_PAIRED, "num_mel_bins": 8, "max_source_positions": 50},
}


def tiny(name, **changes):
    config = AutoConfig.for_model(name, **{**_TOKENS, **CONFIGS.get(name, _PLAIN), **changes})
    kind = "Seq2SeqLM" if config.is_encoder_decoder else "CausalLM"
    torch.manual_seed(0)
    loader = getattr(transformers, f"AutoModelFor{'SpeechSeq2Seq' if name == 'whisper' else kind}")
    model = loader.from_config(config).eval()
    # As they start, the weights are so small that attention hardly depends on its keys.
    for weight in model.parameters():
        if weight.ndim > 1 and weight.requires_grad:
            torch.nn.init.normal_(weight, std=0.25)
    return model


def extractor():
    """For the tiny Whisper: one second of audio."""
    return transformers.WhisperFeatureExtractor(feature_size=8, chunk_length=1)


def tokenizer():
    """Token N is the word `wN`. A message starts with token 7, and a reply with 9."""
    words = Tokenizer(models.WordLevel({f"w{n}": n for n in range(VOCABULARY)}, "w0"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    template = "{% for each in messages %}w7 {{ each.content }} {% endfor %}w9"
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words, chat_template=template)


def tokens(count, seed=1):
    return np.random.default_rng(seed).integers(3, VOCABULARY, (1, count))


def logits_after_each(model, ids, source=None):
    given = {"input_ids": torch.tensor(ids)}
    if source is not None:
        given = {
            model.main_input_name: torch.tensor(source),
            "decoder_input_ids": torch.tensor(ids),
        }
    with torch.no_grad():
        return model(**given, use_cache=False).logits[0].numpy()


def assert_follows(forward, ids, expected, split):
    for count, end in zip(split, np.cumsum(split), strict=True):
        actual = np.asarray(forward(ids[:, end - count : end]))
        np.testing.assert_allclose(actual, expected[None, end - 1], rtol=1e-4, atol=1e-4)
