"""Takes many architectures from `save_model` to one runtime, and runs inputs that it never saw.

    python benchmarks/architectures.py save FOLDER [NAME]...
    selective build FOLDER/*.ptl -o FOLDER/build --no-lto
    python benchmarks/architectures.py run FOLDER

`save` writes NAME.ptl with its one sample, NAME.json with how that went, and the module's own
answers in NAME.unseen/. It leaves alone what is saved already. `run` prints the table, and fails if
an answer is wrong.
"""

import argparse
import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np

import selective
from selective.builds.tolerance import Tolerance, compare

HEADING = """\
| model | way | CPU s to save | unseen inputs: right | refused | wrong | largest difference |
| --- | --- | ---: | ---: | ---: | ---: | ---: |"""


def save_all(folder, names):
    import torch
    from pretrained_models import MODELS, USUAL_MODELS, vision_library

    # Before transformers looks for it.
    vision_library("torchvision")
    from architecture_models import ARCHITECTURES

    cases = ARCHITECTURES | {f"pretrained_{name}": MODELS[name] for name in USUAL_MODELS}
    folder.mkdir(parents=True, exist_ok=True)
    for name in names or cases:
        if not (record := folder / f"{name}.json").exists():
            with torch.no_grad(), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                outcome = save(cases[name], record.with_suffix(".ptl"))
            record.write_text(json.dumps(outcome))
            print(name, outcome, flush=True)


def save(case, model):
    from pretrained import write_sample

    module, example = case.load(case.hub_name), case.example(case.hub_name)
    started = time.process_time()
    try:
        saved = selective.save_model(module, example, model)
    except selective.InputError as error:
        return {"refused": error.message}
    seconds = round(time.process_time() - started)
    (unseen := model.with_suffix(".unseen")).mkdir(exist_ok=True)
    for label, named in case.unseen(case.hub_name).items():
        try:
            result = module(**named)
        except (AssertionError, RuntimeError, ValueError):
            continue  # The module does not take this size.
        write_sample(unseen / f"{label}.npz", [named[key] for key in saved.inputs], result)
    return {"way": saved.way, "seconds": seconds, "warnings": saved.warnings}


def try_sample(build, model, sample):
    """`right`, `refused` or `wrong`, and the largest difference."""
    try:
        outputs = selective.run_model(build, model, sample)
    except selective.SelectiveError as error:
        print(f"{sample}: {error}", file=sys.stderr)
        return "refused", 0
    with np.load(sample) as arrays:
        expected = [arrays[name] for name in arrays if name.startswith("output_")]
    problems, largest = compare(outputs, expected, Tolerance())
    for problem in problems:
        print(f"{sample}: {problem}", file=sys.stderr)
    return "wrong" if problems else "right", largest


def run_all(folder):
    print(HEADING)
    everything = []
    for record in sorted(set(folder.glob("*.json")) - set(folder.glob("*.lines.json"))):
        outcome, model = json.loads(record.read_text()), record.with_suffix(".ptl")
        if "refused" in outcome:
            print(f"| {model.stem} | refused: {' '.join(outcome['refused'].split())} |")
            continue
        samples = sorted(model.with_suffix(".unseen").glob("*.npz"))
        results = [try_sample(folder / "build", model, each) for each in samples]
        everything += (verdicts := [verdict for verdict, _ in results])
        counts = " | ".join(str(verdicts.count(each)) for each in ("right", "refused", "wrong"))
        largest = max(difference for _, difference in results)
        start = f"| {model.stem} | {outcome['way']} | {outcome['seconds']}"
        print(f"{start} | {counts} | {largest:.1e} |", flush=True)
    print(f"\n{everything.count('right')} of {len(everything)} are right")
    return int("wrong" in everything)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=("save", "run"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="all by default")
    given = parser.parse_args()
    sys.exit(save_all(given.folder, given.names) if given.step == "save" else run_all(given.folder))
