"""Builds a runtime for each of five pretrained models, and runs it on inputs that it never saw.

    python benchmarks/pretrained.py FOLDER [--model NAME]... [--exporter NAME]... [--export-only]

Each build has one model, one sample and no flag. A model from `save_model` must give the module's
own answers, and a plain trace those of the traced module. pretrained_models.py has the pip lines.

FOLDER gets EXPORTER/NAME.ptl and NAME.npz, EXPORTER/NAME.unseen/*.npz and EXPORTER/NAME.build.
Exports and samples that are there are used again. Build times depend on what the cache holds.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from pretrained_models import MODELS, USUAL_MODELS, FirstOutput

from selective.builds.tolerance import Tolerance, compare
from selective.export.save import save_model
from selective.export.values import output_arrays

EXPORTERS = ("save_model", "trace")
HEADING = """\
| model | exporter | bytes | build s | unseen inputs passed | largest difference |
| --- | --- | ---: | ---: | ---: | ---: |"""


def write_sample(path, inputs, result):
    arrays = {f"input_{place}": tensor.numpy() for place, tensor in enumerate(inputs)}
    arrays |= {f"output_{place}": each for place, each in enumerate(output_arrays(result).values())}
    np.savez(path, **arrays)


@torch.no_grad()
def export(name, exporter, folder):
    """The model's path. Its folder of unseen samples comes last, and whole or not at all."""
    model = folder / exporter / f"{name}.ptl"
    unseen = model.with_suffix(".unseen")
    is_saved = model.exists() and model.with_suffix(".npz").exists()
    if is_saved and unseen.exists():
        return model
    pretrained = MODELS[name]
    module, example = pretrained.load(pretrained.hub_name), pretrained.example(pretrained.hub_name)
    model.parent.mkdir(parents=True, exist_ok=True)
    if exporter == "save_model":
        order = save_model(module, example, model).inputs

        def reference(*inputs):
            return module(**dict(zip(order, inputs, strict=True)))
    else:
        order, inputs = list(example), tuple(example.values())
        reference = torch.jit.trace(FirstOutput(module, order).eval(), inputs, check_trace=False)
        if not is_saved:
            reference._save_for_lite_interpreter(str(model))
            write_sample(model.with_suffix(".npz"), inputs, reference(*inputs))
    if not unseen.exists():
        with tempfile.TemporaryDirectory(dir=model.parent) as scratch:
            staging = Path(scratch, "unseen")
            staging.mkdir()
            for label, named in pretrained.unseen(pretrained.hub_name).items():
                inputs = [named[key] for key in order]
                write_sample(staging / f"{label}.npz", inputs, reference(*inputs))
            staging.rename(unseen)
    return model


def command(*words):
    """Whether it succeeded. If not, what it said goes to stderr."""
    line = [sys.executable, "-m", "selective", *map(str, words)]
    result = subprocess.run(line, capture_output=True, text=True, check=False)
    if result.returncode:
        print("selective", *words, f"\n{result.stdout}{result.stderr}", file=sys.stderr)
    return result.returncode == 0


def outputs_of(sample):
    with np.load(sample) as arrays:
        return [arrays[name] for name in arrays if name.startswith("output_")]


def try_sample(build, model, sample):
    """Whether the build gives the sample's outputs, and the largest difference if it ran."""
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "result.npz")
        if not command("run", build, model, sample, "-o", result):
            return False, None
        problems, largest = compare(outputs_of(result), outputs_of(sample), Tolerance())
    for problem in problems:
        print(f"{sample}: {problem}", file=sys.stderr)
    return not problems, largest


def measure(model, *flags):
    """Whether all went well, and the figures for the table."""
    build, started = model.with_suffix(".build"), time.monotonic()
    if not command("build", model, "-o", build, *flags):
        return False, "| | the build failed |"
    seconds = time.monotonic() - started
    size = (build / "lib/libselective_runtime.so").stat().st_size
    samples = sorted(model.with_suffix(".unseen").glob("*.npz"))
    results = [try_sample(build, model, sample) for sample in samples]
    passed = sum(matches for matches, _ in results)
    differences = [largest for _, largest in results if largest is not None]
    largest = f"{max(differences):.1e}" if differences else ""
    figures = f"{size:,} | {seconds:.0f} | {passed} of {len(samples)} | {largest}"
    return 0 < passed == len(samples), figures


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", action="append", choices=MODELS, help="five by default")
    parser.add_argument("--exporter", action="append", choices=EXPORTERS, help="both by default")
    parser.add_argument("--export-only", action="store_true")
    arguments = parser.parse_args()
    models = [
        export(name, exporter, arguments.folder)
        for name in arguments.model or USUAL_MODELS
        for exporter in arguments.exporter or EXPORTERS
    ]
    if arguments.export_only:
        return 0
    print(HEADING)
    failures = 0
    for model in models:
        is_right, figures = measure(model)
        failures += not is_right
        print(f"| {model.stem} | {model.parent.name} | {figures} |", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
