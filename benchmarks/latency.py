"""Times five pretrained models on our runtime, beside onnxruntime and desktop PyTorch.

    python benchmarks/latency.py FOLDER [--model NAME]... [--section NAME]...
        [--build NAME=DIR]... [--size-build NAME=DIR]... [--no-build]

Each model is as a plain `torch.jit.trace` exports it, and is built alone with no flag. It prints
Markdown, and exits 1 if our answers are not onnxruntime's. Run it on an idle machine.

Only this benchmark needs `pip install onnx onnxruntime`. pretrained_models.py has more pip lines.
FOLDER is as for pretrained.py, and also gets onnx/NAME.onnx and trace/NAME.size.build.
"""

import argparse
import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from latency_peers import export_onnx, onnx_runner, times_of, torch_runner
from pretrained import command, export
from pretrained_models import MODELS, USUAL_MODELS

import selective
from selective.builds.bench import LOADS
from selective.builds.folder import open_build
from selective.builds.tolerance import Tolerance, compare

TOKENS = {"minilm": (16, 128), "distilgpt2": (33,)}
FIRST_RESULT_ROUNDS = 5
ONE_RUN = selective.BenchOptions(warmup=0, runs=1, operators=False)
# It stops by itself if the benchmark is killed.
SPIN = "import os, sys\nwhile os.getppid() == int(sys.argv[1]): sum(range(100_000))"


@dataclass(frozen=True)
class Case:
    """One model on one input."""

    name: str
    label: str
    model: Path
    onnx: Path
    build: Path
    inputs: list
    sample: Path

    def ours(self, options):
        return selective.bench_model(self.build, self.model, self.sample, options)

    def peers(self, options):
        """The times of onnxruntime and of PyTorch. Each is gone before the next is loaded."""
        runners = ((onnx_runner, self.onnx), (torch_runner, self.model))
        return [
            times_of(runner(path, self.inputs, options.threads), options)
            for runner, path in runners
        ]


def cases_of(name, model, build, scratch):
    """A text model's sample is repeated to the wanted length."""
    with np.load(model.with_suffix(".npz")) as arrays:
        example = [arrays[key] for key in arrays if key.startswith("input_")]
    onnx = export_onnx(name, model.parent.parent)
    for tokens in TOKENS.get(name, [None]):
        inputs = [np.resize(each, (1, tokens)) for each in example] if tokens else example
        sample = scratch / f"{name}-{tokens}.npz"
        np.savez(sample, **{f"input_{place}": each for place, each in enumerate(inputs)})
        label = f"{name}, {tokens} tokens" if tokens else name
        yield Case(name, label, model, onnx, build, inputs, sample)


def table(title, columns, rows):
    print(f"\n{title}\n\n| model | {' | '.join(columns)} |\n| --- |{' ---: |' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def answers(cases):
    """Whether ours are onnxruntime's, within the tolerance of `selective build`."""
    rows, are_equal = [], True
    for case in cases:
        ours = selective.run_model(case.build, case.model, case.sample)
        problems, largest = compare(ours, [onnx_runner(case.onnx, case.inputs, 1)()], Tolerance())
        for problem in problems:
            print(f"{case.label}: {problem}", file=sys.stderr)
        are_equal &= not problems
        rows.append((case.label, "NO" if problems else "yes", f"{largest:.1e}"))
    table("Answers, against onnxruntime's.", ("equal", "largest difference"), rows)
    return are_equal


def one_thread(cases, options, rounds):
    def row(case):
        turns = [
            (case.ours(options).latency.min_ms, *map(min, case.peers(options)))
            for _ in range(rounds)
        ]
        least = [min(column) for column in zip(*turns, strict=True)]
        return case.label, *(f"{each:,.1f}" for each in least), f"{least[0] / least[1]:.2f}"

    columns = ("ours", "onnxruntime", "PyTorch", "ours / onnxruntime")
    table("One thread: least milliseconds.", columns, map(row, cases))


def idle(cases, options):
    def row(case):
        one, two = (
            [case.ours(each).latency.median_ms, *map(statistics.median, case.peers(each))]
            for each in (options, replace(options, threads=2))
        )
        gains = (f"{slow / fast:.2f}" for slow, fast in zip(one, two, strict=True))
        return case.label, f"{one[0]:,.1f}", f"{two[0]:,.1f}", *gains

    columns = ("one thread", "two threads", "times as fast", "onnxruntime's gain", "PyTorch's")
    table("Two threads on an idle machine: median milliseconds.", columns, map(row, cases))


@contextmanager
def every_core_busy():
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            line = [sys.executable, "-S", "-c", SPIN, str(os.getpid())]
            stack.callback(stack.enter_context(subprocess.Popen(line)).kill)
        yield


def busy(cases, options):
    """Means, since the quickest runs are those that were not interrupted."""

    def row(case):
        one, two = (case.ours(replace(options, threads=n)).latency.mean_ms for n in (1, 2))
        return case.label, f"{one:,.1f}", f"{two:,.1f}", f"{two / one:.2f}"

    title = "Two threads, with one spinning process for each core: mean milliseconds."
    with every_core_busy():
        table(title, ("one thread", "two threads", "times as slow"), map(row, cases))


def first_result(cases):
    def onnx_ms(case):
        started = time.perf_counter()
        run = onnx_runner(case.onnx, case.inputs, 1)
        run()
        return (time.perf_counter() - started) * 1000

    def row(case):
        rounds = range(FIRST_RESULT_ROUNDS)
        ours = min((case.ours(ONE_RUN) for _ in rounds), key=lambda each: each.first_result_ms)
        theirs = min(onnx_ms(case) for _ in rounds)
        times = (ours.load_ms, ours.first_run_ms, ours.first_result_ms, theirs)
        return case.label, *(f"{each:,.1f}" for each in times)

    title = f"From a path to the first result: milliseconds, the least of {FIRST_RESULT_ROUNDS}."
    table(title, ("load", "first run", "together", "onnxruntime"), map(row, cases))


def memory(cases):
    def row(case):
        size = case.model.stat().st_size
        options = (replace(ONE_RUN, load=load, warmup=2) for load in LOADS)
        ratios = (case.ours(each).peak_memory_bytes / size for each in options)
        return case.label, f"{size / 1e6:.0f}", *(f"{each:.2f}" for each in ratios)

    title = "The process's peak memory, over the model's size. A buffer itself is 1.00 of that."
    table(title, ("model, MB", *LOADS), map(row, cases))


def added_bytes(cases, size_build):
    def row(case):
        folders = (case.build, size_build(case.name))
        fast, small = (open_build(each).library.stat().st_size for each in folders)
        return case.name, f"{fast:,}", f"{small:,}", f"{fast - small:,}"

    table("The library's bytes.", ("no flag", "`--optimize size`", "added"), map(row, cases))


def named_folder(text):
    name, _, folder = text.partition("=")
    if name not in MODELS or not folder:
        raise argparse.ArgumentTypeError(f"expected NAME=DIR, with one of {', '.join(MODELS)}")
    return name, Path(folder)


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    sections = ("one-thread", "idle", "busy", "first-result", "memory", "bytes")
    add("folder", type=Path)
    add("--model", action="append", choices=MODELS, help="five by default")
    add("--section", action="append", choices=sections, help="the default is all")
    given = {"action": "append", "type": named_folder, "default": [], "metavar": "NAME=DIR"}
    add("--build", **given, help="use this build of a model, as it is")
    add("--size-build", **given, help="likewise, for the one with --optimize size")
    add("--no-build", action="store_true", help="use the builds in FOLDER as they are")
    add("--seconds", type=float, default=1.0, help="for each timing, which has three runs at least")
    add("--rounds", type=int, default=2, help="how often the runtimes take turns on one thread")
    arguments = parser.parse_args()
    arguments.section = arguments.section or sections
    return arguments


def main():
    arguments = parse_arguments()
    names = arguments.model or USUAL_MODELS
    models = {name: export(name, "trace", arguments.folder) for name in names}

    def build(name, given, suffix, *flags):
        folder = dict(given).get(name, models[name].with_suffix(suffix))
        is_given = arguments.no_build or name in dict(given)
        if not is_given and not command("build", models[name], "-o", folder, *flags):
            sys.exit(f"{name}: the build failed")
        return folder

    def size_build(name):
        return build(name, arguments.size_build, ".size.build", "--optimize", "size")

    options = selective.BenchOptions(seconds=arguments.seconds, warmup=1, operators=False)
    with tempfile.TemporaryDirectory() as scratch:
        by_model = [
            list(cases_of(name, model, build(name, arguments.build, ".build"), Path(scratch)))
            for name, model in models.items()
        ]
        cases, firsts = [case for each in by_model for case in each], [each[0] for each in by_model]
        are_equal = answers(cases)
        sections = {
            "one-thread": functools.partial(one_thread, cases, options, arguments.rounds),
            "idle": functools.partial(idle, cases, options),
            "busy": functools.partial(busy, cases, options),
            "first-result": functools.partial(first_result, firsts),
            "memory": functools.partial(memory, firsts),
            "bytes": functools.partial(added_bytes, firsts, size_build),
        }
        for name in arguments.section:
            sections[name]()
    return int(not are_equal)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except selective.SelectiveError as error:
        sys.exit(str(error))
