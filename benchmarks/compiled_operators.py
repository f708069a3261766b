"""PyTorch's `op_db` through `torch.export` and the compiler, as exported and decomposed.

    python benchmarks/compiled_operators.py export FOLDER [PREFIX...]
    python benchmarks/compiled_operators.py run FOLDER [--build BUILD]

`export` saves, for each operator, a float32 sample that exports, with eager PyTorch's answer.
`run` compiles each and runs it on a build, or else on the lite interpreter of the installed torch.
"""

import argparse
import collections
import logging
import sys
import warnings
from pathlib import Path

import numpy as np
import torch
from torch.jit.mobile import _load_for_lite_interpreter
from torch.utils import _pytree as pytree

import selective
from selective.builds.tolerance import Tolerance, compare

# Their results are random, or are whatever was in memory.
UNREPEATABLE = ("empty", "rand", "dropout", "resize", "normal", "bernoulli", "multinomial", "rrelu")
UNREPEATABLE += (
    "cauchy",
    "exponential",
    "geometric",
    "uniform",
    "fractional",
    "lowrank",
    "multi_head",
)


class Call(torch.nn.Module):
    def __init__(self, operator, leaves, spec):
        super().__init__()
        self.call = lambda tensors: operator(
            *(both := pytree.tree_unflatten(tensors, spec))[0], **both[1]
        )
        self.constants = [[] if torch.is_tensor(each) else [each] for each in leaves]

    def forward(self, *tensors):
        rest = iter(tensors)
        return self.call([each[0] if each else next(rest) for each in self.constants])


def arrays_of(result):
    leaves = (each for each in pytree.tree_leaves(result) if each is not None)
    return [
        each.numpy(force=True) if torch.is_tensor(each) else np.asarray(each) for each in leaves
    ]


def export_sample(info, sample, folder):
    leaves, spec = pytree.tree_flatten(((sample.input, *sample.args), sample.kwargs))
    tensors = [each.contiguous() for each in leaves if torch.is_tensor(each)]
    module = Call(info.op, leaves, spec)
    outputs = arrays_of(module(*(each.clone() for each in tensors)))
    arrays = {f"input_{place}": each for place, each in enumerate(arrays_of(tensors))}
    arrays |= {f"output_{place}": each for place, each in enumerate(outputs)}
    program = torch.export.export(module, tuple(each.clone() for each in tensors))
    torch.export.save(program, folder / f"{info.formatted_name}.pt2")
    np.savez(folder / f"{info.formatted_name}.npz", **arrays)
    decomposed = program.run_decompositions()
    if str(decomposed.graph) != str(program.graph):
        torch.export.save(decomposed, folder / f"{info.formatted_name}-decomposed.pt2")
        np.savez(folder / f"{info.formatted_name}-decomposed.npz", **arrays)


def export_all(folder, prefixes=()):
    from torch.testing._internal.common_methods_invocations import op_db

    folder.mkdir(parents=True, exist_ok=True)
    for info in op_db:
        name = info.formatted_name
        if not name.startswith(tuple(prefixes) or "") or any(each in name for each in UNREPEATABLE):
            continue
        if torch.float32 not in info.supported_dtypes("cpu"):
            continue
        samples = list(info.sample_inputs("cpu", torch.float32))
        # The last ones are often empty.
        samples.sort(key=lambda each: not torch.is_tensor(each.input) or each.input.numel() > 1)
        for sample in samples[::-1][:2]:
            try:
                export_sample(info, sample, folder)
            except Exception:
                continue
            break


def outcome(path, build):
    """`same`, `refused`, `failed` or `wrong`, and the details."""
    model, sample = path.with_suffix(".ptl"), dict(np.load(path.with_suffix(".npz")))
    try:
        selective.compile_model(path, model, selective.CompileOptions(portable=build is None))
    except selective.InputError as error:
        return "refused", error.message
    inputs, expected = (
        [v for k, v in sample.items() if k.startswith(each)] for each in ("in", "out")
    )
    try:
        if build:
            result = build.load(model)(*inputs)
        else:
            result = _load_for_lite_interpreter(str(model))(*map(torch.from_numpy, inputs))
    except Exception as error:
        return "not in the build" if "not selected" in str(error) else "failed", str(error)
    problems, _ = compare(arrays_of(result), expected, Tolerance())
    return ("wrong", problems[0]) if problems else ("same", "")


def run_all(folder, build=None):
    # A program that PyTorch failed to save has no sample.
    samples = sorted(folder.glob("*.npz"))
    return {each.stem: outcome(each.with_suffix(".pt2"), build) for each in samples}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["export", "run"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("prefixes", nargs="*")
    parser.add_argument("--build", type=selective.open_runtime)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable()
    if options.step == "export":
        return export_all(options.folder, options.prefixes)
    outcomes = run_all(options.folder, options.build)
    for name, (kind, details) in outcomes.items():
        if kind not in ("same", "not in the build"):
            print(f"{name}: {kind}: {' '.join(details.split()):.200}")
    counts = collections.Counter(kind for kind, _ in outcomes.values())
    print(", ".join(f"{count} {kind}" for kind, count in counts.most_common()))
    return bool(counts["wrong"])


if __name__ == "__main__":
    sys.exit(main())
