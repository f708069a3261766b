"""Chats with a model from `selective.save_generator`: python chat.py BUILD MODEL.ptl"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from transformers import AutoTokenizer

import selective

MOST_TOKENS = 200

build, path = sys.argv[1:]
model = selective.open_runtime(build).load(path)
about = json.loads(model.extra_files["generator.json"])
with tempfile.TemporaryDirectory() as folder:
    for name, content in model.extra_files.items():
        Path(folder, Path(name).name).write_bytes(content)
    tokenizer = AutoTokenizer.from_pretrained(folder)

messages = []
seen = []  # The tokens in the model's cache.
for line in sys.stdin:
    messages.append({"role": "user", "content": line.strip()})
    ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    if len(ids) > about["max_length"]:
        sys.exit("The conversation is too long for this model.")
    # Usually the conversation only grows, and the model needs only the new tokens.
    if ids[: len(seen)] != seen or len(ids) == len(seen):
        model.reset()
        seen = []
    new, reply = ids[len(seen) :], []
    while len(reply) < MOST_TOKENS and len(seen) + len(new) <= about["max_length"]:
        token = int(model(np.array(new, np.int64)).argmax())
        seen += new
        if token in about["stop_tokens"]:
            break
        reply.append(token)
        new = [token]
    messages.append({"role": "assistant", "content": tokenizer.decode(reply)})
    print(messages[-1]["content"], flush=True)
