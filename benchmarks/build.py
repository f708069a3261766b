"""The size, build times and speed of the MobileNetV2 fixture's runtime.

    SELECTIVE_CACHE=AN_EMPTY_FOLDER python benchmarks/build.py [--compiler gcc]

Prints Markdown. The first row is a cold build only if the cache starts empty.
"""

import argparse
import ctypes
import gzip
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

MODEL = Path(__file__).parent.parent / "fixtures" / "mobilenet_v2.ptl"
LIBRARY = "lib/libselective_runtime.so"
FLOAT32 = 6


def build(label, out, *arguments):
    command = [sys.executable, "-m", "selective", "build", "-o", out, *arguments]
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label}: the build failed")
    wall, cpu = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    library = (out / LIBRARY).read_bytes()
    sizes = f"{len(library):,} | {len(gzip.compress(library)):,}"
    print(
        f"| {label} | {sizes} | {wall:.1f} | {cpu:.1f} | {usage.ru_maxrss / 1000:.0f} |", flush=True
    )


def speed(out):
    """Median milliseconds to load the model, and to run it once, through the C API."""
    runtime = ctypes.CDLL(str(out / LIBRARY))
    for name in ("model_load", "tensor", "model_run"):
        getattr(runtime, f"selective_{name}").restype = ctypes.c_void_p

    def timed(function, *arguments):
        started = time.perf_counter()
        pointer = function(*arguments)
        if not pointer:
            sys.exit(f"{function.__name__} failed")
        return ctypes.c_void_p(pointer), (time.perf_counter() - started) * 1000

    loads = [timed(runtime.selective_model_load, os.fsencode(MODEL)) for _ in range(21)]
    image = np.load(MODEL.with_suffix(".npz"))["input_0"]
    shape, rank, size = image.ctypes.shape, *map(ctypes.c_size_t, (image.ndim, image.nbytes))
    tensor, _ = timed(runtime.selective_tensor, FLOAT32, shape, rank, image.tobytes(), size)
    call = (loads[0][0], b"forward", ctypes.byref(tensor), ctypes.c_size_t(1))
    runs = [timed(runtime.selective_model_run, *call) for _ in range(101)]
    return (statistics.median(ms for _, ms in each) for each in (loads, runs))


def with_one_more_operator(folder):
    """A second model, which brings in `aten::sigmoid`."""
    import torch

    sample = torch.ones(4)
    torch.jit.trace(torch.nn.Sigmoid(), sample)._save_for_lite_interpreter(f"{folder}/more.ptl")
    np.savez(folder / "more.npz", input_0=sample.numpy())
    return folder / "more.ptl"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", default="clang")
    common = [MODEL, "--compiler", parser.parse_args().compiler]
    print("| build | bytes | gzipped | wall s | CPU s | largest process, MB |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build("traced, first build", folder / "traced", *common)
        build("again, nothing changed", folder / "traced", *common)
        build("then `--mode safe`", folder / "safe", *common, "--mode", "safe")
        build("traced, one more operator", folder / "more", *common, with_one_more_operator(folder))
        load, run = speed(folder / "traced")
    print(f"\nThe traced runtime loads the model in {load:.1f} ms and runs it in {run:.1f} ms.")


if __name__ == "__main__":
    main()
