"""The size, quality, time and memory of pretrained models with narrow weights.

    python benchmarks/narrow_weights.py FOLDER [--case MODEL:WEIGHTS]... [--peer NAME]...
        [--build DIR]

Quality is measured on the runtime, with text or photographs that calibration never saw. The
runtimes take turns on one thread. It prints Markdown. It needs what latency.py does, executorch,
and scikit-learn for its photographs. FOLDER keeps every export, and one build.
"""

import argparse
import copy
import math
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics

import narrow_peers
import numpy as np
import torch
from latency import table
from latency_peers import executorch_runner, onnx_runner
from pretrained import command
from pretrained_models import MODELS, TEXT
from torch.nn import functional as F

import selective

HUB_NAMES = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "distilgpt2": "distilbert/distilgpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
}
CASES = [
    *(f"{model}:{weights}" for model in ("minilm", "resnet18") for weights in ("int8", "float16")),
    *("resnet18:static", "distilgpt2:int8", "distilgpt2:float16"),
    *("smollm2:int8", "smollm2:int4", "smollm2:bfloat16"),
]
PEERS = {
    "onnxruntime": (narrow_peers.to_onnx, onnx_runner, ".onnx"),
    "ExecuTorch": (narrow_peers.to_executorch, executorch_runner, ".pte"),
}
TOKENS, EXAMPLES, UNSEEN = 64, 3, 8
SECONDS, RUNS_IN_A_TURN = 6, 3


class Text(torch.nn.Module):
    """The scores of each next token, or the mean embedding."""

    def __init__(self, name):
        super().__init__()
        import transformers

        self.has_scores = name != "minilm"
        kind = transformers.AutoModelForCausalLM if self.has_scores else transformers.AutoModel
        self.model = kind.from_pretrained(HUB_NAMES[name], dtype=torch.float32)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(HUB_NAMES[name])

    def forward(self, ids):
        if self.has_scores:
            return self.model(ids, use_cache=False).logits.float()
        return self.model(ids).last_hidden_state.mean(1)

    def passages(self, text, count):
        words = text.split()
        texts = (" ".join(words[at * TOKENS :][: 2 * TOKENS]) for at in range(count))
        cut = {"max_length": TOKENS, "truncation": True, "return_tensors": "pt"}
        return [self.tokenizer(each, **cut)["input_ids"] for each in texts]


def crops(file, count):
    from sklearn.datasets import load_sample_image

    photo = torch.tensor(load_sample_image(file)).permute(2, 0, 1) / 255
    photo = (photo - torch.tensor([0.485, 0.456, 0.406])[:, None, None]) / 0.226
    places = torch.linspace(0, 1, count).tolist()
    parts = (photo[None, :, int(100 * at) :, int(300 * at) :][..., :320, :320] for at in places)
    return [F.interpolate(each, 224, mode="bilinear", antialias=True) for each in parts]


@cache
def loaded(name):
    """The module, its inputs for calibration, and others."""
    if name == "resnet18":
        module = MODELS[name].load(MODELS[name].hub_name)
        flipped = [each.flip(-1) for each in crops("flower.jpg", UNSEEN)[::2]]
        seen = [*crops("china.jpg", UNSEEN)[::2], *flipped]
        return module, seen, [*crops("china.jpg", UNSEEN)[1::2], *crops("flower.jpg", UNSEEN)[1::2]]
    module = Text(name).eval()
    seen = module.passages(f"{TEXT} {topics['objects']}", EXAMPLES)
    return module, seen, module.passages(topics["execmodel"], UNSEEN)


def saved(name, weights, folder):
    path = folder / name / f"{name}-{weights}.ptl"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    module, (x, *examples), _ = loaded(name)
    if weights == "static":
        program = narrow_peers.with_pt2e(module, x, [x, *examples])
        torch.export.save(program, path.with_suffix(".pt2"))
        selective.compile_model(path.with_suffix(".pt2"), path)
        np.savez(
            path.with_suffix(".npz"), input_0=x, output_0=program.module()(x), float_0=module(x)
        )
        return path
    options = {"weights": weights, "examples": examples}
    if weights in ("float32", "bfloat16"):
        module, options = module if weights == "float32" else copy.deepcopy(module).bfloat16(), {}
    if report := selective.save_model(module, x, path, dynamic_shapes=({},), **options).weights:
        path.with_suffix(".txt").write_text(f"{report}\n")
    return path


def quality(name, answers):
    module, _, unseen = loaded(name)
    pairs = [(torch.as_tensor(each), module(x)) for each, x in zip(answers, unseen, strict=True)]
    if not getattr(module, "has_scores", False):
        return f"{min(float(F.cosine_similarity(*each)) for each in pairs):.5f}"
    losses = [
        sum(
            F.cross_entropy(pair[side][0, :-1], x[0, 1:])
            for pair, x in zip(pairs, unseen, strict=True)
        )
        for side in (0, 1)
    ]
    return f"{math.exp((losses[0] - losses[1]) / len(unseen)):.3f}"


def peer_runner(peer, name, weights, folder, place=0):
    make, runner, suffix = PEERS[peer]
    module, seen, unseen = loaded(name)
    if not (path := folder / name / f"{weights}{suffix}").exists():
        make(module, seen[0], weights, path, seen if weights == "static" else ())
    return runner(path, [unseen[place].numpy()], 1)


def row(name, weights, folder, build, peers):
    paths = [saved(name, each, folder) for each in (weights, "float32")]
    unseen, runtime = [each.numpy() for each in loaded(name)[2]], selective.open_runtime(build)
    runtime.set_threads(1)
    with ExitStack() as stack:
        narrow, wide = (stack.enter_context(runtime.load(each)) for each in paths)
        qualities = {"ours": quality(name, map(narrow, unseen))}
        runs = {"ours": lambda: narrow(unseen[0]), "float32": lambda: wide(unseen[0])}
        if weights == "static" or ("int" in weights and name != "resnet18"):
            runs |= {each: peer_runner(each, name, weights, folder) for each in peers}
            for peer in peers:
                runners = (peer_runner(peer, name, weights, folder, n) for n in range(UNSEEN))
                qualities[peer] = quality(name, (run().copy() for run in runners))
        times = dict.fromkeys(runs, math.inf)
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            for key in (each for each in runs for _ in range(RUNS_IN_A_TURN)):
                started = time.thread_time()
                runs[key]()
                times[key] = min(times[key], 1000 * (time.thread_time() - started))
    once = selective.BenchOptions(runs=1, warmup=0, operators=False)
    peaks = [selective.bench_model(build, each, None, once).peak_memory_bytes for each in paths]
    size, whole = (each.stat().st_size for each in paths)
    shown = (f"{times[key]:.1f}" if key in times else "" for key in ("ours", "float32", *peers))
    return (
        f"{name}, {weights}",
        f"{size / 1e6:.1f}",
        f"{size / whole:.3f}",
        " / ".join(qualities.values()),
        *shown,
        f"{peaks[0] / 1e6:.0f}",
        # All that the float32 model needs beyond its file stands for the runtime and activations.
        f"{(peaks[0] - (peaks[1] - whole)) / size:.2f}",
    )


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--case", action="append")
    parser.add_argument("--peer", action="append", choices=[*PEERS, "none"])
    parser.add_argument("--build", type=Path, help="Use this build, and make none.")
    given = parser.parse_args()
    torch.set_num_threads(1)
    cases = [each.split(":") for each in given.case or CASES]
    peers = [each for each in given.peer or PEERS if each in PEERS]
    paths = {saved(name, each, given.folder) for name, own in cases for each in (own, "float32")}
    build = given.build or given.folder / "out"
    if not (given.build or command("build", *sorted(paths), "-o", build)):
        raise SystemExit(1)
    columns = (
        "MB",
        "over float32",
        "cosine or perplexity, ours / peers'",
        "ours",
        "float32",
        *peers,
    )
    columns += ("peak MB", "that less activations, over the file")
    rows = (row(*case, given.folder, build, peers) for case in cases)
    table("Times are the least CPU milliseconds on one thread.", columns, rows)


if __name__ == "__main__":
    main()
