"""Models from save_generator, on the real runtime."""

import json
import shutil

import numpy as np
import pytest
from generators import (
    CONFIGS,
    MAX_LENGTH,
    assert_follows,
    extractor,
    logits_after_each,
    tiny,
    tokens,
)

import selective

pytestmark = pytest.mark.native

SPLITS = ([MAX_LENGTH], [1] * MAX_LENGTH, [2, 7, 1, 9, 5])


def assert_generates(loaded, model, source=None):
    ids = tokens(MAX_LENGTH)
    expected = logits_after_each(model, ids, source)
    for split in SPLITS:
        loaded.reset()
        assert_follows(loaded, ids, expected, split)


@pytest.fixture
def load(compiled_build, whole_models):
    return lambda name: selective.open_runtime(compiled_build.folder).load(whole_models / name)


def test_a_decoder_takes_any_split_and_survives_an_overflow(compiled_build, load):
    assert "chat.ptl: matches chat.npz" in compiled_build.printed
    model, loaded, ids = tiny("mistral"), load("chat.ptl"), tokens(MAX_LENGTH)
    assert_generates(loaded, model)
    loaded.reset()
    loaded(ids[:, :20])
    with pytest.raises(selective.VerificationError, match=r"20 \+ 5 tokens would pass max_length"):
        loaded(ids[:, :5])
    assert_follows(loaded, ids[:, 20:], logits_after_each(model, ids)[20:], [4])
    assert json.loads(loaded.extra_files["generator.json"])["stop_tokens"] == [2]


@pytest.mark.parametrize("split", [[210, 211, 1], [1, 421, 78], [500]])
def test_a_long_prompt_is_taken_in_parts(load, split):
    ids = tokens(500)
    assert_follows(load("long.ptl"), ids, logits_after_each(tiny("llama"), ids), split)


def test_a_late_wrong_token_leaves_the_state(load):
    loaded, ids = load("long.ptl"), tokens(300)
    with pytest.raises(selective.VerificationError, match="index out of range"):
        loaded(np.append(ids, [[10**6]], 1))
    assert_follows(loaded, ids, logits_after_each(tiny("llama"), ids), [300])


def test_narrow_weights_verify_and_stay_near_float32_for_any_split(compiled_build, load):
    assert "small.ptl: matches small.npz" in compiled_build.printed
    loaded, ids = load("small.ptl"), tokens(MAX_LENGTH)
    expected = logits_after_each(tiny("mistral"), ids)[-1]
    for split in SPLITS:
        loaded.reset()
        last = [loaded(each) for each in np.split(ids, np.cumsum(split)[:-1], 1)][-1]
        assert 0 < np.linalg.norm(last - expected) / np.linalg.norm(expected) < 0.1


@pytest.mark.parametrize("length", [1, 7001, 16000])
def test_a_transcriber_takes_audio(load, length):
    audio = np.sin(np.arange(length, dtype=np.float32) ** 1.5 / 300) / 2
    features = extractor()(audio, sampling_rate=16000, return_tensors="np").input_features
    loaded = load("speech.ptl")
    loaded.encode(audio)
    assert_generates(loaded, tiny("whisper"), features)
    with pytest.raises(selective.VerificationError, match="16000"):
        loaded.encode(np.zeros(16001, np.float32))


def test_a_later_call_of_a_sample_is_compared(compiled_build, whole_models, run_cli, tmp_path):
    model = shutil.copy(whole_models / "chat.ptl", tmp_path)
    arrays = dict(np.load(whole_models / "chat.npz"))
    arrays["call_2.input_0"] += 1
    np.savez(tmp_path / "chat.npz", **arrays)
    for sample, code in ((whole_models / "chat.npz", 0), (tmp_path / "chat.npz", 1)):
        assert run_cli("run", compiled_build.folder, model, sample, "--compare").code == code
    run = run_cli("check", model, "--build", compiled_build.folder, "--no-lock", "--no-github")
    assert (run.code, "gives other outputs" in run.out) == (1, True)


@pytest.mark.parametrize("name", ["chat.ptl", "speech.ptl"])
def test_bench_gives_tokens_per_second(compiled_build, whole_models, run_cli, name):
    words = ("bench", compiled_build.folder, whole_models / name, "--runs", "3", "--prompt", "20")
    found = json.loads(run_cli(*words, "--format", "json").out)["generation"]
    assert (found.pop("prompt_tokens"), found.pop("tokens")) == (20, 4)
    assert min(found.values()) > 0
    assert "generating 4 more, tokens/s" in run_cli(*words).out
    run = run_cli(*words, "--tokens", "5")
    assert (run.code, "would pass max_length, which is 24" in run.err) == (2, True)


@pytest.mark.long
def test_many_architectures(build, tmp_path):
    for name in CONFIGS:
        selective.save_generator(tiny(name), tmp_path / f"{name}.ptl", max_length=MAX_LENGTH)
    runtime = selective.open_runtime(build(tmp_path).folder)
    for name in CONFIGS:
        model, loaded, source = tiny(name), runtime.load(tmp_path / f"{name}.ptl"), None
        if model.config.is_encoder_decoder:
            loaded.encode(source := np.load(tmp_path / f"{name}.npz")["input_0"])
        assert_generates(loaded, model, source)
