"""save_generator. Desktop PyTorch's lite interpreter runs the saved files."""

import copy
import json
import zipfile
from functools import partial

import numpy as np
import pytest
import torch
import transformers
from generators import MAX_LENGTH, assert_follows, logits_after_each, tiny, tokenizer, tokens
from hypothesis import given, settings
from hypothesis import strategies as st
from saving import MARKS, load
from tokenizers import Tokenizer

import selective

pytestmark = MARKS

save = partial(selective.save_generator, max_length=MAX_LENGTH, portable=True)


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    """With grouped heads and a sliding window, in bfloat16, as if from the hub."""
    folder = tmp_path_factory.mktemp("decoder")
    tokenizer().save_pretrained(folder)
    tiny("mistral", eos_token_id=[2, 5]).bfloat16().save_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder).train()
    before = copy.deepcopy(model.state_dict())
    saved = save(model, folder / "model.ptl")
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert (model.training, model.generation_config.eos_token_id) == (True, [2, 5])
    return saved, logits_after_each(model.float().eval(), tokens(MAX_LENGTH))


def forward_of(loaded):
    return lambda ids: loaded(torch.tensor(ids))


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.sets(st.integers(1, MAX_LENGTH - 1)))
def test_the_logits_do_not_depend_on_the_split(decoder, cuts):
    saved, expected = decoder
    split = np.diff([0, *sorted(cuts), MAX_LENGTH])
    assert_follows(forward_of(load(saved.path)), tokens(MAX_LENGTH), expected, split)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (tokens(5), r"20 \+ 5 tokens would pass max_length, which is 24"),
        (tokens(0), "`ids` must not be empty"),
        (tokens(4).reshape(2, 2), r"`ids`.size\(0\) must be 1"),
        (tokens(4).reshape(1, 2, 2), "`ids` must have 1 or 2 dimensions"),
        (tokens(2).astype(np.float32), "`ids` must have dtype int64"),
        (np.array([[5, 9999]]), "index out of range"),
    ],
)
def test_a_call_that_fails_leaves_the_state(decoder, wrong, message):
    saved, expected = decoder
    forward, ids = forward_of(load(saved.path)), tokens(MAX_LENGTH)
    forward(ids[:, :20])
    with pytest.raises(Exception, match=message):
        forward(wrong)
    assert_follows(forward, ids[:, 20:], expected[20:], [1, 3])


def test_reset_starts_again_and_ids_need_no_batch(decoder):
    saved, expected = decoder
    loaded = load(saved.path)
    loaded(torch.tensor(tokens(MAX_LENGTH, seed=7)))
    loaded.run_method("reset")
    assert_follows(lambda ids: loaded(torch.tensor(ids[0])), tokens(MAX_LENGTH), expected, [3, 1])


def test_the_file_has_the_tokenizer_and_the_stop_tokens(decoder):
    with zipfile.ZipFile(decoder[0].path) as archive:
        about = json.loads(archive.read("model/extra/generator.json"))
        words = Tokenizer.from_str(archive.read("model/extra/tokenizer.json").decode())
    assert about == {"max_length": MAX_LENGTH, "stop_tokens": [2, 5], "start_token": None}
    assert words.encode("w8 w3").ids == [8, 3]


def test_the_file_has_each_weight_once_and_no_cache(path):
    model = tiny("llama", vocab_size=4000, tie_word_embeddings=True)
    save(model, path, max_length=100_000)
    weights = sum(each.nbytes for each in model.parameters())
    assert weights < path.stat().st_size < weights + 50_000


def test_an_encoder_decoder_starts_again_with_each_input(path):
    model, ids = tiny("bart"), tokens(9)
    loaded = load(save(model, path).path)
    with pytest.raises(Exception, match="call `encode` before `forward`"):
        loaded(torch.tensor(ids))
    for source in (tokens(11, seed=2), tokens(1, seed=3)):
        loaded.run_method("encode", torch.tensor(source))
        expected = logits_after_each(model, ids, source)
        assert_follows(forward_of(loaded), ids, expected, [1, 4])
        with pytest.raises(Exception, match="index out of range"):
            loaded.run_method("encode", torch.tensor([[5, 9999]]))
        assert_follows(forward_of(loaded), ids[:, 5:], expected[5:], [1, 3])
        loaded.run_method("reset")
        assert_follows(forward_of(loaded), ids, expected, [9])


def test_narrow_weights_shrink_the_file_and_give_its_samples_answers(path):
    model = tiny("t5", d_model=64, d_ff=128, d_kv=32)
    saved = selective.save_generator(model, path, max_length=8, weights="int8", portable=True)
    assert 0 < saved.weights.error <= 0.1
    with zipfile.ZipFile(path) as archive:
        stored = sum(each.file_size for each in archive.infolist() if "constants/" in each.filename)
    assert 0 < stored < saved.weights.float32_size / 2
    loaded, sample = load(path), np.load(saved.sample)
    loaded.run_method("encode", torch.tensor(sample["input_0"]))
    logits = forward_of(loaded)(sample["call_1.input_0"])
    # A portable model rounds no activation.
    np.testing.assert_allclose(logits, sample["call_1.float_0"], rtol=1e-3, atol=1e-3)


def test_weights_that_are_too_narrow_are_refused(path):
    with pytest.raises(selective.InputError, match="max_error is 1e-09"):
        selective.save_generator(tiny("gpt2"), path, max_length=4, weights="int4", max_error=1e-9)
    with pytest.raises(selective.InputError, match="weights must be"):
        selective.save_generator(tiny("gpt2"), path, max_length=4, weights="int3")
    assert not path.exists()


def sees_the_whole_call():
    model = tiny("gpt2")
    model.transformer.drop.register_forward_hook(lambda _, __, x: x + x.mean(1, keepdim=True))
    return model


def test_what_cannot_be_saved_is_refused_and_nothing_is_written(path):
    for model, options, message in (
        (torch.nn.Linear(2, 2), {}, "takes a transformers model that generates, not a Linear"),
        (tiny("gpt2"), {"max_length": 0}, "max_length must be a positive integer"),
        (tiny("gpt2"), {"encoder_input": tokens(3)}, "it has no encoder"),
        (tiny("whisper"), {"log_mel": True}, "log_mel needs a feature extractor"),
        (tiny("mamba"), {}, "Only a cache of attention's keys and values can be saved"),
        (tiny("gpt2", n_positions=50), {"max_length": 51}, "it cannot take 51 tokens"),
        (sees_the_whole_call(), {}, "would not give the logits of transformers' own generation"),
    ):
        with pytest.raises(selective.InputError, match=message):
            save(model, path, **options)
    assert list(path.parent.iterdir()) == []


def test_a_file_of_the_users_is_not_replaced(path):
    path.with_suffix(".npz").write_bytes(b"mine")
    with pytest.raises(selective.InputError, match=r"model\.npz"):
        save(tiny("gpt2"), path)
    assert path.with_suffix(".npz").read_bytes() == b"mine"
