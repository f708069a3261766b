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


def architectures(models, out):
    print("| model | operators | bytes | wall s | on an unseen sample |")
    print("| --- | ---: | ---: | ---: | --- |")
    for model in sorted(models.glob("architectures/*.ptl")):
        started = time.monotonic()
        result = build([model], out)
        seconds = time.monotonic() - started
        unseen = model.parent / "unseen" / f"{model.stem}.npz"
        outputs = selective.run_model(out, model, unseen)
        problems, largest = compare(outputs, [np.load(unseen)["output_0"]], Tolerance())
        outcome = problems[0] if problems else f"matches within {largest:.0e}"
        print(
            f"| {model.stem} | {result.operators} | {result.size:,} | {seconds:.0f} | {outcome} |"
        )


def suite(models, out):
    """A safe build shows which modules run at all. A traced one must then run those too."""
    buildable, running = [], []
    modules = sorted(models.glob("suite/*.ptl"))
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
            selective.run_model(out / "safe", module, module.with_suffix(".npz"))
            running.append(module)
        except selective.VerificationError as error:
            print(f"- {module.stem}: {error.message.splitlines()[0][:200]}")
    print(f"safe: {len(running)} run; {safe.operators} operators, {safe.size:,} bytes")
    traced = build(running, out / "traced")
    print(f"traced: {len(traced.checks)} run; {traced.operators} operators, {traced.size:,} bytes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["architectures", "suite"])
    parser.add_argument("models", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run = architectures if arguments.what == "architectures" else suite
        run(arguments.models, Path(scratch))
