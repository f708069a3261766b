"""Timing a model from `save_generator`: it starts again, takes a prompt, and generates."""

from __future__ import annotations

import statistics
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from selective.core.errors import InputError
from selective.core.generator import GENERATOR_FILE, Generator
from selective.core.model import Model
from selective.read.samples import Call

_USUAL_TOKENS = 32
_MOST_BYTES = 1 << 16


@dataclass(frozen=True, kw_only=True)
class Generation:
    """Medians of the timed runs."""

    prompt_tokens: int
    prompt_tokens_per_s: float
    tokens: int
    tokens_per_s: float
    first_token_ms: float
    """The prompt, with any encoder before it."""


def generator_in(model: Model) -> Generator | None:
    """None for any other model, which may have a file of its own by that name."""
    if "reset" not in model.callable_names:
        return None
    try:
        with (
            zipfile.ZipFile(model.file) as zipped,
            zipped.open(f"model/extra/{GENERATOR_FILE}") as f,
        ):
            return msgspec.json.decode(f.read(_MOST_BYTES), type=Generator)
    except (KeyError, zipfile.BadZipFile, msgspec.DecodeError):
        return None


def generation_call(
    generator: Generator, given: Call | None, prompt: int | None, tokens: int | None
) -> Call:
    """`given` is the first call of a sample, which may have the encoder's input."""
    most = generator.max_length
    prompt = prompt or max(1, min(_USUAL_TOKENS, most - (tokens or most // 2)))
    tokens = tokens or max(1, min(_USUAL_TOKENS, most - prompt))
    if prompt + tokens > most:
        raise InputError(
            f"{prompt} and {tokens} more tokens would pass max_length, which is {most}"
        )
    label = f"a prompt of {prompt} and {tokens} more tokens"
    start = Call(label, "reset")
    if given and given.method == "encode":
        start = Call(f"{given.label}, with {label}", "encode", given.words)
    elif generator.start_token is not None:
        raise InputError("the model needs an input for `encode`", hint="Give the model's sample.")
    # Which tokens they are does not change the time, and any vocabulary has these.
    counts = (prompt, *[1] * tokens)
    return start.followed_by([Call("", "forward", (np.full((1, n), 2, np.int64),)) for n in counts])


def generation_of(call: Call, nanoseconds: Sequence[int]) -> Generation:
    """From the time of each call of each run."""
    count, ids = 1 + len(call.later), call.later[0].words[0]
    assert isinstance(ids, np.ndarray)
    runs = [nanoseconds[at : at + count] for at in range(0, len(nanoseconds), count)]
    return Generation(
        prompt_tokens=ids.size,
        prompt_tokens_per_s=ids.size * 1e9 / statistics.median(run[1] for run in runs),
        tokens=count - 2,
        tokens_per_s=(count - 2) * 1e9 / statistics.median(sum(run[2:]) for run in runs),
        first_token_ms=statistics.median(sum(run[:2]) for run in runs) / 1e6,
    )
