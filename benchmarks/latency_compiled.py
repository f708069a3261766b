"""Times compiled models beside onnxruntime, and beside ExecuTorch with XNNPACK.

    python benchmarks/latency_compiled.py FOLDER [--model NAME]... [--section NAME]... [--build DIR]

Each network is compiled from its .pt2, and from its plain trace. The runtimes take turns in one
process. It prints Markdown, and exits 1 if our answers are not PyTorch's. Keep the machine idle.

It needs what latency.py does, and executorch. FOLDER keeps each network's exports, and one build.
"""

import argparse
import ctypes
import importlib
import multiprocessing
import re
import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from latency import FIRST_RESULT_ROUNDS, ONE_RUN, table
from latency_networks import NAMES, PHONE_NETWORKS, export
from latency_peers import EXECUTORCH_BINDING, executorch_runner, onnx_runner
from pretrained import command

import selective
from selective.builds.folder import open_build
from selective.builds.in_process.library import load_library
from selective.builds.in_process.values import values_of
from selective.builds.tolerance import Tolerance, compare

FORMS = {"program": ".pt2", "trace": ".trace.ptl"}
PEERS = {"onnxruntime": (onnx_runner, ".onnx"), "ExecuTorch": (executorch_runner, ".pte")}
SECTIONS = ("one-thread", "two-threads", "first-result", "memory")
RUNS_IN_A_TURN = 3


class Network:
    def __init__(self, name, folder, build):
        self.name, self.build, self.stem = name, build, folder / name
        self.sample = self.file(".npz")
        with np.load(self.sample) as arrays:
            self.inputs, self.outputs = (
                [arrays[key] for key in arrays if key.startswith(kind)]
                for kind in ("input_", "output_")
            )

    def file(self, suffix):
        return self.stem.with_name(self.name + suffix)

    def compiled(self, form):
        return self.file(f".from-{form}.ptl")

    def problems(self, form):
        ours = selective.run_model(self.build, self.compiled(form), self.sample)
        return compare(ours, self.outputs, Tolerance())[0]

    def our_runner(self, form, threads, stack):
        """Through the C API. As with the peers, no input or result is copied."""
        library = load_library(open_build(self.build))
        library.call("set_threads", threads)
        values = stack.enter_context(values_of(library))
        given = values.array_of(self.inputs)
        model = library.call("model_load", bytes(self.compiled(form)))
        stack.callback(library.call, "model_free", model)
        return lambda: library.call(
            "value_free", library.call("model_run", model, b"forward", given, len(given))
        )

    def least_ms(self, forms, threads, seconds):
        """Of each of our forms, and then of each peer. One thread is timed by its CPU time."""
        clock = time.thread_time if threads == 1 else time.perf_counter
        with ExitStack() as stack:
            runs = [self.our_runner(form, threads, stack) for form in forms]
            runs += [
                make(self.file(suffix), self.inputs, threads) for make, suffix in PEERS.values()
            ]
            times = [[] for _ in runs]
            while sum(map(sum, times)) < seconds or len(times[0]) < 2 * RUNS_IN_A_TURN:
                for run, own in zip(runs, times, strict=True):
                    for _ in range(RUNS_IN_A_TURN):
                        started = clock()
                        run()
                        own.append(clock() - started)
                    # onnxruntime's workers spin for a while after a run.
                    time.sleep(0.05 * (threads > 1))
        return [min(each) * 1000 for each in times]


def one_thread(networks, forms, seconds):
    ratios = {}

    def row(network):
        times = network.least_ms(forms, 1, seconds)
        ours = max(times[: len(forms)])
        ratios[network.name] = [ours / each for each in times[len(forms) :]]
        return network.name, *(f"{each:,.2f}" for each in (*times, *ratios[network.name]))

    def means():
        for label, is_phone in (("phone-class", True), ("the rest", False)):
            group = [each for name, each in ratios.items() if (name in PHONE_NETWORKS) == is_phone]
            if group:
                found = (
                    f"{statistics.geometric_mean(each):.2f}" for each in zip(*group, strict=True)
                )
                yield f"geometric mean, {label}", *[""] * (len(forms) + len(PEERS)), *found

    def rows():
        yield from map(row, networks)
        yield from means()

    columns = (*forms, *PEERS, *(f"ours / {each}" for each in PEERS))
    table("One thread: least CPU milliseconds. Ratios are of our slower form.", columns, rows())


def two_threads(networks, forms, seconds):
    def row(network):
        # In turns, since a machine's speed drifts.
        turns = [[network.least_ms(forms[:1], n, seconds / 3) for n in (1, 2)] for _ in range(3)]
        one, two = np.min(turns, 0)
        return network.name, *(f"{a / b:.2f}" for a, b in zip(one, two, strict=True))

    table("Two threads: times as fast as one.", ("ours", *PEERS), map(row, networks))


def first_result(networks, forms, _):
    def onnx_ms(network):
        # Ours starts in a new process, and pays for each page that it touches.
        give_back_memory()
        started = time.perf_counter()
        onnx_runner(network.file(".onnx"), network.inputs, 1)()
        return (time.perf_counter() - started) * 1000

    def row(network):
        model, rounds = network.compiled(forms[0]), range(FIRST_RESULT_ROUNDS)
        ours = min(
            selective.bench_model(network.build, model, network.sample, ONE_RUN).first_result_ms
            for _ in rounds
        )
        theirs = min(onnx_ms(network) for _ in rounds)
        return network.name, f"{ours:,.1f}", f"{theirs:,.1f}", f"{ours / theirs:.2f}"

    columns = ("ours", "onnxruntime", "ours / onnxruntime")
    table("From a path to the first result: least milliseconds.", columns, map(row, networks))


def memory(networks, forms, _):
    def growth(network, runtime):
        """In a copy of this process."""
        give_back_memory()
        Path("/proc/self/clear_refs").write_text("5")
        before = peak_bytes()
        with ExitStack() as stack:
            if runtime in PEERS:
                make, suffix = PEERS[runtime]
                run = make(network.file(suffix), network.inputs, 1)
            else:
                run = network.our_runner(forms[0], 1, stack)
            for _ in range(RUNS_IN_A_TURN):
                run()
            results.put(peak_bytes() - before)

    def row(network):
        sizes = []
        for runtime in ("ours", *PEERS):
            forking.Process(target=growth, args=(network, runtime)).start()
            sizes.append(results.get(timeout=600))
        model = network.compiled(forms[0])
        steady = selective.BenchOptions(runs=3, operators=False)
        peak = selective.bench_model(network.build, model, network.sample, steady).peak_memory_bytes
        shown = (f"{each / 1e6:.0f}" for each in sizes)
        return network.name, *shown, f"{peak / model.stat().st_size:.2f}"

    # Importing is no part of it.
    importlib.import_module(EXECUTORCH_BINDING)
    forking = multiprocessing.get_context("fork")
    results, columns = forking.Queue(), ("ours", *PEERS, "our whole process, over the file")
    table("What loading and running add to the peak, in MB.", columns, map(row, networks))


def give_back_memory():
    ctypes.CDLL(None).malloc_trim(0)


def peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folder", type=Path)
    add("--model", action="append", choices=NAMES, help="the default is all")
    add("--form", action="append", choices=FORMS, help="the default is both")
    add("--section", action="append", choices=SECTIONS, help="the default is all")
    add("--build", type=Path, help="use this build, and the compiled models, as they are")
    add("--seconds", type=float, default=3.0, help="for each network, at least")
    arguments = parser.parse_args()
    folder, forms = arguments.folder, arguments.form or list(FORMS)
    build, networks = arguments.build or folder / "build", []
    for name in arguments.model or NAMES:
        export(name, folder)
        networks.append(network := Network(name, folder, build))
        for form in () if arguments.build else forms:
            selective.compile_model(network.file(FORMS[form]), network.compiled(form))
    models = [each.compiled(form) for each in networks for form in forms]
    if not arguments.build and not command("build", *models, "-o", build):
        sys.exit("the build failed")
    problems = [
        f"{n.name}, {form}: {each}" for n in networks for form in forms for each in n.problems(form)
    ]
    sections = dict(zip(SECTIONS, (one_thread, two_threads, first_result, memory), strict=True))
    for name in arguments.section or SECTIONS:
        sections[name](networks, forms, arguments.seconds)
    return "\n".join(problems) or 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except selective.SelectiveError as error:
        sys.exit(str(error))
