"""The files that an app needs beside the logits: the tokenizer's, and the tokens that stop."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import transformers
from transformers.utils.hub import cached_file

from selective.core.generator import GENERATOR_FILE, Generator

_SIGNS = ("tokenizer.json", "tokenizer_config.json", "preprocessor_config.json")


def processor_of(model: Any) -> Any:
    """From where the model was loaded. None if there is none."""
    name = model.name_or_path
    try:
        # With no file of its own, transformers makes up a tokenizer that knows no word.
        if name and any(
            cached_file(name, each, _raise_exceptions_for_missing_entries=False) for each in _SIGNS
        ):
            loader: Any = transformers.AutoProcessor
            return loader.from_pretrained(name, trust_remote_code=False)
    except (ImportError, OSError, ValueError):
        pass
    return None


def extra_files(model: Any, processor: Any, max_length: int) -> dict[str, bytes]:
    settings = model.generation_config
    stops, start = settings.eos_token_id, settings.decoder_start_token_id
    stops = () if stops is None else (stops,) if isinstance(stops, int) else tuple(stops)
    start = settings.bos_token_id if start is None else start
    about = Generator(max_length, stops, start if model.config.is_encoder_decoder else None)
    files = {
        GENERATOR_FILE: msgspec.json.encode(about),
        "generation_config.json": settings.to_json_string(ignore_metadata=True).encode(),
    }
    if processor is not None:
        with TemporaryDirectory(prefix="selective-") as folder:
            processor.save_pretrained(folder)
            saved = (each for each in Path(folder).iterdir() if each.is_file())
            files |= {each.name: each.read_bytes() for each in saved}
    return files
