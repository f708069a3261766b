"""How quickly `scan` and `gen` read .pte files, side by side with ExecuTorch's own tools.

    python benchmarks/executorch_tools.py

Prints a Markdown table, and marks each case that misses the target: five times faster, in constant
memory. Needs executorch 1.5.1, and 1 GB of free disk space.
"""

import argparse
import copy
import multiprocessing
import os
import sys
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path

from inputs import Cost, measure

FIXTURE = Path(__file__).parent.parent / "fixtures" / "executorch" / "classifier.pte"
CODEGEN = "executorch.codegen"
REPEATS = 143
WEIGHTS = 10**9


def write_models(deep, heavy):
    """The fixture with its seven calls repeated, and with a segment of weights added."""
    from executorch.exir._serialize._program import deserialize_pte_binary, serialize_pte_binary

    file = deserialize_pte_binary(FIXTURE.read_bytes())
    plan = file.program.execution_plan[0]
    values, instructions = list(plan.values), list(plan.chains[0].instructions)
    for _ in range(REPEATS - 1):
        start = len(plan.values)
        plan.values += values
        for instruction in copy.deepcopy(instructions):
            instruction.instr_args.args = [start + i for i in instruction.instr_args.args]
            plan.chains[0].instructions.append(instruction)
    deep.write_bytes(bytes(serialize_pte_binary(file, extract_delegate_segments=True)))
    print(f"The deep model has {len(plan.chains[0].instructions):,} calls.\n")

    file = deserialize_pte_binary(FIXTURE.read_bytes())
    file.program.constant_buffer[-1].storage += bytes(WEIGHTS)
    with heavy.open("wb") as output:
        serialize_pte_binary(file, extract_delegate_segments=True).write_to_file(output)


def registry_arguments(selection, folder):
    """For ExecuTorch's registry generator. Its wheel lacks the templates, so these stand in."""
    (folder / "templates").mkdir(exist_ok=True)
    for name, text in {
        "RegisterCodegenUnboxedKernels.cpp": "${unboxed_kernels}",
        "NativeFunctions.h": "${nativeFunctions_declarations}",
        "Functions.h": "${Functions_declarations}",
        "RegisterKernels.h": "",
    }.items():
        (folder / "templates" / name).write_text(text)
    packages = Path(metadata.distribution("executorch").locate_file(""))
    native = packages / "torchgen/packaged/ATen/native"
    return [
        *("--source-path", folder, "--install-dir", folder / "theirs"),
        *("--tags-path", native / "tags.yaml"),
        *("--aten-yaml-path", native / "native_functions.yaml"),
        *("--functions-yaml-path", packages / "executorch/kernels/portable/functions.yaml"),
        *("--op-selection-yaml-path", selection),
    ]


def compare(label, model, folder, runs, environment):
    """Our cost and theirs, for `scan` and then for `gen`."""
    selective = Path(sysconfig.get_path("scripts"), "selective")
    listed = folder / "theirs.yaml"
    commands = {
        "selective scan": [selective, "scan", model, "-o", folder / "ours.yaml"],
        "selective gen": [selective, "gen", model, "-o", folder / "ours"],
        "gen_oplist": ["--model_file_path", model, "--output_path", listed],
        "gen_selected_op_variants": ["--yaml_file_path", listed, "--output_dir", folder],
        "gen_selected_prim_ops": ["--op_selection_yaml_path", listed, "--output_dir", folder],
        "gen": registry_arguments(listed, folder),
    }
    modules = {name: f"{CODEGEN}.{'tools.' * (name != 'gen')}{name}" for name in commands}
    commands = {
        f"{label} | {name}": words if words[0] == selective else ["-m", modules[name], *words]
        for name, words in commands.items()
    }
    scan, gen, *theirs = measure(commands, range(runs), environment).values()
    walls, cpus, megabytes = zip(*theirs, strict=True)
    return {"scan": (scan, theirs[0]), "gen": (gen, Cost(sum(walls), sum(cpus), max(megabytes)))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    runs = parser.parse_args().runs

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        models = {"small": FIXTURE, "deep": folder / "deep.pte", "1 GB": folder / "heavy.pte"}
        # In another process, since a child's peak memory starts from its parent's.
        writer = multiprocessing.Process(target=write_models, args=[*models.values()][1:])
        writer.start()
        writer.join()
        if writer.exitcode:
            sys.exit("the models could not be written")
        environment = dict(os.environ)
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        print("| model | tool | runs | wall s | CPU s | peak MB |\n| --- | --- |" + " ---: |" * 4)
        measure({"none | python -c pass": ["-c", "pass"]}, range(runs), environment)
        costs = {
            label: compare(label, model, folder, runs, environment)
            for label, model in models.items()
        }

    print()
    for label, commands in costs.items():
        for name, (ours, theirs) in commands.items():
            growth = ours.megabytes - costs["small"][name][0].megabytes
            is_met = theirs.cpu >= 5 * ours.cpu and growth < 5
            figures = f"{theirs.cpu / ours.cpu:.1f} times faster, {growth:+.0f} MB"
            print(f"{name}, {label}: {figures}{'' if is_met else ' (target missed)'}")


if __name__ == "__main__":
    main()
