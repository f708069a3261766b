"""The speed and memory of SmolLM2-135M from `save_generator`, beside onnxruntime and llama.cpp.

    python benchmarks/generation.py FOLDER [--weights NAME]... [--threads N]... [--peer NAME]...

It prints Markdown. Keep the machine idle. It needs transformers, torchao, onnxruntime-genai and
gguf, with llama.cpp's programs and a JDK on PATH. FOLDER keeps every export, and one build.
"""

import argparse
import subprocess
import timeit
from pathlib import Path

import generation_peers
import numpy as np
from latency import table
from pretrained import command

import selective

HUB_NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
WEIGHTS = ("float32", "int8", "int4")
PEERS = {
    "onnxruntime": generation_peers.onnxruntime_rates,
    "llama.cpp": generation_peers.llama_cpp_rates,
}
# The tokens of a prompt, and how many are generated after it.
SHAPES = SHORT, LONG, PROMPT = (32, 32), (1000, 32), (512, 1)
RUNS = 3


def saved(weights, folder):
    if not (path := folder / f"smollm2-{weights}.ptl").exists():
        import transformers

        model = transformers.AutoModelForCausalLM.from_pretrained(HUB_NAME)
        narrow = None if weights == "float32" else weights
        selective.save_generator(model, path, max_length=2048, weights=narrow)
    return path


def bench(build, model, threads, shape):
    prompt, tokens = shape
    options = selective.BenchOptions(
        threads=threads, prompt=prompt, tokens=tokens, warmup=0, runs=1, operators=False
    )
    return selective.bench_model(build, model, None, options)


def speeds(build, folder, weights, threads, peers):
    def best(shape):
        found = [
            bench(build, saved(weights, folder), threads, shape).generation for _ in range(RUNS)
        ]
        return np.max([(each.prompt_tokens_per_s, each.tokens_per_s) for each in found], 0).tolist()

    rates = [list(map(best, SHAPES))]
    rates += [PEERS[each](HUB_NAME, weights, folder, threads, SHAPES, RUNS) for each in peers]
    cells = (
        " / ".join(f"{each[place][shape != PROMPT]:,.0f}" for each in rates)
        for place, shape in enumerate(SHAPES)
    )
    return weights, str(threads), *cells


def memory_and_java(build, folder, weights):
    model = saved(weights, folder)
    jar = selective.package_jar([build], folder / "runtime.jar", api="selective.runtime").path
    words = [Path(__file__).with_name("Generate.java"), model, *LONG, 2]
    from_java, results = [], []
    for _ in range(2 * RUNS):
        from_java.append(float(subprocess.check_output(["java", "-cp", jar, *map(str, words)])))
        results.append(bench(build, model, 1, LONG))
    from_c = max(each.generation.tokens_per_s for each in results)
    sizes = (f"{each / 1e6:.0f}" for each in (model.stat().st_size, results[0].peak_memory_bytes))
    return weights, *sizes, f"{from_c / max(from_java):.2f}"


def bandwidth():
    """In GB/s, of one thread that reads far more than any cache holds."""
    values = np.ones(1 << 27, np.float32)
    return values.nbytes / min(timeit.repeat(values.max, number=1, repeat=5)) / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--weights", action="append", choices=WEIGHTS)
    parser.add_argument("--threads", action="append", type=int)
    parser.add_argument("--peer", action="append", choices=[*PEERS, "none"])
    parser.add_argument("--build", type=Path, help="Use this build, and make none.")
    given = parser.parse_args()
    folder, kinds = given.folder, given.weights or WEIGHTS
    folder.mkdir(parents=True, exist_ok=True)
    peers = [each for each in given.peer or PEERS if each in PEERS]
    models, build = [saved(each, folder) for each in kinds], given.build or folder / "out"
    if not (given.build or command("build", *models, "-o", build)):
        raise SystemExit(1)
    print(f"One thread reads {bandwidth():.0f} GB/s from memory.")
    table(
        f"Tokens/s: {' / '.join(['ours', *peers])}.",
        ("threads", "after 32 tokens", "after 1,000", "a prompt of 512"),
        (speeds(build, folder, w, n, peers) for w in kinds for n in given.threads or (1, 2)),
    )
    table(
        "With a prompt of 1,000 tokens, on one thread.",
        ("file, MB", "peak, MB", "time from Java, over C's"),
        (memory_and_java(build, folder, each) for each in kinds),
    )


if __name__ == "__main__":
    main()
