"""How quickly `selective header` reads inputs, side by side with PyTorch's own scripts.

    python benchmarks/inputs.py --source PYTORCH_TREE

Prints a Markdown table, and exits 1 if a target is missed. Needs 2 GB of free disk space.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
import zipfile
from pathlib import Path
from typing import NamedTuple

from selective.catalog.release import load_release

MODEL = Path(__file__).parent.parent / "fixtures" / "mobilenet_v2.ptl"
DTYPES = ["Float", "Double", "Long", "Int", "Bool", "Byte", "Half"]


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def run_once(command, environment):
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, command)], env=environment, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {command}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(wall, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)


def measure(commands, runs, environment):
    """The median cost of each command. They take turns, so that other load falls on all alike."""
    rounds = [{name: run_once(each, environment) for name, each in commands.items()} for _ in runs]
    medians = {}
    for name in commands:
        columns = zip(*(costs[name] for costs in rounds), strict=True)
        medians[name] = wall, cpu, megabytes = Cost(*map(statistics.median, columns))
        print(f"| {name} | {len(runs)} | {wall:.3f} | {cpu:.3f} | {megabytes:.0f} |", flush=True)
    return medians


def write_traced_files(folder, count):
    """Files laid out as PyTorch's tracer writes them: 500 operators and 50 kernel tags each."""
    chance = random.Random(0)
    names = sorted(load_release().operator_names)
    paths = [folder / f"model_{index}.yaml" for index in range(count)]
    for path in paths:
        lines = ["include_all_non_op_selectives: false", "build_features: []", "operators:"]
        for position, name in enumerate(chance.sample(names, 500)):
            lines += [
                f"  {name}:",
                "    is_used_for_training: false",
                f"    is_root_operator: {'true' if position < 100 else 'false'}",
                "    include_all_overloads: false",
            ]
        lines.append("kernel_metadata:")
        for tag in chance.sample(range(400), 50):
            lines += [f"  kernel_{tag}:", *(f"  - {name}" for name in chance.sample(DTYPES, 2))]
        path.write_text("\n".join([*lines, "custom_classes: []\n"]))
    return paths


def write_large_model(path, size=2 * 10**9):
    """The MobileNetV2 fixture, with its first tensor's storage grown to `size` bytes."""
    with zipfile.ZipFile(MODEL) as small, zipfile.ZipFile(path, "w") as large:
        for entry in small.infolist():
            with large.open(entry.filename, "w", force_zip64=True) as file:
                file.write(small.read(entry))
                if entry.filename.endswith("/data/0"):
                    for _ in range(size // 10**6):
                        file.write(bytes(10**6))
    if path.stat().st_size < size:
        sys.exit(f"{MODEL} has no data/0 entry to grow")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, required=True, help="PyTorch 2.6.0's source tree")
    parser.add_argument("--runs", type=int, default=3, help="of each slow case")
    options = parser.parse_args()
    tools = options.source.resolve() / "tools"
    quick, slow = range(21), range(options.runs)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # Both sides get cached bytecode, kept out of the source tree.
        environment = os.environ | {"PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        environment["PYTHONPATH"] = str(tools.parent)
        ours = [Path(sysconfig.get_path("scripts"), "selective"), "header", "-o", folder / "ours"]

        flat = folder / "flat.yaml"
        names = random.Random(0).sample(sorted(load_release().operator_names), 100)
        flat.write_text("".join(f"- {name}\n" for name in names))
        list_script = tools / "lite_interpreter" / "gen_selected_mobile_ops_header.py"
        one_list = {
            "flat list, selective": [*ours, flat],
            "flat list, PyTorch": [list_script, "-p", flat, "-o", folder],
        }

        traced = write_traced_files(folder, 1000)
        for count in (100, 1000):
            (folder / f"{count}.txt").write_text("".join(f"{path}\n" for path in traced[:count]))
        hundred = ["--model-file-list-path", f"@{folder / '100.txt'}"]
        map_script = tools / "code_analyzer" / "gen_oplist.py"
        many_files = {
            "100 files, selective": [*ours, *hundred],
            "100 files, PyTorch": [map_script, *hundred, "--output-dir", folder],
            "1000 files, selective": [*ours, "--model-file-list-path", f"@{folder / '1000.txt'}"],
        }

        write_large_model(folder / "large.ptl")
        large_model = {"2 GB model, selective": [*ours, folder / "large.ptl"]}

        for warm_up in (
            *one_list.values(),
            *large_model.values(),
            many_files["100 files, selective"],
        ):
            run_once(warm_up, environment)
        print("| case | runs | wall s | CPU s | peak MB |\n| --- | ---: | ---: | ---: | ---: |")
        costs = measure(one_list, quick, environment)
        costs |= measure(many_files, slow, environment)
        costs |= measure(large_model, quick, environment)

    cpu = {name: cost.cpu for name, cost in costs.items()}
    large = costs["2 GB model, selective"]
    targets = [
        (
            "flat list: CPU time over PyTorch's",
            cpu["flat list, selective"] / cpu["flat list, PyTorch"],
            1.3,
        ),
        (
            "100 files: CPU time over PyTorch's",
            cpu["100 files, selective"] / cpu["100 files, PyTorch"],
            0.2,
        ),
        (
            "1000 files: CPU time over 100 files'",
            cpu["1000 files, selective"] / cpu["100 files, selective"],
            10,
        ),
        ("2 GB model: wall seconds", large.wall, 0.5),
        ("2 GB model: peak MB", large.megabytes, 100),
    ]
    print("\n| figure | measured | at most |\n| --- | ---: | ---: |")
    for name, value, limit in targets:
        print(f"| {name} | {value:.3g} | {limit} |")
    sys.exit(any(value > limit for _, value, limit in targets))


if __name__ == "__main__":
    main()
