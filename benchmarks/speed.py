"""Load time, inference time and peak memory of runtimes that have our C API.

    python benchmarks/speed.py MODEL.ptl FOLDER...

MODEL.npz holds one float32 input. Each FOLDER has lib/libselective_runtime.so.
"""

import array
import ctypes
import json
import os
import subprocess
import sys
import time
from pathlib import Path

LIBRARY = "lib/libselective_runtime.so"
FLOAT32 = 6
ROUNDS, SECONDS_A_ROUND = 25, 0.2


def timed(function, *arguments):
    started = time.perf_counter()
    result = function(*arguments)
    if not result:
        sys.exit(f"{function.__name__} failed")
    return result, (time.perf_counter() - started) * 1000


def memory(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1000


def measure(model, folder, shape):
    """In a process of its own, with the input on stdin, so that nothing else is in its memory."""
    data, before = sys.stdin.buffer.read(), memory("VmRSS")
    runtime, opening = timed(ctypes.CDLL, str(folder / LIBRARY))
    for name in ("model_load", "tensor", "model_run"):
        getattr(runtime, f"selective_{name}").restype = ctypes.c_void_p
    runtime.selective_set_threads(1)
    loaded, loading = timed(runtime.selective_model_load, os.fsencode(model))
    sizes = map(ctypes.c_size_t, (len(shape), len(data)))
    dimensions = array.array("q", shape).tobytes()
    tensor, _ = timed(runtime.selective_tensor, FLOAT32, dimensions, next(sizes), data, next(sizes))
    arguments = ctypes.byref(ctypes.c_void_p(tensor))
    call = (ctypes.c_void_p(loaded), b"forward", arguments, ctypes.c_size_t(1))
    runs = []
    while sum(runs) < SECONDS_A_ROUND * 1000:
        output, milliseconds = timed(runtime.selective_model_run, *call)
        runtime.selective_value_free(ctypes.c_void_p(output))
        runs.append(milliseconds)
    print(json.dumps([opening, loading, min(runs), memory("VmHWM") - before]))


def report(model, folders):
    """`folders` are by label. They take turns, and the best of each figure counts."""
    import numpy as np

    image = np.load(model.with_suffix(".npz"))["input_0"]
    rounds = {label: [] for label in folders}
    for _ in range(ROUNDS):
        for label, folder in folders.items():
            command = [sys.executable, __file__, "--one", model, folder, *map(str, image.shape)]
            rounds[label].append(
                json.loads(subprocess.check_output(command, input=image.tobytes()))
            )
    print(
        "| runtime | open the library, ms | load the model, ms | inference, ms | peak memory, MB |"
    )
    print("| --- | ---: | ---: | ---: | ---: |")
    for label, rows in rounds.items():
        figures = (f"{min(column):.2f}" for column in zip(*rows, strict=True))
        print(f"| {label} | {' | '.join(figures)} |")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        measure(Path(sys.argv[2]), Path(sys.argv[3]), [*map(int, sys.argv[4:])])
    elif len(sys.argv) > 2:
        report(Path(sys.argv[1]), {name: Path(name).resolve() for name in sys.argv[2:]})
    else:
        sys.exit(__doc__)
