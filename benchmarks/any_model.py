"""Builds runtimes for real architectures, and for PyTorch's operator coverage suite.

    python benchmarks/export_models.py PYTORCH_TREE FOLDER
    python benchmarks/any_model.py architectures FOLDER
    python benchmarks/any_model.py suite FOLDER

Uses the cache as it is, so each time is what that model adds to the builds before it.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import selective
from selective.native.runner import Tolerance, compare


def build(inputs, folder, mode="traced"):
    options = selective.BuildOptions(mode=mode)
    return selective.build_runtime(selective.read_inputs(inputs), folder, options)


def differences(runtime, model, sample):
    with np.load(sample) as arrays:
        expected = [arrays[name] for name in arrays if name.startswith("output_")]
    return compare(selective.run_model(runtime, model, sample), expected, Tolerance())


def architectures(models, out):
    print("| model | operators | bytes | wall s | on an unseen sample |")
    print("| --- | ---: | ---: | ---: | --- |")
    for model in sorted(models.glob("architectures/*.ptl")):
        started = time.monotonic()
        result = build([model], out)
        seconds = time.monotonic() - started
        unseen = model.parent / "unseen" / f"{model.stem}.npz"
        problems, largest = differences(out, model, unseen)
        outcome = problems[0] if problems else f"matches within {largest:.0e}"
        print(
            f"| {model.stem} | {result.operators} | {result.size:,} | {seconds:.0f} | {outcome} |"
        )


def suite(models, out):
    """Each module ran on PyTorch's own lite interpreter when it was exported."""
    buildable, passing = [], []
    modules = sorted(models.glob("suite/*.ptl"))

    def report(mode, result, count):
        size = f"{result.operators} operators, {result.size:,} bytes"
        print(f"{mode}: {count} of {len(modules)} pass; {size}", flush=True)

    for module in modules:
        try:
            selective.generate_sources(selective.read_inputs([module]), out / "gen")
            buildable.append(module)
        except selective.InputError as error:
            print(f"- {module.stem} is refused: {error.message}")
    # From a list, so that a module that fails does not stop the build.
    (out / "roots.yaml").write_text(
        selective.render_yaml(selective.read_inputs(buildable).selection)
    )
    safe = build([out / "roots.yaml"], out / "safe", "safe")
    for module in buildable:
        try:
            problems, _ = differences(out / "safe", module, module.with_suffix(".npz"))
        except selective.VerificationError as error:
            problems = [error.message.splitlines()[0][:200]]
        if problems:
            print(f"- {module.stem}: {problems[0]}")
        else:
            passing.append(module)
    report("safe", safe, len(passing))
    traced = build(passing, out / "traced")
    report("traced", traced, len(traced.checks))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["architectures", "suite"])
    parser.add_argument("models", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run = architectures if arguments.what == "architectures" else suite
        run(arguments.models, Path(scratch))
