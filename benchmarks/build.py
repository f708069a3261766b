"""The size, build times and speed of the MobileNetV2 fixture's runtime.

    SELECTIVE_CACHE=AN_EMPTY_FOLDER python benchmarks/build.py [--compiler gcc] [--stock FOLDER]

Prints Markdown. The first row is a cold build only if the cache starts empty. FOLDER holds the
builds of stock.py.
"""

import argparse
import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
import zipfile
from pathlib import Path

import numpy as np
import speed

import selective

MODEL = Path(__file__).parent.parent / "fixtures" / "mobilenet_v2.ptl"


def row(label, folder, wall, cpu, rss):
    library = (folder / speed.LIBRARY).read_bytes()
    sizes = f"{len(library):,} | {len(gzip.compress(library)):,}"
    print(f"| {label} | {sizes} | {wall:.1f} | {cpu:.1f} | {rss / 1000:.0f} |", flush=True)


def build(label, out, *arguments):
    command = [sys.executable, "-m", "selective", "build", "-o", out, *arguments]
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label}: the build failed")
    row(label, out, time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)


def compiled(model, folder):
    folder.mkdir()
    selective.compile_model(model, folder / model.name)
    shutil.copy(model.with_suffix(".npz"), folder)
    return folder / model.name


def with_other_weights(folder):
    """One weight differs in its last bit, so that the sample still matches."""
    with zipfile.ZipFile(MODEL) as old, zipfile.ZipFile(folder / MODEL.name, "w") as new:
        weights = (each for each in old.infolist() if "/data/" in each.filename)
        changed = max(weights, key=lambda each: each.file_size).filename
        for name in old.namelist():
            content = bytearray(old.read(name))
            if name == changed:
                content[0] ^= 1
            new.writestr(name, content)
    (folder / MODEL.name).with_suffix(".npz").write_bytes(MODEL.with_suffix(".npz").read_bytes())
    return folder / MODEL.name


def with_one_more_operator(folder):
    """A second model, which brings in `aten::sigmoid`."""
    import torch

    warnings.simplefilter("ignore", DeprecationWarning)
    sample = torch.ones(4)
    torch.jit.trace(torch.nn.Sigmoid(), sample)._save_for_lite_interpreter(f"{folder}/more.ptl")
    np.savez(folder / "more.npz", input_0=sample.numpy())
    return folder / "more.ptl"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", default="clang")
    parser.add_argument("--stock", type=Path)
    parser.add_argument("--first-only", action="store_true", help="stop after the compiled model")
    arguments = parser.parse_args()
    common = [MODEL, "--compiler", arguments.compiler]
    print("| build | bytes | gzipped | wall s | CPU s | largest process, MB |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fast = [compiled(MODEL, folder / "models"), *common[1:]]
        build("compiled, first build", folder / "compiled", *fast)
        retrained = compiled(with_other_weights(folder), folder / "retrained")
        build("again, with other weights", folder / "compiled", retrained, *common[1:])
        build("one more operator", folder / "more", *fast, with_one_more_operator(folder))
        if arguments.first_only:
            return
        build("as traced", folder / "typed", *common)
        build("`--no-lto`", folder / "plain", *common, "--no-lto")
        for mode in ("traced", "safe"):
            build(f"`--mode {mode}`", folder / mode, *common, "--mode", mode)
        for mode in ("typed", "traced"):
            options = ("--mode", mode, "--optimize", "size")
            build(f"`{' '.join(options)}`", folder / f"{mode}, size", *common, *options)
        names = ("typed", "traced", "safe", "typed, size", "traced, size")
        runtimes = {f"ours, {name}": folder / name for name in names}
        for mode in ("traced", "list") if arguments.stock else ():
            stock = arguments.stock.resolve() / mode
            if (stock / speed.LIBRARY).exists():
                row(f"stock, {mode}", stock, **json.loads((stock / "cost.json").read_text()))
                runtimes[f"stock, {mode}"] = stock
        print()
        speed.report(MODEL, runtimes)
        speed.report(fast[0], {"ours, compiled": folder / "compiled"})


if __name__ == "__main__":
    main()
